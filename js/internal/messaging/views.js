// Sends typed arrays to tasks and through channels. A Buffer stays a Buffer, and a view copies only its own bytes.

const { isSharedArrayBuffer } = require('internal/language/types');

/** @type {(this: unknown) => string | undefined} */
const typeOf = /** @type {any} */ (
  Object.getOwnPropertyDescriptor(Object.getPrototypeOf(Uint8Array.prototype), Symbol.toStringTag)
).get;

/**
 * @param {ArrayBufferView} view
 * @param {TransferList} [transfer]
 */
function serialize(view, transfer) {
  const { buffer, byteOffset, byteLength } = view;
  const isBuffer =
    Object.getPrototypeOf(view) !== Uint8Array.prototype &&
    view instanceof Uint8Array &&
    require('node/buffer').Buffer.isBuffer(view);
  const type = isBuffer ? 'Buffer' : (typeOf.call(view) ?? 'DataView');
  const goesWhole =
    byteLength === buffer.byteLength ||
    isSharedArrayBuffer(buffer) ||
    transfer?.buffers.includes(/** @type {ArrayBuffer} */ (buffer));
  return goesWhole
    ? [type, buffer, byteOffset, byteLength]
    : [type, buffer.slice(byteOffset, byteOffset + byteLength), 0, byteLength];
}

/** @param {[string, ArrayBuffer, number, number]} description */
function deserialize([type, buffer, byteOffset, byteLength]) {
  if (type === 'Buffer') return require('node/buffer').Buffer.from(buffer, byteOffset, byteLength);
  const View = Reflect.get(globalThis, type);
  return new View(buffer, byteOffset, byteLength / (View.BYTES_PER_ELEMENT ?? 1));
}

module.exports = { deserialize, serialize };
