// RSA on a message itself: `publicEncrypt` and `privateDecrypt`, and their converses.

const { asBuffer } = require('internal/buffer/index');
const { toBytes } = require('internal/crypto/bytes');
const { findDigest } = require('internal/crypto/digests');
const { toMaterial } = require('internal/crypto/key_formats');
const { coded, invalidArgValue } = require('internal/errors/codes');
const { validateString } = require('internal/errors/validators');

const binding = internalBinding('crypto');

const PKCS1_PADDING = 1;
const NO_PADDING = 3;
const OAEP_PADDING = 4;

/** @type {(operation: string, defaultPadding: number) => (input: any, data: unknown) => Uint8Array} */
const crypter = (operation, defaultPadding) => (input, data) => {
  const { padding = defaultPadding, oaepHash = 'sha1', mgf1Hash = oaepHash, oaepLabel, encoding } = input ?? {};
  const hash = hashNamed(oaepHash, 'key.oaepHash');
  const maskHash = hashNamed(mgf1Hash, 'key.mgf1Hash');
  const label = oaepLabel === undefined ? undefined : toBytes(oaepLabel, 'key.oaepLabel', encoding);
  const { key } = toMaterial(input, operation.startsWith('public') ? 'public' : 'private');
  if (key.type !== 'rsa') {
    throw coded(
      Error,
      'ERR_OSSL_EVP_OPERATION_NOT_SUPPORTED_FOR_THIS_KEYTYPE',
      `operation not supported for this keytype: ${key.type}`,
    );
  }
  if (![defaultPadding, PKCS1_PADDING, NO_PADDING].includes(padding)) throw invalidArgValue('key.padding', padding);
  const scheme = padding === OAEP_PADDING ? { padding, hash, maskHash, label } : { padding };
  return asBuffer(binding.rsaCrypt(key.handle, operation, scheme, toBytes(data, 'buffer', encoding)));
};

/** @type {(name: string, argument: string) => string} */
function hashNamed(name, argument) {
  validateString(name, argument);
  const hash = findDigest(name);
  if (!hash) throw coded(Error, 'ERR_OSSL_EVP_INVALID_DIGEST', `Invalid digest used: ${name}`);
  return hash;
}

module.exports = {
  publicEncrypt: crypter('publicEncrypt', OAEP_PADDING),
  privateDecrypt: crypter('privateDecrypt', OAEP_PADDING),
  privateEncrypt: crypter('privateEncrypt', PKCS1_PADDING),
  publicDecrypt: crypter('publicDecrypt', PKCS1_PADDING),
};
