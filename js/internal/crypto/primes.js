// `generatePrime` and `checkPrime`. The limits on size are in `src/bindings/crypto/numbers.rs`.

const { bitLength, fromBigInt, toBigInt } = require('internal/crypto/asn1');
const { runAsync, runSync } = require('internal/crypto/forms');
const { coded, invalidArgType, outOfRange } = require('internal/errors/codes');
const { validateBoolean, validateInteger, validateObject } = require('internal/errors/validators');
const { viewBytes } = require('internal/webidl/interfaces');

const binding = internalBinding('crypto');

const MAX_INT32 = 2 ** 31 - 1;
/** The binding's limit, which an asynchronous call must meet before it is queued. */
const MAX_BYTES = 1250;

/** @type {(value: any, name: string) => Uint8Array} */
function toNumber(value, name) {
  if (typeof value === 'bigint' && value < 0n) throw outOfRange(name, '>= 0', value);
  const bytes = typeof value === 'bigint' ? fromBigInt(value) : viewBytes(value);
  if (!bytes) {
    throw invalidArgType(name, 'of type bigint or an instance of ArrayBuffer, TypedArray, Buffer, or DataView', value);
  }
  if (bytes.length > MAX_BYTES) {
    throw coded(Error, 'ERR_OSSL_BN_BIGNUM_TOO_LONG', `bignum too long: "${name}" has over ${MAX_BYTES * 8} bits`);
  }
  return new Uint8Array(bytes);
}

/** @type {(size: number, options?: any) => import('internal/crypto/forms').Task<Uint8Array>} */
function generateTask(size, options = {}) {
  validateInteger(size, 'size', 1, MAX_INT32);
  validateObject(options, 'options');
  const { safe = false, bigint = false, add, rem } = options;
  validateBoolean(safe, 'options.safe');
  validateBoolean(bigint, 'options.bigint');
  const remainder = rem === undefined ? Uint8Array.of(safe ? 3 : 1) : toNumber(rem, 'options.rem');
  const congruence = add === undefined ? [] : [toNumber(add, 'options.add'), remainder];
  if (add !== undefined) {
    if (bitLength(congruence[0]) > size) throw coded(RangeError, 'ERR_OUT_OF_RANGE', 'invalid options.add');
    const [modulus, wanted] = congruence.map(toBigInt);
    // With a common factor, the search would never end.
    if (wanted >= modulus || gcd(modulus, wanted) !== 1n) {
      throw coded(RangeError, 'ERR_OUT_OF_RANGE', 'invalid options.rem');
    }
  }
  return {
    start: (done) => binding.generatePrime(size, safe, congruence, done),
    finish: (prime) => (bigint ? toBigInt(prime) : prime.buffer),
  };
}

/** @type {(a: bigint, b: bigint) => bigint} */
function gcd(a, b) {
  while (b !== 0n) [a, b] = [b, a % b];
  return a;
}

/** @type {(candidate: unknown, options?: any) => import('internal/crypto/forms').Task<boolean>} */
function checkTask(candidate, options = {}) {
  const number = toNumber(candidate, 'candidate');
  validateObject(options, 'options');
  const { checks = 0 } = options;
  validateInteger(checks, 'options.checks', 0, MAX_INT32);
  return { start: (done) => binding.checkPrime(number, checks, done), finish: Boolean };
}

/** @type {(task: (subject: any, options?: any) => any) => (subject: unknown, options: any, callback: any) => void} */
const withCallback = (task) => (subject, options, callback) =>
  typeof options === 'function' ? runAsync(task(subject), options) : runAsync(task(subject, options), callback);

/** @type {Record<string, (...args: any[]) => unknown>} */
module.exports = {
  checkPrime: withCallback(checkTask),
  checkPrimeSync: (candidate, options) => runSync(checkTask(candidate, options)),
  generatePrime: withCallback(generateTask),
  generatePrimeSync: (size, options) => runSync(generateTask(size, options)),
};
