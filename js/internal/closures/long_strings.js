// A long string in a variable is given an object to stand for it, so that it is sent only once, as a table is.

const LONG_STRING = 4096;
/** How many are remembered. */
const RECENT_STRINGS = 16;

class LongString {
  /** @param {string} text */
  constructor(text) {
    this.text = text;
  }
}

/** @type {WeakRef<LongString>[]} The last to be used is first. */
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
