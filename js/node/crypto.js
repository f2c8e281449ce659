// node:crypto. Each part is loaded when one of its exports is first read.

const { coded, invalidArgType, unsupported } = require('internal/errors/codes');
const { viewBytes } = require('internal/webidl/interfaces');
const { defineLazily } = require('internal/language/lazy');
const { refuse } = require('internal/errors/unsupported');

const binding = internalBinding('crypto');

/** @type {(buf1: unknown, buf2: unknown) => boolean} */
function timingSafeEqual(buf1, buf2) {
  const left = toView(buf1, 'buf1');
  const right = toView(buf2, 'buf2');
  if (left.byteLength !== right.byteLength) {
    throw coded(RangeError, 'ERR_CRYPTO_TIMING_SAFE_EQUAL_LENGTH', 'Input buffers must have the same byte length');
  }
  return binding.equal(left, right);
}

/** @type {(value: any, name: string) => ArrayBufferView} */
function toView(value, name) {
  const bytes = viewBytes(value);
  if (bytes) return bytes;
  throw invalidArgType(name, 'an instance of ArrayBuffer, Buffer, TypedArray, or DataView', value);
}

const crypto = {
  timingSafeEqual,
  getFips: () => 0,

  /** @param {unknown} enabled */
  setFips(enabled) {
    if (enabled) throw unsupported('FIPS mode');
  },

  /** @param {unknown} array */
  getRandomValues: (array) => crypto.webcrypto.getRandomValues(array),

  /** @returns {any} */
  get webcrypto() {
    return require('web/crypto').crypto;
  },

  get subtle() {
    return require('web/crypto').crypto.subtle;
  },
};

defineLazily(
  crypto,
  {
    'internal/crypto/cipher': ['Cipheriv', 'Decipheriv', 'createCipheriv', 'createDecipheriv'],
    'internal/crypto/ciphers': ['getCipherInfo', 'getCiphers'],
    'internal/crypto/constants': ['constants'],
    'internal/crypto/curves': ['getCurves'],
    'internal/crypto/dh': [
      'DiffieHellman',
      'DiffieHellmanGroup',
      'createDiffieHellman',
      'createDiffieHellmanGroup',
      'diffieHellman',
      'getDiffieHellman',
    ],
    'internal/crypto/ecdh': ['ECDH', 'createECDH'],
    'internal/crypto/derive': ['hkdf', 'hkdfSync', 'pbkdf2', 'pbkdf2Sync', 'scrypt', 'scryptSync'],
    'internal/crypto/digests': ['getHashes'],
    'internal/crypto/generate': ['generateKey', 'generateKeyPair', 'generateKeyPairSync', 'generateKeySync'],
    'internal/crypto/hash': ['Hash', 'Hmac', 'createHash', 'createHmac', 'hash'],
    'internal/crypto/key_object': ['KeyObject', 'createPrivateKey', 'createPublicKey', 'createSecretKey'],
    'internal/crypto/primes': ['checkPrime', 'checkPrimeSync', 'generatePrime', 'generatePrimeSync'],
    'internal/crypto/random': [
      'randomBytes',
      'randomFill',
      'randomFillSync',
      'randomInt',
      'randomUUID',
      'randomUUIDv7',
    ],
    'internal/crypto/rsa_crypt': ['privateDecrypt', 'privateEncrypt', 'publicDecrypt', 'publicEncrypt'],
    'internal/crypto/signatures': ['Sign', 'Verify', 'createSign', 'createVerify', 'sign', 'verify'],
    'internal/crypto/spkac': ['Certificate'],
    'internal/crypto/x509': ['X509Certificate'],
  },
  true,
);

// `pseudoRandomBytes` is deprecated, but older packages still call it.
Object.defineProperty(crypto, 'pseudoRandomBytes', {
  get: () => require('internal/crypto/random').randomBytes,
  configurable: true,
});

module.exports = refuse(crypto, 'crypto', [
  'argon2',
  'argon2Sync',
  'createMac',
  'decapsulate',
  'encapsulate',
  'getMacs',
  'parsePKCS12',
  'secureHeapUsed',
  'setEngine',
]);
