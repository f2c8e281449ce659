// What the algorithms of Web Crypto share: errors, calls to the binding, and the names of hashes.

const { domException } = require('internal/webidl/interfaces');
const { awaitJob } = require('internal/loop/jobs');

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

module.exports = { HASHES, compute, exception, firstBits, hashOf, translate };
