// The methods of a Buffer that look for a byte, a string or other bytes.

const { fromString } = require('internal/buffer/allocate');
const { isUint8Array, toInteger } = require('internal/buffer/checks');
const { Encoding, findEncoding, getEncoding } = require('internal/buffer/encodings');
const { invalidArgType } = require('internal/errors/codes');

const binding = internalBinding('buffer');

const oneByte = new Uint8Array(1);

/** @type {Record<string, (this: Uint8Array, ...args: any[]) => unknown>} */
const methods = {
  indexOf(value, start, end, encoding) {
    return search(this, value, start, end, encoding, false);
  },

  lastIndexOf(value, start, end, encoding) {
    return search(this, value, start, end, encoding, true);
  },

  includes(value, start, end, encoding) {
    return search(this, value, start, end, encoding, false) !== -1;
  },
};

/** @type {(haystack: Uint8Array, value: unknown, start: any, end: any, name: unknown, backwards: boolean) => number} */
function search(haystack, value, start, end, name, backwards) {
  if (!ArrayBuffer.isView(haystack)) {
    throw invalidArgType('buffer', 'an instance of Buffer, TypedArray, or DataView', haystack);
  }
  if (typeof end === 'string') {
    name = end;
    end = undefined;
  }
  if (typeof start === 'string') {
    name = start;
    start = undefined;
  }

  const length = haystack.byteLength;
  start = Math.trunc(start);
  if (Number.isNaN(start)) start = backwards ? length : 0;
  if (start < 0) start += length;
  end = end === undefined ? length : Math.max(0, Math.min(toInteger(end), length));

  const needle = toNeedle(value, name);
  if (needle.length === 0) return Math.max(0, Math.min(start, end));

  // UTF-16 is searched in whole code units.
  const isWide = name !== undefined && typeof value !== 'number' && findEncoding(name) === Encoding.ucs2;
  if (isWide && needle.length === 1) return -1;
  const pattern = isWide && needle.length % 2 ? needle.subarray(0, -1) : needle;
  let low = backwards ? 0 : Math.max(0, Math.min(start, end));
  let high = backwards ? Math.max(0, Math.min(start + pattern.length, end)) : end;
  if (isWide) low -= low % 2;
  for (;;) {
    const index = binding.find(haystack, low, high, pattern, backwards);
    if (!isWide || index % 2 !== 1) return index;
    if (backwards) high = index + pattern.length - 1;
    else low = index + 1;
  }
}

/** @type {(value: unknown, encodingName: unknown) => Uint8Array} */
function toNeedle(value, encodingName) {
  if (typeof value === 'string') return fromString(value, getEncoding(encodingName));
  if (isUint8Array(value)) return value;
  if (typeof value !== 'number') {
    throw invalidArgType('value', 'one of type number or string or an instance of Buffer or Uint8Array', value);
  }
  oneByte[0] = value;
  return oneByte;
}

module.exports = methods;
