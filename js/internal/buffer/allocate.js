// Where a Buffer's memory comes from.
//
// An ArrayBuffer is slow to make, so small Buffers are cut from a pool. V8 zeroes all memory, and
// no part of a pool is handed out twice: even `allocUnsafe` gives zeroes.

const { Encoding, encodeInto, encodedLength } = require('internal/buffer/encodings');
const { invalidArgValue, unsupported } = require('internal/errors/codes');
const { validateInteger } = require('internal/errors/validators');

const binding = internalBinding('buffer');

const MAX_LENGTH = Number.MAX_SAFE_INTEGER;
const PAGE = 4096;

/**
 * Makes Buffers without checking arguments. internal/buffer/index fills in the prototype.
 * @extends {Uint8Array<ArrayBufferLike>}
 */
class FastBuffer extends Uint8Array {
  /**
   * Spelled out, since the implicit constructor's rest arguments are slower.
   * @param {any} [source]
   * @param {number} [byteOffset]
   * @param {number} [length]
   */
  // oxlint-disable-next-line no-useless-constructor
  constructor(source, byteOffset, length) {
    super(source, byteOffset, length);
  }
}

/** `size` is `Buffer.poolSize`. The pool starts empty, since many isolates never need one. */
const pool = { size: 64 * 1024, memory: new ArrayBuffer(0), bytes: new Uint8Array(0), used: 0 };

/** @param {number} size */
function allocate(size) {
  return reserve(size) ? take(size) : new FastBuffer(size);
}

/** @type {(size: number, alignment: number) => FastBuffer} */
function allocateAligned(size, alignment) {
  validateInteger(alignment, 'alignment', 1, 2 ** 30);
  if (alignment & (alignment - 1)) throw invalidArgValue('alignment', alignment, 'must be a power of two');
  // With a larger alignment, the Buffer's offset would reveal part of a memory address to the script.
  if (alignment > PAGE) throw unsupported(`An alignment above ${PAGE}`);
  const padded = new Uint8Array(size + alignment);
  return new FastBuffer(padded.buffer, binding.distanceToPage(padded) % alignment, size);
}

/** @type {(text: string, encoding: number) => FastBuffer} */
function fromString(text, encoding) {
  // Reserving room for the worst case, three bytes for each character, saves measuring the text.
  const maxUtf8Size = text.length * 3;
  const isSmallUtf8 = encoding === Encoding.utf8 && maxUtf8Size < pool.size >>> 1;
  const size = isSmallUtf8 ? maxUtf8Size : encodedLength(text, encoding);
  if (reserve(size)) return take(encodeInto(text, encoding, pool.bytes, pool.used, pool.used + size));
  const buffer = new FastBuffer(size);
  const written = encodeInto(text, encoding, buffer, 0, size);
  return written === size ? buffer : new FastBuffer(buffer.buffer, 0, written);
}

/**
 * Makes room for `size` bytes in the pool. Returns false if a Buffer of that size is not pooled.
 * @type {(size: number) => boolean}
 */
function reserve(size) {
  if (size < 1 || size >= pool.size >>> 1) return false;
  if (size > pool.bytes.length - pool.used) {
    pool.memory = new ArrayBuffer(pool.size >>> 0);
    pool.bytes = new Uint8Array(pool.memory);
    pool.used = 0;
    require('internal/messaging/clone').markAsUntransferable(pool.memory);
    binding.forbidDetaching(pool.memory);
  }
  return true;
}

/**
 * Cuts a Buffer from the pool. Call `reserve` first.
 * @param {number} size
 */
function take(size) {
  const buffer = new FastBuffer(pool.memory, pool.used, size);
  // Each Buffer starts at a multiple of 8 bytes, so that any typed array can be laid over it.
  pool.used += (buffer.length + 7) & ~7;
  return buffer;
}

module.exports = { FastBuffer, MAX_LENGTH, allocate, allocateAligned, fromString, pool };
