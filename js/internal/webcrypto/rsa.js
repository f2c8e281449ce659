// Web Crypto's RSASSA-PKCS1-v1_5, RSA-PSS and RSA-OAEP.

const { rsaDetails } = require('internal/crypto/material');
const { compute, exception, hashOf } = require('internal/webcrypto/common');
const { bytes, unsigned } = require('internal/webcrypto/convert');
const { hash } = require('internal/webcrypto/registry');
const { signing } = require('internal/webcrypto/signatures');

const binding = internalBinding('crypto');

const OAEP_PADDING = 4;
const PSS_PADDING = 6;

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
    rsaSizes,
    describe,
    ...rest,
  };
}

/** @param {{ modulusLength: number, publicExponent: Uint8Array }} parameters */
function rsaSizes(parameters) {
  const exponent = parameters.publicExponent.reduce((sum, byte) => sum * 256 + byte, 0);
  if (exponent < 3 || exponent % 2 === 0) {
    throw exception('OperationError', 'The public exponent must be odd and above 1');
  }
  if (exponent >= 2 ** 32) throw exception('OperationError', 'The public exponent must fit in 32 bits');
  return [parameters.modulusLength, exponent];
}

/** @type {(parameters: { hash: object }, material: KeyMaterial) => object} */
function describe({ hash }, { key }) {
  const { modulusLength, exponent } = rsaDetails(key);
  return { modulusLength, publicExponent: exponent, hash };
}

/** @type {NonNullable<import('internal/webcrypto/registry').Algorithm['crypt']>} */
function crypt({ label }, { algorithm, material }, data, encrypt) {
  const operation = encrypt ? 'publicEncrypt' : 'privateDecrypt';
  const scheme = { padding: OAEP_PADDING, hash: hashOf(algorithm), label };
  return compute((done) => binding.rsaCrypt(material.key.handle, operation, scheme, data, done));
}

const labelled = { 'label?': bytes };

module.exports = {
  'RSASSA-PKCS1-v1_5': rsa(
    { sign: {} },
    (bits) => `RS${bits}`,
    signing((_, key) => ({ hash: hashOf(key) })),
  ),

  'RSA-PSS': rsa(
    { sign: { saltLength: unsigned(32) } },
    (bits) => `PS${bits}`,
    signing(({ saltLength }, key) => ({ hash: hashOf(key), salt: Math.min(saltLength, 0xffff), padding: PSS_PADDING })),
  ),

  'RSA-OAEP': rsa({ crypt: labelled, wrap: labelled }, (bits) => (bits === '1' ? 'RSA-OAEP' : `RSA-OAEP-${bits}`), {
    usages: { private: ['decrypt', 'unwrapKey'], public: ['encrypt', 'wrapKey'] },
    crypt,
  }),
};
