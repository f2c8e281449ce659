// The methods of a Buffer that copy, compare, fill and rearrange bytes.

const { FastBuffer, fromString } = require('internal/buffer/allocate');
const { toInteger, validateBytes } = require('internal/buffer/checks');
const { SHORT, getEncoding } = require('internal/buffer/encodings');
const { coded, invalidArgValue, outOfRange } = require('internal/errors/codes');
const { validateInteger, validateString } = require('internal/errors/validators');

const binding = internalBinding('buffer');
const { copyWithin, fill, set } = Uint8Array.prototype;

/** @type {Record<string, (this: Uint8Array, ...args: any[]) => unknown>} */
const methods = {
  copy(target, targetStart, sourceStart, sourceEnd) {
    if (!ArrayBuffer.isView(this)) validateBytes(this, 'source');
    if (!ArrayBuffer.isView(target)) validateBytes(target, 'target');
    targetStart = toCopyOffset(targetStart, 'targetStart');
    sourceStart = toCopyOffset(sourceStart, 'sourceStart');
    const { byteLength } = this;
    if (sourceStart > byteLength) throw outOfRange('sourceStart', `>= 0 && <= ${byteLength}`, sourceStart);
    sourceEnd = sourceEnd === undefined ? byteLength : toCopyOffset(sourceEnd, 'sourceEnd');
    return binding.copy(this, sourceStart, sourceEnd, target, targetStart);
  },

  equals(otherBuffer) {
    validateBytes(otherBuffer, 'otherBuffer');
    const { length } = this;
    if (length !== otherBuffer.length) return false;
    if (length > SHORT) return binding.compare(this, otherBuffer) === 0;
    let index = 0;
    while (index < length && this[index] === otherBuffer[index]) index++;
    return index === length;
  },

  compare(target, targetStart = 0, targetEnd, sourceStart = 0, sourceEnd) {
    validateBytes(target, 'target');
    if (arguments.length === 1) return binding.compare(this, target);
    const right = checkedRange(target, 'target', targetStart, targetEnd);
    return binding.compare(checkedRange(this, 'source', sourceStart, sourceEnd), right);
  },

  fill(value, offset, end, encoding) {
    if (typeof value === 'string') {
      if (offset === undefined || typeof offset === 'string') {
        end = undefined;
        encoding = offset ?? encoding;
        offset = 0;
      } else if (typeof end === 'string') {
        encoding = end;
        end = undefined;
      }
    }
    if (offset === undefined) offset = 0;
    validateInteger(offset, 'offset', 0);
    if (end === undefined) end = this.length;
    validateInteger(end, 'end', 0, this.length);
    return fillBytes(this, value, offset, end, encoding);
  },

  subarray(start, end) {
    const { length } = this;
    start = fromEitherEnd(start, length);
    end = end === undefined ? length : fromEitherEnd(end, length);
    return new FastBuffer(this.buffer, this.byteOffset + start, Math.max(end - start, 0));
  },

  slice(start, end) {
    return this.subarray(start, end);
  },

  swap16() {
    return swap(this, 2);
  },

  swap32() {
    return swap(this, 4);
  },

  swap64() {
    return swap(this, 8);
  },

  toJSON() {
    return { type: 'Buffer', data: Array.from(this) };
  },
};

/**
 * Copies as much of `source` as fits, and returns the number of bytes copied.
 * @type {(source: Uint8Array, target: Uint8Array, targetStart: number) => number}
 */
function copyBytes(source, target, targetStart) {
  const { byteLength } = source;
  if (byteLength > target.length - targetStart) return binding.copy(source, 0, byteLength, target, targetStart);
  if (byteLength > 0) set.call(target, source, targetStart);
  return byteLength;
}

/** @type {(target: Uint8Array, value: any, start: number, end: number, encoding: unknown) => Uint8Array} */
function fillBytes(target, value, start, end, encoding) {
  let pattern = value;
  if (typeof value === 'string') {
    if (encoding != null) validateString(encoding, 'encoding');
    const encoded = fromString(value, getEncoding(encoding || undefined));
    pattern = value === '' ? 0 : encoded;
  }
  if (!ArrayBuffer.isView(pattern)) return fill.call(target, pattern, start, end);
  if (start >= end) return target;
  if (pattern.byteLength === 0) throw invalidArgValue('value', value);

  const size = end - start;
  let filled = binding.copy(pattern, 0, size, target, start);
  for (; filled > 0 && filled < size; filled *= 2) {
    copyWithin.call(target, start + filled, start, start + Math.min(filled, size - filled));
  }
  return target;
}

/** @type {(value: any, name: string) => number} */
function toCopyOffset(value, name) {
  const offset = Math.floor(value);
  if (!Number.isFinite(offset)) return 0;
  if (offset < 0) throw outOfRange(name, '>= 0', offset);
  return Math.min(offset, Number.MAX_SAFE_INTEGER);
}

/** @type {(bytes: Uint8Array, name: string, start: number, end?: number) => Uint8Array} */
function checkedRange(bytes, name, start, end = bytes.length) {
  validateInteger(start, `${name}Start`, 0);
  validateInteger(end, `${name}End`, 0, bytes.length);
  return bytes.subarray(start, end);
}

/** @type {(index: unknown, length: number) => number} A negative index counts from the end. */
function fromEitherEnd(index, length) {
  const integer = toInteger(index);
  return integer < 0 ? Math.max(length + integer, 0) : Math.min(integer, length);
}

/** @type {(bytes: Uint8Array, width: 2 | 4 | 8) => Uint8Array} */
function swap(bytes, width) {
  if (bytes.length % width !== 0) {
    throw coded(RangeError, 'ERR_INVALID_BUFFER_SIZE', `Buffer size must be a multiple of ${width * 8}-bits`);
  }
  binding.swap(bytes, width);
  return bytes;
}

module.exports = { copyBytes, fillBytes, methods };
