// How node:crypto and node:zlib take and give bytes.

const { Buffer, asBuffer } = require('internal/buffer/index');
const { invalidArgType } = require('internal/errors/codes');
const { isAnyArrayBuffer } = require('internal/language/types');

/** @type {(value: any, name: string, encoding?: unknown) => Uint8Array} Shares memory with a binary `value`. */
function toBytes(value, name, encoding) {
  if (typeof value === 'string') return Buffer.from(value, encoding === 'buffer' ? undefined : encoding);
  if (ArrayBuffer.isView(value)) return value instanceof Uint8Array ? value : asBuffer(value);
  if (isAnyArrayBuffer(value)) return new Uint8Array(value);
  throw invalidArgType(name, 'of type string or an instance of ArrayBuffer, Buffer, TypedArray, or DataView', value);
}

/** @type {(value: any, name: string, encoding?: any) => Uint8Array} Takes no bare ArrayBuffer, and ignores an unknown encoding. */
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
