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
