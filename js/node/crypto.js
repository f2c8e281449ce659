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

  constants: Object.freeze({
    RSA_PKCS1_PADDING: 1,
    RSA_NO_PADDING: 3,
    RSA_PKCS1_OAEP_PADDING: 4,
    RSA_X931_PADDING: 5,
    RSA_PKCS1_PSS_PADDING: 6,
    RSA_PSS_SALTLEN_DIGEST: -1,
    RSA_PSS_SALTLEN_MAX_SIGN: -2,
    RSA_PSS_SALTLEN_AUTO: -2,
    POINT_CONVERSION_COMPRESSED: 2,
    POINT_CONVERSION_UNCOMPRESSED: 4,
    POINT_CONVERSION_HYBRID: 6,
  }),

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
    'internal/crypto/asymmetric': [
      'Sign',
      'Verify',
      'createSign',
      'createVerify',
      'diffieHellman',
      'privateDecrypt',
      'publicEncrypt',
      'sign',
      'verify',
    ],
    'internal/crypto/cipher': ['Cipheriv', 'Decipheriv', 'createCipheriv', 'createDecipheriv', 'getCiphers'],
    'internal/crypto/derive': ['hkdf', 'hkdfSync', 'pbkdf2', 'pbkdf2Sync', 'scrypt', 'scryptSync'],
    'internal/crypto/digests': ['getHashes'],
    'internal/crypto/generate': [
      'generateKey',
      'generateKeyPair',
      'generateKeyPairSync',
      'generateKeySync',
      'getCurves',
    ],
    'internal/crypto/hash': ['Hash', 'Hmac', 'createHash', 'createHmac', 'hash'],
    'internal/crypto/key_object': ['KeyObject', 'createPrivateKey', 'createPublicKey', 'createSecretKey'],
    'internal/crypto/random': [
      'randomBytes',
      'randomFill',
      'randomFillSync',
      'randomInt',
      'randomUUID',
      'randomUUIDv7',
    ],
  },
  true,
);

// `pseudoRandomBytes` is deprecated, but older packages still call it.
Object.defineProperty(crypto, 'pseudoRandomBytes', {
  get: () => require('internal/crypto/random').randomBytes,
  configurable: true,
});

module.exports = refuse(crypto, 'crypto', [
  'Certificate',
  'DiffieHellman',
  'DiffieHellmanGroup',
  'ECDH',
  'X509Certificate',
  'argon2',
  'argon2Sync',
  'checkPrime',
  'checkPrimeSync',
  'createDiffieHellman',
  'createDiffieHellmanGroup',
  'createECDH',
  'createMac',
  'decapsulate',
  'encapsulate',
  'generatePrime',
  'generatePrimeSync',
  'getCipherInfo',
  'getDiffieHellman',
  'getMacs',
  'parsePKCS12',
  'privateEncrypt',
  'publicDecrypt',
  'secureHeapUsed',
  'setEngine',
]);
