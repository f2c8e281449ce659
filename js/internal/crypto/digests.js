// The hash functions that the binding has, and OpenSSL's other names for them.

const { coded, unsupported } = require('internal/errors/codes');
const { validateString } = require('internal/errors/validators');

/** @type {Record<string, number>} The size of each digest, in bytes. SHAKE can give any other too. */
const DIGEST_SIZES = {
  blake2b512: 64,
  blake2s256: 32,
  md5: 16,
  ripemd160: 20,
  sha1: 20,
  sha224: 28,
  sha256: 32,
  'sha3-224': 28,
  'sha3-256': 32,
  'sha3-384': 48,
  'sha3-512': 64,
  sha384: 48,
  sha512: 64,
  'sha512-224': 28,
  'sha512-256': 32,
  shake128: 16,
  shake256: 32,
};

/** @type {(name: string) => string | undefined} */
function findDigest(name) {
  if (Object.hasOwn(DIGEST_SIZES, name)) return name;
  const plain = name
    .toLowerCase()
    .replace(/^(rsa|ssl3)-|withrsa(encryption)?$/, '')
    .replace(/^(dss1|sha1-2)$/, 'sha1')
    .replace(/^(ripemd|rmd160|ripemd-160)$/, 'ripemd160')
    .replace(/^(shake|blake2[bs])-/, '$1')
    .replace(/^sha2?-/, 'sha')
    .replace('/', '-');
  if (Object.hasOwn(DIGEST_SIZES, plain)) return plain;
  if (/^(keccak|sm3|md5-sha1|sha256-192)/.test(plain)) {
    throw unsupported(`The hash ${name}`);
  }
}

/** @type {(name: string, argument: string) => string} */
function getDigest(name, argument) {
  validateString(name, argument);
  const digest = findDigest(name);
  if (digest === undefined) throw coded(TypeError, 'ERR_CRYPTO_INVALID_DIGEST', `Invalid digest: ${name}`);
  return digest;
}

function getHashes() {
  const signatures = ['MD5', 'RIPEMD160', 'SHA1', 'SHA224', 'SHA256', 'SHA384', 'SHA512'].map((name) => `RSA-${name}`);
  return [...signatures, ...Object.keys(DIGEST_SIZES)];
}

module.exports = { DIGEST_SIZES, findDigest, getDigest, getHashes };
