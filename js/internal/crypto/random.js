// The random functions of node:crypto.

const { FastBuffer } = require('internal/buffer/allocate');
const { asBuffer } = require('internal/buffer/index');
const { customUuid, fillRandom, random48, uuid } = require('internal/crypto/entropy');
const { invalidArgType, outOfRange } = require('internal/errors/codes');
const { nextTick } = require('internal/loop/ticks');
const { isAnyArrayBuffer } = require('internal/language/types');
const { validateBoolean, validateFunction, validateNumber, validateObject } = require('internal/errors/validators');

const binding = internalBinding('crypto');

const MAX_SIZE = 2 ** 31 - 1;
const SPAN = 2 ** 48;

/** @type {(size: number, callback?: JobDone) => Uint8Array | undefined} */
function randomBytes(size, callback) {
  validateNumber(size, 'size', 0, MAX_SIZE);
  if (callback !== undefined) return void inBackground(Math.trunc(size), callback, asBuffer);
  const bytes = new FastBuffer(Math.trunc(size));
  fillRandom(bytes);
  return bytes;
}

/** @type {<T>(buffer: T, offset?: number, size?: number) => T} */
function randomFillSync(buffer, offset, size) {
  fillRandom(partOf(buffer, offset, size));
  return buffer;
}

/** @type {(buffer: unknown, offset: any, size: any, callback: JobDone) => void} */
function randomFill(buffer, offset, size, callback) {
  if (typeof offset === 'function') {
    size = undefined;
    callback = offset;
    offset = 0;
  } else if (typeof size === 'function') {
    callback = size;
    size = undefined;
  }
  const target = partOf(buffer, offset, size);
  inBackground(target.length, callback, (bytes) => {
    // The target may have been detached or shrunk while the job ran.
    if (target.length > 0) target.set(bytes);
    return buffer;
  });
}

/** @type {(size: number, callback: JobDone, deliver: (bytes: Uint8Array) => unknown) => void} */
function inBackground(size, callback, deliver) {
  validateFunction(callback, 'callback');
  require('internal/loop/jobs').runJob(
    (done) => binding.randomBytes(size, done),
    (error, bytes) => (error ? callback(error) : callback(null, deliver(bytes))),
  );
}

/**
 * The bytes of `buffer` to fill. `offset` and `size` count elements, not bytes.
 * @type {(buffer: any, offset?: number, size?: number) => Uint8Array}
 */
function partOf(buffer, offset = 0, size) {
  const isView = ArrayBuffer.isView(buffer);
  if (!isView && !isAnyArrayBuffer(buffer)) {
    throw invalidArgType('buf', 'an instance of ArrayBuffer or ArrayBufferView', buffer);
  }
  const width = buffer.BYTES_PER_ELEMENT ?? 1;
  /** @type {(count: number, name: string, max: number) => number} */
  const inBytes = (count, name, max) => {
    validateNumber(count, name);
    validateNumber(count * width, name, 0, max);
    return Math.trunc(count * width);
  };
  const start = inBytes(offset, 'offset', Math.min(buffer.byteLength, MAX_SIZE));
  const length = size === undefined ? buffer.byteLength - start : inBytes(size, 'size', MAX_SIZE);
  if (start + length > buffer.byteLength) throw outOfRange('size + offset', `<= ${buffer.byteLength}`, start + length);
  return isView
    ? new Uint8Array(buffer.buffer, buffer.byteOffset + start, length)
    : new Uint8Array(buffer, start, length);
}

/** @type {(min: any, max?: any, callback?: JobDone) => number | undefined} */
function randomInt(min, max, callback) {
  const fromZero = max === undefined || typeof max === 'function';
  if (fromZero) {
    callback = max;
    max = min;
    min = 0;
  }
  if (callback !== undefined) validateFunction(callback, 'callback');
  if (!Number.isSafeInteger(min)) throw invalidArgType('min', 'a safe integer', min);
  if (!Number.isSafeInteger(max)) throw invalidArgType('max', 'a safe integer', max);
  if (max <= min) throw outOfRange('max', `greater than the value of "min" (${min})`, max);
  const range = max - min;
  if (range >= SPAN) throw outOfRange(fromZero ? 'max' : 'max - min', `<= ${SPAN - 1}`, range);

  // Values in the last, partial multiple of the range would favour low results.
  let value = random48();
  while (value >= SPAN - (SPAN % range)) value = random48();
  if (callback === undefined) return min + (value % range);
  nextTick(callback, undefined, min + (value % range));
}

/** @type {(options: any, time?: number) => string} */
function checkedUuid(options, time) {
  if (options === undefined) return time === undefined ? uuid() : customUuid(time);
  validateObject(options, 'options');
  const { disableEntropyCache = false } = options;
  validateBoolean(disableEntropyCache, 'options.disableEntropyCache');
  return customUuid(time, disableEntropyCache);
}

/** @param {object} [options] */
function randomUUID(options) {
  return checkedUuid(options);
}

/** @param {object} [options] */
function randomUUIDv7(options) {
  return checkedUuid(options, Date.now());
}

module.exports = { randomBytes, randomFill, randomFillSync, randomInt, randomUUID, randomUUIDv7 };
