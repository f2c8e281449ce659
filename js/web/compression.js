// CompressionStream and DecompressionStream.
//
// These classes are not TransformStreams, which cannot pause in the middle of a chunk: all the output of one small
// chunk of a decompression bomb would be queued at once.

const { coded, invalidArgType, invalidArgValue } = require('internal/errors/codes');
const { copyBytes } = require('internal/webidl/interfaces');
const { awaitJob } = require('internal/loop/jobs');
const { isArrayBuffer } = require('internal/language/types');
const { defineInterface } = require('internal/webidl/common');
const { EMPTY, FINISH, NO_FLUSH, Pass, trailingJunk } = require('internal/zlib/pass');
const { ReadableStream } = require('internal/webstreams/readable_stream');
const { WritableStream } = require('internal/webstreams/writable_stream');

const binding = internalBinding('zlib');

/**
 * The binding's name for each format. The standard allows a gzip stream only one member.
 * @type {Record<string, string>}
 */
const FORMATS = { brotli: 'brotli', deflate: 'deflate', 'deflate-raw': 'deflate-raw', gzip: 'gzip-member' };

/** How much output may wait for a reader. This lets a script write short data in full before it reads any. */
const QUEUED_BYTES = 64 << 10;

/** Opens its codec on first use, so that a stream which waits for its first step holds none. */
class LazyCodec {
  /** @type {object | undefined} */
  #codec;

  /** @param {string} format @param {boolean} encode */
  constructor(format, encode) {
    this.format = format;
    this.encode = encode;
  }

  get isOpen() {
    return this.#codec !== undefined;
  }
  get codec() {
    this.#codec ??= binding.open(this.format, this.encode, []);
    return this.#codec;
  }

  close() {
    if (this.#codec) binding.close(this.#codec);
  }
}

/** @type {(format: unknown, encode: boolean) => { readable: object, writable: object }} */
function createPair(format, encode) {
  const name = `${format}`;
  if (!Object.hasOwn(FORMATS, name)) {
    throw invalidArgValue('format', format, `must be one of: ${Object.keys(FORMATS).join(', ')}`);
  }
  const owner = new LazyCodec(FORMATS[name], encode);
  let isStepping = false;
  /** @type {any} */
  let source;
  /** @type {any} */
  let sink;
  /** @type {PromiseWithResolvers<void> | undefined} */
  let room;
  /** @type {{ reason: unknown } | undefined} */
  let failure;

  /** @param {unknown} reason */
  function fail(reason) {
    failure ??= { reason };
    source.error(reason);
    sink.error(reason);
    room?.resolve();
    if (!isStepping) owner.close();
  }

  function checkFailure() {
    if (failure) throw failure.reason;
  }

  /** @type {(chunk: unknown, flush: number) => Promise<void>} */
  async function run(chunk, flush) {
    try {
      const pass = new Pass(owner, copyOf(chunk), flush);
      while (!pass.done) {
        if (source.desiredSize <= 0 && !failure) {
          room = Promise.withResolvers();
          await room.promise;
        }
        checkFailure();
        isStepping = true;
        const output = pass.take(await awaitJob(pass.start, owner.isOpen).catch(toTypeError));
        isStepping = false;
        checkFailure();
        if (output.length > 0) source.enqueue(output);
      }
      if (pass.hasJunk) throw trailingJunk();
    } catch (error) {
      owner.close();
      fail(error);
      throw error;
    }
  }

  const readable = new ReadableStream(
    {
      start(/** @type {object} */ controller) {
        source = controller;
      },
      pull: () => room?.resolve(),
      cancel: fail,
    },
    { highWaterMark: QUEUED_BYTES, size: (/** @type {Uint8Array} */ chunk) => chunk.length },
  );

  const writable = new WritableStream({
    start(/** @type {object} */ controller) {
      sink = controller;
    },
    write: (/** @type {unknown} */ chunk) => run(chunk, NO_FLUSH),
    abort: fail,

    async close() {
      await run(EMPTY, FINISH);
      owner.close();
      source.close();
    },
  });
  return { readable, writable };
}

/** @param {any} chunk */
function copyOf(chunk) {
  if (chunk === null) throw coded(TypeError, 'ERR_STREAM_NULL_VALUES', 'May not write null values to stream');
  if (isArrayBuffer(ArrayBuffer.isView(chunk) ? chunk.buffer : chunk)) return copyBytes(chunk);
  throw invalidArgType('chunk', 'an instance of ArrayBuffer, Buffer, TypedArray, or DataView', chunk);
}

/** @type {(error: Error & { code: string }) => never} */
function toTypeError(error) {
  throw Object.assign(new TypeError(error.message, { cause: error }), { code: error.code });
}

class CompressionStream {
  #pair;

  /** @param {string} format */
  constructor(format) {
    this.#pair = createPair(format, true);
  }

  get readable() {
    return this.#pair.readable;
  }
  get writable() {
    return this.#pair.writable;
  }
}
defineInterface(CompressionStream);

class DecompressionStream {
  #pair;

  /** @param {string} format */
  constructor(format) {
    this.#pair = createPair(format, false);
  }

  get readable() {
    return this.#pair.readable;
  }
  get writable() {
    return this.#pair.writable;
  }
}
defineInterface(DecompressionStream);

module.exports = { CompressionStream, DecompressionStream };
