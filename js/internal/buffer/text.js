// The methods of a Buffer that read and write strings.

const { outOfBounds, toInteger } = require('internal/buffer/checks');
const { Encoding, encodeInto, getEncoding } = require('internal/buffer/encodings');
const { coded } = require('internal/errors/codes');
const { validateInteger } = require('internal/errors/validators');

const binding = internalBinding('buffer');

/** @type {Record<string | symbol, (this: Uint8Array, ...args: any[]) => unknown>} */
const methods = {
  /** @type {(this: Uint8Array, encoding?: unknown, start?: any, end?: any) => string} */
  toString(encoding, start, end) {
    const { length } = this;
    start = Math.max(toInteger(start), 0);
    end = end === undefined ? length : Math.min(toInteger(end), length);
    return start < end ? binding.decode(this, getEncoding(encoding), start, end) : '';
  },

  write(string, offset, length, encoding) {
    if (length === undefined && typeof offset === 'string') {
      encoding = offset;
      offset = 0;
    } else if (typeof length === 'string') {
      encoding = length;
      length = undefined;
    }
    const size = this.length;
    if (offset === undefined) offset = 0;
    else validateInteger(offset, 'offset', 0, size);
    if (length === undefined) length = size;
    else validateInteger(length, 'length', 0, size);
    return write(this, string, getEncoding(encoding || undefined), offset, Math.min(offset + length, size));
  },

  inspect(_depth, options) {
    const limit = Math.trunc(require('node/buffer').INSPECT_MAX_BYTES);
    const hidden = this.length - limit;
    const hex = binding.decode(this, Encoding.hex, 0, Math.min(this.length, limit));
    const spacedHex = hex.replace(/..(?!$)/g, '$& ');
    const more = hidden > 0 ? ` ... ${hidden} more byte${hidden > 1 ? 's' : ''}` : '';
    const parts = [spacedHex + more, options && inspectProperties(this, options)];
    return `<${this.constructor?.name || 'Buffer'} ${parts.filter(Boolean).join(', ')}>`;
  },
};
methods.toLocaleString = methods.toString;
methods[Symbol.for('nodejs.util.inspect.custom')] = methods.inspect;

// `utf8Slice`, `hexWrite` and the like are undocumented, but popular packages call them.
for (const [name, encoding] of Object.entries(Encoding)) {
  methods[`${name}Slice`] = function (start, end) {
    start = toInteger(start);
    end = end === undefined ? this.length : toInteger(end);
    if (start < 0 || end < 0 || end > this.length) throw coded(RangeError, 'ERR_OUT_OF_RANGE', 'Index out of range');
    return start < end ? binding.decode(this, encoding, start, end) : '';
  };
  methods[`${name}Write`] = function (string, offset = 0, length) {
    length ??= this.length - offset;
    if (offset < 0 || offset > this.length) throw outOfBounds('offset');
    // Node refuses a length that is too great for some encodings, and shortens it for the rest.
    const isStrict = name === 'utf8' || name === 'latin1' || name === 'ascii';
    if (length < 0 || (isStrict && length > this.length - offset)) throw outOfBounds('length');
    offset = toInteger(offset);
    return write(this, string, encoding, offset, Math.min(offset + toInteger(length), this.length));
  };
}

/** @type {(target: Uint8Array, string: unknown, encoding: number, start: number, end: number) => number} */
function write(target, string, encoding, start, end) {
  if (typeof string !== 'string') throw coded(TypeError, 'ERR_INVALID_ARG_TYPE', 'argument must be a string');
  return encodeInto(string, encoding, target, start, end);
}

/** @type {(buffer: any, options: object) => string} Formats the properties that a program has added to a Buffer. */
function inspectProperties(buffer, options) {
  const entries = binding.namedKeys(buffer).map((key) => [key, buffer[key]]);
  if (entries.length === 0) return '';
  const oneLine = { ...options, breakLength: Infinity, compact: true };
  return require('internal/inspect/index')
    .inspect(Object.fromEntries(entries), oneLine)
    .slice('{ '.length, -' }'.length);
}

module.exports = methods;
