// Web Crypto's HMAC, HKDF and PBKDF2.

const { HASHES, compute, digest, exception, hashOf, whenDone } = require('internal/webcrypto/common');
const { bytes, unsigned } = require('internal/webcrypto/convert');
const { hash } = require('internal/webcrypto/registry');

const binding = internalBinding('crypto');

/** @typedef {import('internal/webcrypto/registry').Algorithm} Algorithm */

const hmacKey = { hash, 'length?': unsigned(32) };

/** @type {NonNullable<Algorithm['sign']>} */
function sign(_, { algorithm, material }, data) {
  return digest(hashOf(algorithm), material.bytes, data);
}

/** @type {Algorithm} */
const HMAC = {
  operations: { generateKey: hmacKey, importKey: hmacKey, keyLength: hmacKey, sign: {} },
  usages: { secret: ['sign', 'verify'] },
  keyLength: ({ hash, length }) => length ?? HASHES[hash.name].blockBits,
  jwkNames: ({ hash }) => [hash.name.startsWith('SHA-') ? hash.name.replace('SHA-', 'HS') : undefined],

  describe({ hash, length }, material) {
    const bits = material.bytes.length * 8;
    if (bits === 0) throw exception('DataError', 'A key cannot be empty');
    if (length > bits || length <= bits - 8) throw exception('DataError', 'The length does not match the key');
    return { hash, length: length ?? bits };
  },

  sign,
  verify: (parameters, key, data, signature) =>
    whenDone(sign(parameters, key, data), (mac) => binding.equal(mac, signature)),
};

/**
 * @type {(
 *   members: Record<string, any>,
 *   start: (parameters: any, secret: Uint8Array, length: number, done?: JobDone) => unknown,
 * ) => Algorithm}
 */
function derivation(members, start) {
  return {
    operations: { importKey: {}, keyLength: {}, derive: members },
    usages: { secret: ['deriveKey', 'deriveBits'] },
    keyLength: () => null,
    describe: () => ({}),

    derive(parameters, { material }, length) {
      if (length === null || length % 8 !== 0) throw exception('OperationError', 'The length must be a multiple of 8');
      return compute((done) => start(parameters, material.bytes, length / 8, done));
    },
  };
}

module.exports = {
  HMAC,
  HKDF: derivation({ hash, info: bytes, salt: bytes }, (parameters, secret, length, done) =>
    binding.hkdf(hashOf(parameters), secret, parameters.salt, parameters.info, length, done),
  ),
  PBKDF2: derivation({ hash, iterations: unsigned(32), salt: bytes }, (parameters, secret, length, done) =>
    binding.pbkdf2(hashOf(parameters), secret, parameters.salt, parameters.iterations, length, done),
  ),
};
