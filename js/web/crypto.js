// The `crypto` global. `subtle` is in internal/webcrypto, which is not loaded just for random values.

const { domException, illegalConstructor } = require('internal/webidl/interfaces');
const { defineLazily } = require('internal/language/lazy');
const { defineInterface, invalidThis, missingArguments } = require('internal/webidl/common');

const binding = internalBinding('crypto');

const MAX_RANDOM_BYTES = 65536;
const TypedArrayPrototype = Object.getPrototypeOf(Uint8Array.prototype);

class Crypto {
  constructor() {
    throw illegalConstructor();
  }

  get subtle() {
    checkThis(this);
    return require('internal/webcrypto/subtle').subtle;
  }

  /** @param {ArrayBufferView} array */
  getRandomValues(array) {
    checkThis(this);
    if (arguments.length === 0) throw missingArguments('typedArray');
    const kind = Reflect.get(TypedArrayPrototype, Symbol.toStringTag, array);
    if (kind === undefined || kind.startsWith('Float')) {
      throw domException('The data argument must be an integer-type TypedArray', 'TypeMismatchError');
    }
    if (array.byteLength > MAX_RANDOM_BYTES) {
      throw domException(`The requested length exceeds ${MAX_RANDOM_BYTES} bytes`, 'QuotaExceededError');
    }
    binding.fillRandom(array);
    return array;
  }

  randomUUID() {
    checkThis(this);
    return require('internal/crypto/entropy').uuid();
  }
}
defineInterface(Crypto);

const crypto = Object.create(Crypto.prototype);

/** @param {unknown} value */
function checkThis(value) {
  if (value !== crypto) throw invalidThis('Crypto');
}

module.exports = { Crypto, crypto };
defineLazily(module.exports, {
  'internal/webcrypto/key': ['CryptoKey'],
  'internal/webcrypto/subtle': ['SubtleCrypto'],
});
