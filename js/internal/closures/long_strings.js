// Wraps a long string that a closure has captured in an object. Only an object gets a node, and so can go into a
// parcel, which is sent only once.

/** The least length of a string that is wrapped. */
const LONG_STRING = 4096;
/** How many wrappers are remembered. A string has no identity, so its wrapper is found by comparing texts. */
const RECENT_STRINGS = 16;

class LongString {
  /** @param {string} text */
  constructor(text) {
    this.text = text;
  }
}

/** @type {WeakRef<LongString>[]} The most recently used wrapper is first. */
let recent = [];

/** @param {unknown} value */
function wrapIfLong(value) {
  if (typeof value !== 'string' || value.length < LONG_STRING) return value;
  const known = recent.find((reference) => reference.deref()?.text === value);
  const reference = known ?? new WeakRef(new LongString(value));
  recent = [reference, ...recent.filter((other) => other !== known).slice(0, RECENT_STRINGS - 1)];
  return reference.deref();
}

module.exports = { LONG_STRING, LongString, wrapIfLong };
