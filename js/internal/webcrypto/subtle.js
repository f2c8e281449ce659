// The SubtleCrypto interface. What its methods do is in internal/webcrypto/methods, loaded by the first call.

const { coded } = require('internal/errors/codes');
const { illegalConstructor } = require('internal/webidl/interfaces');
const { defineInterface, invalidThis } = require('internal/webidl/common');

/** How many arguments each method needs. */
const METHODS = {
  encrypt: 3,
  decrypt: 3,
  sign: 3,
  verify: 4,
  digest: 2,
  generateKey: 3,
  deriveKey: 5,
  deriveBits: 2,
  importKey: 5,
  exportKey: 2,
  wrapKey: 4,
  unwrapKey: 7,
  getPublicKey: 2,
};

// oxlint-disable-next-line no-extraneous-class
class SubtleCrypto {
  constructor() {
    throw illegalConstructor();
  }
}

for (const [name, length] of Object.entries(METHODS)) {
  /** @type {(...args: unknown[]) => unknown} */
  let implementation;
  const { [name]: method } = {
    /** @param {unknown[]} args */
    async [name](...args) {
      if (this !== subtle) throw invalidThis('SubtleCrypto');
      if (args.length < length) {
        throw coded(TypeError, 'ERR_MISSING_ARGS', `${name} needs ${length} arguments, but got ${args.length}`);
      }
      implementation ??= require('internal/webcrypto/methods')[name];
      return implementation(...args);
    },
  };
  Object.assign(SubtleCrypto.prototype, { [name]: Object.defineProperty(method, 'length', { value: length }) });
}
defineInterface(SubtleCrypto);

const subtle = Object.create(SubtleCrypto.prototype);

module.exports = { SubtleCrypto, subtle };
