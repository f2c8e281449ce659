// The Web IDL rules that no module of the snapshot needs. The others are in internal/webidl/common.

const { coded } = require('internal/errors/codes');
const { isAnyArrayBuffer } = require('internal/language/types');

function illegalConstructor() {
  return coded(TypeError, 'ERR_ILLEGAL_CONSTRUCTOR', 'Illegal constructor');
}

/** @type {(message: string, name: string) => Error} */
function domException(message, name) {
  return new (require('web/dom_exception').DOMException)(message, name);
}

/**
 * The bytes of a buffer or a view, without a copy. Undefined for any other value.
 * @type {(source: any) => Uint8Array | undefined}
 */
function viewBytes(source) {
  const isView = ArrayBuffer.isView(source);
  if (isView && source instanceof Uint8Array) return source;
  if (!isView && !isAnyArrayBuffer(source)) return undefined;
  // A detached buffer counts as empty, though no view of it can be made.
  if ((isView ? source.buffer : source).byteLength === 0) return new Uint8Array(0);
  return isView ? new Uint8Array(source.buffer, source.byteOffset, source.byteLength) : new Uint8Array(source);
}

/**
 * Copies the bytes of a buffer or a view, for work that goes on while the script may change the original.
 * @type {(source: ArrayBufferView | ArrayBuffer) => Uint8Array}
 */
function copyBytes(source) {
  const bytes = /** @type {Uint8Array} */ (viewBytes(source));
  return bytes.length === 0 ? new Uint8Array(0) : new Uint8Array(bytes);
}

module.exports = { copyBytes, domException, illegalConstructor, viewBytes };
