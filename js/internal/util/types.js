// `util.types`: a copy of the runtime's own checks, which a script may then change without harm.

/**
 * Whether `value` is of the class `name` in module `id`. The tag is checked first, to save loading the module.
 * @type {(value: any, id: string, name: string) => boolean}
 */
function isInstance(value, id, name) {
  return value?.[Symbol.toStringTag] === name && value instanceof require(id)[name];
}

const types = {
  ...require('internal/language/types'),
  isCryptoKey: (/** @type {unknown} */ value) => isInstance(value, 'web/crypto', 'CryptoKey'),
  isKeyObject: (/** @type {unknown} */ value) => isInstance(value, 'node/crypto', 'KeyObject'),
};

module.exports = { types };
