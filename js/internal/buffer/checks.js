// The type tests and errors that the parts of Buffer share.

const { coded, invalidArgType } = require('internal/errors/codes');

const TypedArray = Object.getPrototypeOf(Uint8Array);

/** Gets the type name of a typed array. Unlike `instanceof`, this getter cannot be fooled by a prototype. */
const getTypedArrayName = /** @type {() => string | undefined} */ (
  Object.getOwnPropertyDescriptor(TypedArray.prototype, Symbol.toStringTag)?.get
);

/** @type {(value: unknown) => value is Uint8Array} */
function isUint8Array(value) {
  return getTypedArrayName.call(value) === 'Uint8Array';
}

/** @param {unknown} value */
function isTypedArray(value) {
  return getTypedArrayName.call(value) !== undefined;
}

/** @type {(value: unknown, name: string) => void} */
function validateBytes(value, name) {
  if (!isUint8Array(value)) throw invalidArgType(name, 'an instance of Buffer or Uint8Array', value);
}

/** @param {string} [name] */
function outOfBounds(name) {
  const message = name ? `"${name}" is outside of buffer bounds` : 'Attempt to access memory outside buffer bounds';
  return coded(RangeError, 'ERR_BUFFER_OUT_OF_BOUNDS', message);
}

/** @type {(value: any) => number} Converts to an integer or an infinity, as the language converts an index. */
function toInteger(value) {
  return Math.trunc(value) || 0;
}

module.exports = { isTypedArray, isUint8Array, outOfBounds, toInteger, validateBytes };
