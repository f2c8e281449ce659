// Web Crypto's RSASSA-PKCS1-v1_5, RSA-PSS and RSA-OAEP.

const { rsaDetails } = require('internal/crypto/material');
const { compute, exception, hashOf } = require('internal/webcrypto/common');
const { bytes, unsigned } = require('internal/webcrypto/convert');
const { hash } = require('internal/webcrypto/registry');
const { signing } = require('internal/webcrypto/signatures');

const binding = internalBinding('crypto');

/** @type {(operations: object, jwkName: (bits: string) => string, rest: object) => object} */
function rsa(operations, jwkName, rest) {
  return {
    operations: {
      generateKey: { hash, modulusLength: unsigned(32), publicExponent: bytes },
      importKey: { hash },
      ...operations,
    },
    family: () => 'rsa',
    jwkNames: (/** @type {any} */ { hash }) => [hash.name.startsWith('SHA-') ? jwkName(hash.name.slice(4)) : undefined],
    modulusLength,
    describe,
    ...rest,
  };
}

/** @param {{ modulusLength: number, publicExponent: Uint8Array }} parameters */
function modulusLength(parameters) {
  const exponent = parameters.publicExponent.reduce((sum, byte) => sum * 256 + byte, 0);
  if (exponent < 3 || exponent % 2 === 0) {
    throw exception('OperationError', 'The public exponent must be odd and above 1');
  }
  if (exponent !== 65537) {
    throw exception('NotSupportedError', 'A public exponent other than 65537 is not supported by isoproc');
  }
  return parameters.modulusLength;
}

/** @type {(parameters: { hash: object }, material: KeyMaterial) => object} */
function describe({ hash }, { key }) {
  const { modulusLength, exponent } = rsaDetails(key);
  return { modulusLength, publicExponent: exponent, hash };
}

/** @type {NonNullable<import('internal/webcrypto/registry').Algorithm['crypt']>} */
function crypt({ label }, { algorithm, material }, data, encrypt) {
  return compute((done) => binding.rsaCrypt(material.key.handle, encrypt, hashOf(algorithm), label, data, done));
}

const labelled = { 'label?': bytes };

module.exports = {
  'RSASSA-PKCS1-v1_5': rsa(
    { sign: {} },
    (bits) => `RS${bits}`,
    signing((_, key) => ({ hash: hashOf(key), der: false })),
  ),

  'RSA-PSS': rsa(
    { sign: { saltLength: unsigned(32) } },
    (bits) => `PS${bits}`,
    signing(({ saltLength }, key) => ({ hash: hashOf(key), salt: Math.min(saltLength, 0xffff), der: false })),
  ),

  'RSA-OAEP': rsa({ crypt: labelled, wrap: labelled }, (bits) => (bits === '1' ? 'RSA-OAEP' : `RSA-OAEP-${bits}`), {
    usages: { private: ['decrypt', 'unwrapKey'], public: ['encrypt', 'wrapKey'] },
    crypt,
  }),
};
