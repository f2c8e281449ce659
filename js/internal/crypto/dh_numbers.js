// The arithmetic of Diffie-Hellman over the integers, and its standard groups.

const { bitLength, fromBigInt, toBigInt } = require('internal/crypto/asn1');
const { coded } = require('internal/errors/codes');

const binding = internalBinding('crypto');

/** @type {Record<string, [bits: bigint, offset: bigint]>} From RFC 2409 and RFC 3526. The generator is always 2. */
const GROUPS = {
  modp1: [768n, 149686n],
  modp2: [1024n, 129093n],
  modp5: [1536n, 741804n],
  modp14: [2048n, 124476n],
  modp15: [3072n, 1690314n],
  modp16: [4096n, 240904n],
  modp17: [6144n, 929484n],
  modp18: [8192n, 4743158n],
};

/** @param {string} name The RFCs define each prime by the digits of pi, with 64 ones at each end. */
function groupPrime(name) {
  if (!Object.hasOwn(GROUPS, name.toLowerCase())) throw coded(Error, 'ERR_CRYPTO_UNKNOWN_DH_GROUP', 'Unknown DH group');
  const [bits, offset] = GROUPS[name.toLowerCase()];
  return fromBigInt((1n << bits) - (1n << (bits - 64n)) - 1n + ((scaledPi(bits - 130n) + offset) << 64n));
}

/** @param {bigint} bits Gives pi times two to this power, rounded down, by Machin's formula. */
function scaledPi(bits) {
  const spareBits = 64n;
  /** @param {bigint} n */
  const arctanOfInverse = (n) => {
    let sum = 0n;
    for (let power = (1n << (bits + spareBits)) / n, odd = 1n; power !== 0n; power /= -n * n, odd += 2n) {
      sum += power / odd;
    }
    return sum;
  };
  return (16n * arctanOfInverse(5n) - 4n * arctanOfInverse(239n)) >> spareBits;
}

/** @type {(bits: number, done?: JobDone) => Uint8Array} With a safe prime, any generator is a good one. */
function generateGroupPrime(bits, done) {
  if (bits < 2) throw coded(Error, 'ERR_OSSL_BN_BITS_TOO_SMALL', 'bits too small for a prime');
  return binding.generatePrime(bits, true, [], done);
}

/** @param {Uint8Array} generator */
function checkGenerator(generator) {
  if (bitLength(generator) < 2) throw coded(Error, 'ERR_OSSL_DH_BAD_GENERATOR', 'bad generator: it must be at least 2');
  return generator;
}

/** @param {Uint8Array} prime Gives a random exponent that is one bit shorter. */
function generateSecret(prime) {
  const bits = Math.max(bitLength(prime) - 1, 1);
  const secret = binding.randomBytes(Math.ceil(bits / 8));
  const topBit = 1 << ((bits - 1) % 8);
  secret[0] = (secret[0] & (topBit - 1)) | topBit;
  return secret;
}

/** @type {(prime: Uint8Array, secret: Uint8Array, otherPublic: Uint8Array) => Uint8Array} As long as the prime. */
function sharedSecret(prime, secret, otherPublic) {
  /** @param {string} size */
  const invalid = (size) => coded(RangeError, 'ERR_CRYPTO_INVALID_KEYLEN', `Supplied key is too ${size}`);
  if (bitLength(otherPublic) < 2) throw invalid('small');
  if (bitLength(otherPublic) > bitLength(prime) || toBigInt(otherPublic) >= toBigInt(prime) - 1n) {
    throw invalid('large');
  }
  return binding.power(otherPublic, secret, prime);
}

module.exports = { checkGenerator, generateGroupPrime, generateSecret, groupPrime, sharedSecret };
