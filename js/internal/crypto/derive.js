// Key derivation in node:crypto. The limits on cost are in `src/bindings/crypto/derive.rs`.

const { asBuffer } = require('internal/buffer/index');
const { toBytes } = require('internal/crypto/bytes');
const { DIGEST_SIZES, getDigest } = require('internal/crypto/digests');
const { runAsync, runSync } = require('internal/crypto/forms');
const { coded, incompatibleOptions, outOfRange } = require('internal/errors/codes');
const { validateInteger, validateString } = require('internal/errors/validators');

const binding = internalBinding('crypto');

const MAX_INT32 = 2 ** 31 - 1;
/** A scrypt job that needs more memory is heavy: four at once would take a quarter of the default `memory` limit. */
const HEAVY_BYTES = 8 << 20;

/**
 * Inputs are copied because the caller may wipe a password while its job is still queued.
 * @type {(bytes: Uint8Array) => Uint8Array}
 */
const copy = (bytes) => new Uint8Array(bytes);

/** @type {(...args: any[]) => import('internal/crypto/forms').Task<Uint8Array>} */
function pbkdf2Task(password, salt, iterations, keylen, digest) {
  validateString(digest, 'digest');
  password = copy(toBytes(password, 'password'));
  salt = copy(toBytes(salt, 'salt'));
  validateInteger(iterations, 'iterations', 1, MAX_INT32);
  validateInteger(keylen, 'keylen', 0, MAX_INT32);
  const name = getDigest(digest, 'digest');
  return { start: (done) => binding.pbkdf2(name, password, salt, iterations, keylen, done), finish: asBuffer };
}

/** @type {typeof pbkdf2Task} */
function hkdfTask(digest, ikm, salt, info, length) {
  validateString(digest, 'digest');
  ikm = copy(require('internal/crypto/key_object').toSecret(ikm, 'ikm'));
  salt = copy(toBytes(salt, 'salt'));
  info = copy(toBytes(info, 'info'));
  validateInteger(length, 'length', 0);
  if (info.length > 1024) throw outOfRange('info', 'at most 1024 bytes', info.length);
  const name = getDigest(digest, 'digest');
  if (length > 255 * DIGEST_SIZES[name]) throw coded(RangeError, 'ERR_CRYPTO_INVALID_KEYLEN', 'Invalid key length');
  return { start: (done) => binding.hkdf(name, ikm, salt, info, length, done), finish: (key) => key.buffer };
}

/** @type {typeof pbkdf2Task} */
function scryptTask(password, salt, keylen, options = {}) {
  password = copy(toBytes(password, 'password'));
  salt = copy(toBytes(salt, 'salt'));
  validateInteger(keylen, 'keylen', 0, MAX_INT32);
  const N = scryptOption(options, 'N', 'cost') || 16384;
  const r = scryptOption(options, 'r', 'blockSize') || 8;
  const p = scryptOption(options, 'p', 'parallelization') || 1;
  const { maxmem = 0 } = options ?? {};
  validateInteger(maxmem, 'maxmem', 0);

  const logN = Math.log2(N);
  /** @param {string} reason */
  const invalid = (reason) => coded(RangeError, 'ERR_CRYPTO_INVALID_SCRYPT_PARAMS', `Invalid scrypt params: ${reason}`);
  if (N < 2 || !Number.isInteger(logN)) throw invalid('N must be a power of two, and above 1');
  if (logN >= 16 * r || 128 * r * (N + p + 2) > (maxmem || 32 << 20)) {
    throw invalid('memory limit exceeded. N must be below 2^(16 * r), and 128 * r * (N + p + 2) within maxmem');
  }
  const isHeavy = 128 * r * (N + p) > HEAVY_BYTES;
  return { start: (done) => binding.scrypt(password, salt, [logN, r, p], keylen, done), finish: asBuffer, isHeavy };
}

/** @type {(options: any, short: string, long: string) => number} */
function scryptOption(options, short, long) {
  const given = [short, long].map((name) => [name, options?.[name]]).filter(([, value]) => value !== undefined);
  if (given.length > 1) throw incompatibleOptions(short, long);
  const [name, value] = given[0] ?? [short, 0];
  validateInteger(value, name, 0, 2 ** 32 - 1);
  return value;
}

/** @type {Record<string, (...args: any[]) => unknown>} */
module.exports = {
  pbkdf2: (password, salt, iterations, keylen, digest, callback) =>
    runAsync(
      pbkdf2Task(password, salt, iterations, keylen, typeof digest === 'function' ? undefined : digest),
      callback,
    ),
  pbkdf2Sync: (password, salt, iterations, keylen, digest) =>
    runSync(pbkdf2Task(password, salt, iterations, keylen, digest)),
  hkdf: (digest, ikm, salt, info, length, callback) => runAsync(hkdfTask(digest, ikm, salt, info, length), callback),
  hkdfSync: (digest, ikm, salt, info, length) => runSync(hkdfTask(digest, ikm, salt, info, length)),
  scrypt: (password, salt, keylen, options, callback) =>
    runAsync(scryptTask(password, salt, keylen, callback === undefined ? undefined : options), callback ?? options),
  scryptSync: (password, salt, keylen, options) => runSync(scryptTask(password, salt, keylen, options)),
};
