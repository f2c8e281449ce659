// `util.types`: a copy of the runtime's own checks, which a script may then change without harm.

/** @type {(value: any, id: string, name: string) => boolean} The tag saves loading the class for other values. */
function isInstance(value, id, name) {
  return value?.[Symbol.toStringTag] === name && value instanceof require(id)[name];
}

const types = {
  ...require('internal/language/types'),
  isCryptoKey: (/** @type {unknown} */ value) => isInstance(value, 'web/crypto', 'CryptoKey'),
  isKeyObject: (/** @type {unknown} */ value) => isInstance(value, 'node/crypto', 'KeyObject'),
};

module.exports = { types };
