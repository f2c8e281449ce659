// What the algorithms that sign with a key pair share.

const { copyBytes } = require('internal/webidl/interfaces');
const { fromFixedSignature, toFixedSignature } = require('internal/crypto/native_keys');
const { compute, digest } = require('internal/webcrypto/common');

const binding = internalBinding('crypto');

/**
 * @param {(parameters: any, keyAlgorithm: any) => AsymmetricScheme} schemeOf
 * @returns {Pick<Required<import('internal/webcrypto/registry').Algorithm>, 'usages' | 'sign' | 'verify'>}
 */
function signing(schemeOf) {
  return {
    usages: { private: ['sign'], public: ['verify'] },

    async sign(parameters, { algorithm, material }, data) {
      const scheme = schemeOf(parameters, algorithm);
      const message = await messageOf(scheme, data);
      return toFixedSignature(
        material.key,
        await compute((done) => binding.sign(material.key.handle, scheme, message, done)),
      );
    },

    async verify(parameters, { algorithm, material }, data, signature) {
      const scheme = schemeOf(parameters, algorithm);
      const message = await messageOf(scheme, data);
      const encoded = fromFixedSignature(material.key, signature);
      return compute((done) => binding.verify(material.key.handle, scheme, message, encoded, done));
    },
  };
}

/** @type {(scheme: AsymmetricScheme, data: Uint8Array) => Uint8Array | Promise<Uint8Array>} */
function messageOf({ hash }, data) {
  return hash ? digest(hash, undefined, data) : copyBytes(data);
}

module.exports = { signing };
