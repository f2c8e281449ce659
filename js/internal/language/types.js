// Type checks that go by a value's internal slots, whatever its prototype says.

const { uncurry } = require('internal/language/intrinsics');

const binding = internalBinding('types');

const TypedArrayPrototype = Object.getPrototypeOf(Uint8Array.prototype);
const { get: getTag } = /** @type {any} */ (Object.getOwnPropertyDescriptor(TypedArrayPrototype, Symbol.toStringTag));

/**
 * A typed array's class name, or undefined. The `Symbol.toStringTag` getter reads an internal slot, and never throws.
 * @type {(value: unknown) => string | undefined}
 */
const typedArrayName = uncurry(getTag);

/** @satisfies {Record<string, (value: unknown) => boolean>} */
const types = {
  isArgumentsObject: (value) => binding.isArgumentsObject(value),
  isArrayBuffer: (value) => binding.isArrayBuffer(value),
  isAsyncFunction: (value) => binding.isAsyncFunction(value),
  isBigIntObject: (value) => binding.isBigIntObject(value),
  isBooleanObject: (value) => binding.isBooleanObject(value),
  isDate: (value) => binding.isDate(value),
  isExternal: (value) => binding.isExternal(value),
  isGeneratorFunction: (value) => binding.isGeneratorFunction(value),
  isGeneratorObject: (value) => binding.isGeneratorObject(value),
  isMap: (value) => binding.isMap(value),
  isMapIterator: (value) => binding.isMapIterator(value),
  isModuleNamespaceObject: (value) => binding.isModuleNamespaceObject(value),
  isNativeError: (value) => binding.isNativeError(value),
  isNumberObject: (value) => binding.isNumberObject(value),
  isPromise: (value) => binding.isPromise(value),
  isProxy: (value) => binding.isProxy(value),
  isRegExp: (value) => binding.isRegExp(value),
  isSet: (value) => binding.isSet(value),
  isSetIterator: (value) => binding.isSetIterator(value),
  isSharedArrayBuffer: (value) => binding.isSharedArrayBuffer(value),
  isStringObject: (value) => binding.isStringObject(value),
  isSymbolObject: (value) => binding.isSymbolObject(value),
  isWeakMap: (value) => binding.isWeakMap(value),
  isWeakSet: (value) => binding.isWeakSet(value),

  isAnyArrayBuffer: (value) => binding.isArrayBuffer(value) || binding.isSharedArrayBuffer(value),
  isBoxedPrimitive: (value) =>
    binding.isNumberObject(value) ||
    binding.isStringObject(value) ||
    binding.isBooleanObject(value) ||
    binding.isBigIntObject(value) ||
    binding.isSymbolObject(value),

  isArrayBufferView: (value) => ArrayBuffer.isView(value),
  isDataView: (value) => ArrayBuffer.isView(value) && typedArrayName(value) === undefined,
  isTypedArray: (value) => typedArrayName(value) !== undefined,
  isBigInt64Array: (value) => typedArrayName(value) === 'BigInt64Array',
  isBigUint64Array: (value) => typedArrayName(value) === 'BigUint64Array',
  isFloat16Array: (value) => typedArrayName(value) === 'Float16Array',
  isFloat32Array: (value) => typedArrayName(value) === 'Float32Array',
  isFloat64Array: (value) => typedArrayName(value) === 'Float64Array',
  isInt8Array: (value) => typedArrayName(value) === 'Int8Array',
  isInt16Array: (value) => typedArrayName(value) === 'Int16Array',
  isInt32Array: (value) => typedArrayName(value) === 'Int32Array',
  isUint8Array: (value) => typedArrayName(value) === 'Uint8Array',
  isUint8ClampedArray: (value) => typedArrayName(value) === 'Uint8ClampedArray',
  isUint16Array: (value) => typedArrayName(value) === 'Uint16Array',
  isUint32Array: (value) => typedArrayName(value) === 'Uint32Array',
};

module.exports = types;
