// The `crypto` global. `subtle` is in internal/webcrypto, which is not loaded just for random values.

const { fillRandom, uuid } = require('internal/crypto/entropy');
const { domException, illegalConstructor, viewBytes } = require('internal/webidl/interfaces');
const { defineLazily } = require('internal/language/lazy');
const { isFloat16Array, isFloat32Array, isFloat64Array, isTypedArray } = require('internal/language/types');
const { defineInterface, invalidThis, missingArguments } = require('internal/webidl/common');

const MAX_RANDOM_BYTES = 65536;

/** @type {object | undefined} */
let subtle;

class Crypto {
  constructor() {
    throw illegalConstructor();
  }

  get subtle() {
    checkThis(this);
    subtle ??= require('internal/webcrypto/subtle').subtle;
    return subtle;
  }

  /** @param {ArrayBufferView} array */
  getRandomValues(array) {
    checkThis(this);
    if (arguments.length === 0) throw missingArguments('typedArray');
    if (!isTypedArray(array) || isFloat16Array(array) || isFloat32Array(array) || isFloat64Array(array)) {
      throw domException('The data argument must be an integer-type TypedArray', 'TypeMismatchError');
    }
    if (array.byteLength > MAX_RANDOM_BYTES) {
      throw domException(`The requested length exceeds ${MAX_RANDOM_BYTES} bytes`, 'QuotaExceededError');
    }
    fillRandom(/** @type {Uint8Array} */ (viewBytes(array)));
    return array;
  }

  randomUUID() {
    checkThis(this);
    return uuid();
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
