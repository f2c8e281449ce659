// The signatures of certificates and of SPKAC structures.

const { oidOf } = require('internal/crypto/asn1');

const binding = internalBinding('crypto');

const PSS_PADDING = 6;

/** @type {Record<string, [name: string, keyType: string, hash?: string] | undefined>} */
const SIGNATURES = {
  '1.2.840.113549.1.1.4': ['md5WithRSAEncryption', 'rsa', 'md5'],
  '1.2.840.113549.1.1.5': ['sha1WithRSAEncryption', 'rsa', 'sha1'],
  '1.2.840.113549.1.1.10': ['rsassaPss', 'rsa-pss'],
  '1.2.840.113549.1.1.11': ['sha256WithRSAEncryption', 'rsa', 'sha256'],
  '1.2.840.113549.1.1.12': ['sha384WithRSAEncryption', 'rsa', 'sha384'],
  '1.2.840.113549.1.1.13': ['sha512WithRSAEncryption', 'rsa', 'sha512'],
  '1.2.840.113549.1.1.14': ['sha224WithRSAEncryption', 'rsa', 'sha224'],
  '1.2.840.10045.4.1': ['ecdsa-with-SHA1', 'ec', 'sha1'],
  '1.2.840.10045.4.3.1': ['ecdsa-with-SHA224', 'ec', 'sha224'],
  '1.2.840.10045.4.3.2': ['ecdsa-with-SHA256', 'ec', 'sha256'],
  '1.2.840.10045.4.3.3': ['ecdsa-with-SHA384', 'ec', 'sha384'],
  '1.2.840.10045.4.3.4': ['ecdsa-with-SHA512', 'ec', 'sha512'],
  '1.2.840.10040.4.3': ['dsaWithSHA1', 'dsa', 'sha1'],
  '2.16.840.1.101.3.4.3.2': ['dsa_with_SHA256', 'dsa', 'sha256'],
  '1.3.101.112': ['ED25519', 'ed25519'],
};

/** @param {string} oid */
const signatureName = (oid) => SIGNATURES[oid]?.[0];

/**
 * False also for an algorithm that is unknown, or is not the key's.
 * @type {(key: NativeKey, algorithm: import('internal/crypto/asn1').Element[], signed: Uint8Array, signature: Uint8Array) => boolean}
 */
function isSignedBy(key, [id, parameters], signed, signature) {
  const [, keyType, hash] = SIGNATURES[oidOf(id)] ?? [];
  if (key.type !== keyType && !(key.type === 'rsa' && keyType === 'rsa-pss')) return false;
  /** @type {AsymmetricScheme} */
  let scheme = { hash };
  if (keyType === 'rsa-pss') {
    const pss = require('internal/crypto/pss').readPssParameters(parameters);
    scheme = { hash: pss.hashAlgorithm, padding: PSS_PADDING, maskHash: pss.mgf1HashAlgorithm, salt: pss.saltLength };
  }
  const message = scheme.hash ? binding.digest(scheme.hash, undefined, signed) : signed;
  return binding.verify(key.handle, scheme, message, signature);
}

module.exports = { isSignedBy, signatureName };
