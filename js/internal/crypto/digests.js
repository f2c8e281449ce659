// The hash functions that the binding has, and OpenSSL's other names for them.

const { coded, unsupported } = require('internal/errors/codes');
const { validateString } = require('internal/errors/validators');

/** @type {Record<string, number>} The size of each digest, in bytes. */
const DIGEST_SIZES = {
  md5: 16,
  sha1: 20,
  sha224: 28,
  sha256: 32,
  'sha3-256': 32,
  'sha3-384': 48,
  'sha3-512': 64,
  sha384: 48,
  sha512: 64,
  'sha512-256': 32,
};

/** @type {(name: string) => string | undefined} */
function findDigest(name) {
  if (Object.hasOwn(DIGEST_SIZES, name)) return name;
  const plain = name
    .toLowerCase()
    .replace(/^(rsa|ssl3)-|withrsaencryption$/, '')
    .replace(/^sha2?-/, 'sha')
    .replace('/', '-');
  if (Object.hasOwn(DIGEST_SIZES, plain)) return plain;
  if (/^(blake2[bs]|keccak|ripemd|rmd160|shake-?(128|256)|sm3|sha3-224|sha512-224|md5-sha1)/.test(plain)) {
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
  return Object.keys(DIGEST_SIZES);
}

module.exports = { DIGEST_SIZES, findDigest, getDigest, getHashes };
