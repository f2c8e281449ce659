// How node:crypto and node:zlib take and give bytes.

const { Buffer, asBuffer } = require('internal/buffer/index');
const { invalidArgType } = require('internal/errors/codes');
const { isAnyArrayBuffer } = require('internal/language/types');

/**
 * Converts a string or binary data to bytes. The result shares memory with a binary `value`.
 * @type {(value: any, name: string, encoding?: unknown) => Uint8Array}
 */
function toBytes(value, name, encoding) {
  if (typeof value === 'string') return Buffer.from(value, encoding === 'buffer' ? undefined : encoding);
  if (ArrayBuffer.isView(value)) return value instanceof Uint8Array ? value : asBuffer(value);
  if (isAnyArrayBuffer(value)) return new Uint8Array(value);
  throw invalidArgType(name, 'of type string or an instance of ArrayBuffer, Buffer, TypedArray, or DataView', value);
}

/**
 * Like `toBytes`, but refuses a bare ArrayBuffer and ignores an unknown encoding.
 * @type {(value: any, name: string, encoding?: any) => Uint8Array}
 */
function toData(value, name, encoding) {
  if (typeof value === 'string') {
    return Buffer.from(value, encoding && Buffer.isEncoding(encoding) ? encoding : undefined);
  }
  if (ArrayBuffer.isView(value)) return toBytes(value, name);
  throw invalidArgType(name, 'of type string or an instance of Buffer, TypedArray, or DataView', value);
}

/** @type {(bytes: Uint8Array, encoding?: unknown) => any} A Buffer, unless an encoding is named. */
function toOutput(bytes, encoding) {
  const buffer = /** @type {any} */ (asBuffer(bytes));
  return encoding && encoding !== 'buffer' ? buffer.toString(encoding) : buffer;
}

module.exports = { toBytes, toData, toOutput };
