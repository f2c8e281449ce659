// The options of `generateKeyPair` for each type of key, and how the binding makes one.

const { fromBigInt, trimmed } = require('internal/crypto/asn1');
const { toBytes } = require('internal/crypto/bytes');
const { curveFamily } = require('internal/crypto/curves');
const { DIGEST_SIZES, findDigest } = require('internal/crypto/digests');
const { dhKey, fromBinding, identifier, restrict, withExplicitCurve } = require('internal/crypto/native_keys');
const { coded, incompatibleOptions, invalidArgValue } = require('internal/errors/codes');
const { validateInteger, validateString } = require('internal/errors/validators');

const binding = internalBinding('crypto');

const MAX_INT32 = 2 ** 31 - 1;
const MAX_UINT32 = 2 ** 32 - 1;

/** @typedef {(options: any) => import('internal/crypto/forms').Task<any>} PairKind The task's result is a `NativeKey`. */

/** @type {(family: string, bits?: number, detail?: number) => import('internal/crypto/forms').Task<any>} */
const native = (family, bits = 0, detail = 0) => ({
  start: (done) => binding.generateKey(family, bits, detail, done),
  finish: fromBinding,
});

/** @type {PairKind} */
function rsa({ modulusLength, publicExponent }) {
  validateInteger(modulusLength, 'options.modulusLength', 0, MAX_UINT32);
  validateInteger((publicExponent ??= 65537), 'options.publicExponent', 0, MAX_UINT32);
  return native('rsa', modulusLength, publicExponent);
}

/** @type {PairKind} */
function rsaPss(options) {
  const { start } = rsa(options);
  const { hashAlgorithm, mgf1HashAlgorithm, saltLength } = options;
  if (saltLength !== undefined) validateInteger(saltLength, 'options.saltLength', 0, MAX_INT32);
  const hash = hashOption(hashAlgorithm, 'hashAlgorithm', 'digest') ?? 'sha1';
  const restrictions = {
    hashAlgorithm: hash,
    mgf1HashAlgorithm: hashOption(mgf1HashAlgorithm, 'mgf1HashAlgorithm', 'MGF1 digest') ?? hash,
    saltLength: saltLength ?? DIGEST_SIZES[hash],
  };
  const isRestricted = (hashAlgorithm ?? mgf1HashAlgorithm ?? saltLength) !== undefined;
  const parameters = isRestricted ? [require('internal/crypto/pss').writePssParameters(restrictions)] : [];
  return { start, finish: (key) => restrict(fromBinding(key), identifier('rsa-pss', ...parameters)) };
}

/** @type {(value: any, name: string, description: string) => string | undefined} */
function hashOption(value, name, description) {
  if (value === undefined) return undefined;
  validateString(value, `options.${name}`);
  const hash = findDigest(value);
  if (!hash) throw coded(TypeError, 'ERR_CRYPTO_INVALID_DIGEST', `Invalid ${description}: ${value}`);
  return hash;
}

/** @type {PairKind} */
function dsa({ modulusLength, divisorLength }) {
  validateInteger(modulusLength, 'options.modulusLength', 0, MAX_UINT32);
  validateInteger((divisorLength ??= modulusLength < 2048 ? 160 : 224), 'options.divisorLength', 0, MAX_INT32);
  return native('dsa', modulusLength, divisorLength);
}

/** @type {PairKind} */
function ec({ namedCurve, paramEncoding }) {
  validateString(namedCurve, 'options.namedCurve');
  if (![undefined, null, 'named', 'explicit'].includes(paramEncoding)) {
    throw invalidArgValue('options.paramEncoding', paramEncoding);
  }
  const task = native(curveFamily(namedCurve));
  return paramEncoding === 'explicit' ? { ...task, finish: (key) => withExplicitCurve(fromBinding(key)) } : task;
}

/** @type {PairKind} */
function dh(options) {
  const numbers = require('internal/crypto/dh_numbers');
  const { group, prime, primeLength } = options;
  const given = ['group', 'prime', 'primeLength', 'generator'].filter((name) => options[name] != null);
  if (given.length > 1 && (given[0] === 'group' || given[1] === 'primeLength')) {
    throw incompatibleOptions(given[0], given[1]);
  }
  if (group != null) validateString(group, 'options.group');
  else if (primeLength != null) validateInteger(primeLength, 'options.primeLength', 0, MAX_INT32);
  else if (prime == null) {
    throw coded(
      TypeError,
      'ERR_MISSING_OPTION',
      'At least one of the group, prime, or primeLength options is required',
    );
  }
  validateInteger(options.generator ?? 2, 'options.generator', 0, MAX_INT32);
  const generator = numbers.checkGenerator(fromBigInt(BigInt(options.generator ?? 2)));
  const known =
    group != null ? numbers.groupPrime(group) : prime && new Uint8Array(trimmed(toBytes(prime, 'options.prime')));
  return {
    start(done) {
      if (!known) return numbers.generateGroupPrime(primeLength, done);
      return done ? require('internal/loop/ticks').nextTick(done, null, known) : known;
    },
    finish: (modulus) => dhKey(modulus, generator, { secret: numbers.generateSecret(modulus) }),
  };
}

/** @type {Record<string, PairKind>} */
const PAIR_KINDS = {
  rsa,
  'rsa-pss': rsaPss,
  dsa,
  ec,
  dh,
  ed25519: () => native('ed25519'),
  x25519: () => native('x25519'),
};

module.exports = { PAIR_KINDS };
