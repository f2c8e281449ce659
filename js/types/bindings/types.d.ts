// The natives that ask V8 for a value's type, as `util.types` does.

interface InternalBindings {
  types: Record<
    | 'isArgumentsObject'
    | 'isArrayBuffer'
    | 'isAsyncFunction'
    | 'isBigIntObject'
    | 'isBooleanObject'
    | 'isDate'
    | 'isExternal'
    | 'isGeneratorFunction'
    | 'isGeneratorObject'
    | 'isMap'
    | 'isMapIterator'
    | 'isModuleNamespaceObject'
    | 'isNativeError'
    | 'isNumberObject'
    | 'isPromise'
    | 'isProxy'
    | 'isRegExp'
    | 'isSet'
    | 'isSetIterator'
    | 'isSharedArrayBuffer'
    | 'isStringObject'
    | 'isSymbolObject'
    | 'isWeakMap'
    | 'isWeakSet',
    (value: unknown) => boolean
  >;
}
