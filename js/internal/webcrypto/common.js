// What the algorithms of Web Crypto share: errors, calls to the binding, and the names of hashes.

const { copyBytes, domException } = require('internal/webidl/interfaces');
const { SavedPromise } = require('internal/language/intrinsics');
const { awaitJob } = require('internal/loop/jobs');

const binding = internalBinding('crypto');

/** @type {Record<string, { native: string, blockBits: number }>} */
const HASHES = {
  'SHA-1': { native: 'sha1', blockBits: 512 },
  'SHA-256': { native: 'sha256', blockBits: 512 },
  'SHA-384': { native: 'sha384', blockBits: 1024 },
  'SHA-512': { native: 'sha512', blockBits: 1024 },
  'SHA3-256': { native: 'sha3-256', blockBits: 1088 },
  'SHA3-384': { native: 'sha3-384', blockBits: 832 },
  'SHA3-512': { native: 'sha3-512', blockBits: 576 },
};

/**
 * Up to this many bytes, hashing or encrypting takes less time than a trip through the scheduler, and is done at once.
 */
const SHORT = 16 << 10;

/** Takes the digest of a short input, because memory from the binding costs more than hashing it. */
const scratch = new Uint8Array(64);

/** @type {(name: string, message: string) => Error} */
function exception(name, message) {
  return domException(message, name);
}

/** @type {(error: any, name: string) => Error} Gives a failure of the binding the name that the standard has for it. */
function translate(error, name) {
  return exception(error.code === 'ERR_UNSUPPORTED_OPERATION' ? 'NotSupportedError' : name, error.message);
}

/**
 * @param {(done?: JobDone) => any} start
 * @param {number} [size] The input's size in bytes, if the cost depends on nothing else.
 */
async function compute(start, size = Infinity) {
  try {
    return size <= SHORT ? start() : await awaitJob(start);
  } catch (error) {
    throw translate(error, 'OperationError');
  }
}

/**
 * A hash, or with a key an HMAC. The script may change `data` as soon as this returns.
 * @type {(hash: string, key: Uint8Array | undefined, data: Uint8Array) => Uint8Array | Promise<Uint8Array>}
 */
function digest(hash, key, data) {
  if (data.length > SHORT) {
    const copy = copyBytes(data);
    return compute((done) => binding.digest(hash, key, copy, done));
  }
  try {
    return scratch.slice(0, binding.digestInto(hash, key, data, scratch));
  } catch (error) {
    throw translate(error, 'OperationError');
  }
}

/**
 * Calls `next` with a result: at once, unless the result is still being computed.
 * @type {<T, U>(result: T | Promise<T>, next: (value: T) => U) => U | Promise<U>}
 */
function whenDone(result, next) {
  return result instanceof SavedPromise ? result.then(next) : next(result);
}

/** @type {(holder: Record<string, any>) => string} The binding's name for the hash of an algorithm. */
function hashOf({ hash }) {
  return HASHES[hash.name].native;
}

/** @type {(bytes: Uint8Array, bits: number) => Uint8Array} */
function firstBits(bytes, bits) {
  const kept = bytes.slice(0, Math.ceil(bits / 8));
  if (bits % 8 !== 0) kept[kept.length - 1] &= 0xff00 >> (bits % 8);
  return kept;
}

module.exports = { HASHES, compute, digest, exception, firstBits, hashOf, translate, whenDone };
