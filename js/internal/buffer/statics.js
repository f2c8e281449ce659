// The static methods of Buffer.

const { FastBuffer, MAX_LENGTH, allocate, allocateAligned, fromString } = require('internal/buffer/allocate');
const { copyBytes, fillBytes } = require('internal/buffer/bytes');
const { isTypedArray, isUint8Array, outOfBounds, validateBytes } = require('internal/buffer/checks');
const { Encoding, encodedLength, findEncoding, getEncoding, isEncoding } = require('internal/buffer/encodings');
const { invalidArgType } = require('internal/errors/codes');
const { validateArray, validateInteger, validateNumber } = require('internal/errors/validators');

const binding = internalBinding('buffer');

/** @type {(value: any, encodingOrOffset?: any, length?: any) => Uint8Array} */
function from(value, encodingOrOffset, length) {
  if (typeof value === 'string') {
    const hasEncoding = typeof encodingOrOffset === 'string' && encodingOrOffset !== '';
    return fromString(value, getEncoding(hasEncoding ? encodingOrOffset : undefined));
  }
  if (typeof value === 'object' && value !== null) {
    if (isUint8Array(value) || Array.isArray(value)) return fromArrayLike(value);
    if (binding.isArrayBuffer(value)) return fromArrayBuffer(value, encodingOrOffset, length);
    const buffer = fromObject(value, encodingOrOffset, length);
    if (buffer) return buffer;
  }
  const error = invalidArgType(
    'first',
    'of type string or an instance of Buffer, ArrayBuffer, or Array or an Array-like Object',
    value,
  );
  error.message = error.message.replace('"first"', 'first');
  throw error;
}

/** @type {(object: any, encodingOrOffset: unknown, length: unknown) => Uint8Array | undefined} */
function fromObject(object, encodingOrOffset, length) {
  const unboxed = object.valueOf?.();
  if (typeof unboxed === 'string' || (unboxed && typeof unboxed === 'object' && unboxed !== object)) {
    return from(unboxed, encodingOrOffset, length);
  }
  if (object.length !== undefined || binding.isArrayBuffer(object.buffer)) {
    return typeof object.length === 'number' ? fromArrayLike(object) : new FastBuffer();
  }
  if (object.type === 'Buffer' && Array.isArray(object.data)) return fromArrayLike(object.data);
  const primitive = typeof object[Symbol.toPrimitive] === 'function' && object[Symbol.toPrimitive]('string');
  return typeof primitive === 'string' ? from(primitive, encodingOrOffset) : undefined;
}

/** @param {ArrayLike<number>} items */
function fromArrayLike(items) {
  if (!(items.length > 0)) return new FastBuffer();
  const buffer = allocate(items.length);
  buffer.set(items);
  return buffer;
}

/** @type {(memory: ArrayBufferLike, byteOffset: any, length: any) => Uint8Array} */
function fromArrayBuffer(memory, byteOffset, length) {
  byteOffset = +byteOffset || 0;
  if (byteOffset > memory.byteLength) throw outOfBounds('offset');
  // Without a length, the Buffer follows a resizable ArrayBuffer.
  if (length !== undefined) length = Math.max(+length || 0, 0);
  if (length > memory.byteLength - byteOffset) throw outOfBounds('length');
  return new FastBuffer(memory, byteOffset, length);
}

/** @type {(view: Uint8Array, offset?: number, length?: number) => Uint8Array} */
function copyBytesFrom(view, offset = 0, length = MAX_LENGTH) {
  if (!isTypedArray(view)) throw invalidArgType('view', 'an instance of TypedArray', view);
  validateInteger(offset, 'offset', 0);
  validateInteger(length, 'length', 0);
  const count = Math.min(length, view.length - offset);
  if (count <= 0) return new FastBuffer();
  const width = view.BYTES_PER_ELEMENT;
  return fromArrayLike(new Uint8Array(view.buffer, view.byteOffset + offset * width, count * width));
}

/** @param {number[]} items */
function of(...items) {
  return new FastBuffer(items);
}

/** @type {(size: number, fill?: unknown, encoding?: unknown) => Uint8Array} */
function alloc(size, fill, encoding) {
  const buffer = allocUnsafeSlow(size);
  return fill === undefined || fill === 0 || size === 0 ? buffer : fillBytes(buffer, fill, 0, buffer.length, encoding);
}

/** @type {(size: number, alignment?: number) => Uint8Array} */
function allocUnsafe(size, alignment) {
  validateNumber(size, 'size', 0, MAX_LENGTH);
  return alignment === undefined ? allocate(size) : allocateAligned(size, alignment);
}

/** @type {(size: number, alignment?: number) => Uint8Array} */
function allocUnsafeSlow(size, alignment) {
  validateNumber(size, 'size', 0, MAX_LENGTH);
  return alignment === undefined ? new FastBuffer(size) : allocateAligned(size, alignment);
}

/** @param {unknown} value */
function isBuffer(value) {
  return value instanceof FastBuffer;
}

/** @type {(buf1: Uint8Array, buf2: Uint8Array) => number} */
function compare(buf1, buf2) {
  validateBytes(buf1, 'buf1');
  validateBytes(buf2, 'buf2');
  return binding.compare(buf1, buf2);
}

/** @type {(list: Uint8Array[], totalLength?: number) => Uint8Array} */
function concat(list, totalLength) {
  validateArray(list, 'list');
  if (list.length === 0) return new FastBuffer();
  if (totalLength !== undefined) validateInteger(totalLength, 'length', 0);
  let sum = 0;
  for (let index = 0; index < list.length; index++) {
    if (!isUint8Array(list[index])) validateBytes(list[index], `list[${index}]`);
    sum += list[index].byteLength;
  }
  const buffer = allocate(totalLength ?? sum);
  let filled = 0;
  for (const part of list) filled += copyBytes(part, buffer, filled);
  return buffer;
}

/** @type {(string: unknown, encoding?: unknown) => number} */
function byteLength(string, encoding) {
  if (typeof string === 'string') return encodedLength(string, findEncoding(encoding || 'utf8') ?? Encoding.utf8);
  if (ArrayBuffer.isView(string) || binding.isArrayBuffer(string)) return string.byteLength;
  throw invalidArgType('string', 'of type string or an instance of Buffer or ArrayBuffer', string);
}

module.exports = {
  from,
  copyBytesFrom,
  of,
  alloc,
  allocUnsafe,
  allocUnsafeSlow,
  isBuffer,
  compare,
  isEncoding,
  concat,
  byteLength,
};
