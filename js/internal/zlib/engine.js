// The base of zlib's stream classes. These classes are plain functions, since packages inherit from them by calling
// them.

const { Buffer, asBuffer } = require('internal/buffer/index');
const { coded, unsupported } = require('internal/errors/codes');
const { getContext, runInContext } = require('internal/loop/state');
const { runJob } = require('internal/loop/jobs');
const { LazyTransform } = require('internal/stream/lazy_transform');
const { nextTick } = require('internal/loop/ticks');
const { numberIn, readOptions, toFlush } = require('internal/zlib/options');
const { EMPTY, Pass, trailingJunk } = require('internal/zlib/pass');

const binding = internalBinding('zlib');

const SYNC_FLUSH = 2;
const FULL_FLUSH = 3;
/** The key of the flush mode on an empty chunk. Writing such a chunk keeps a flush in order with the other writes. */
const kFlush = Symbol('flush');

/** An engine's `_handle`: its codec, which is opened by the first use and so costs an idle stream nothing. */
class Handle {
  /** @type {object | undefined} */
  #codec;
  /** @type {(() => void) | undefined} Continues a write that waits for its reader. */
  resume;
  busy = false;
  #isClosing = false;
  /**
   * The context in which the stream was made. The stream's events run in this context, whoever writes to the stream.
   */
  #context = getContext();

  /** @param {import('internal/zlib/options').Settings} settings */
  constructor(settings) {
    this.settings = settings;
  }

  get codec() {
    const { format, encode, numbers, dictionary, pledgedSize } = this.settings;
    this.#codec ??=
      format === 'zstd'
        ? binding.openZstd(encode, numbers, dictionary, pledgedSize)
        : binding.open(format, encode, numbers, dictionary);
    return this.#codec;
  }

  /** Closes the codec. If a step is running or waiting, the codec is closed after that step. */
  close() {
    this.#isClosing = this.busy;
    if (this.busy) return;
    if (this.#codec) binding.close(this.#codec);
    this.#codec = undefined;
  }

  /** @type {(pass: InstanceType<typeof Pass>, callback: JobDone) => void} */
  step(pass, callback) {
    this.busy = true;
    /** @type {JobDone} */
    const onStep = (error, step) => {
      this.busy = false;
      if (this.#isClosing) this.close();
      callback(error, step && pass.take(step));
    };
    runInContext(this.#context, () => runJob(pass.start, onStep, this.#codec !== undefined));
  }

  /**
   * Node does not document this method, but pngjs decodes with it.
   * @type {(
   *   flush: number,
   *   input: Uint8Array,
   *   from: number,
   *   length: number,
   *   output: Uint8Array,
   *   to: number,
   *   room: number,
   * ) => number[]}
   */
  writeSync(flush, input, from, length, output, to, room) {
    const [bytes, read] = binding.step(this.codec, input.subarray(from, from + length), flush, room);
    output.set(bytes, to);
    return [length - read, room - bytes.length];
  }
}

/** @type {(this: any, format: string, encode: boolean, options: any) => void} */
function Engine(format, encode, options) {
  const settings = readOptions(format, encode, options ?? {});
  // Only the library knows which values are valid, and Node refuses the others here.
  if (format === 'zstd' && settings.numbers.length > 0) binding.close(binding.openZstd(encode, settings.numbers));
  LazyTransform.call(this, {
    ...options,
    flush: undefined,
    encoding: null,
    objectMode: false,
    writableObjectMode: false,
  });
  this._handle = new Handle(settings);
  this._chunkSize = settings.chunkSize;
  this.bytesWritten = 0;
}

/** @type {Record<string, any> & ThisType<any>} */
const members = {
  /** @type {(kind?: any, callback?: () => void) => void} */
  flush(kind, callback) {
    if (typeof kind === 'function') {
      callback = kind;
      kind = undefined;
    }
    const flush = toFlush(this._handle?.settings.format, kind, 'kind', FULL_FLUSH);
    if (!this.writableEnded) this.write(Object.assign(Buffer.alloc(0), { [kFlush]: flush }), callback);
    else if (callback && this.writableFinished) nextTick(callback);
    else if (callback) this.once('end', callback);
  },

  /** @type {(level: number, strategy: number, callback?: () => void) => void} */
  params(level, strategy, callback) {
    const { numbers, format } = openHandle(this).settings;
    level = Math.trunc(numberIn(level, 'level', -1, 9, numbers[1]));
    if (numberIn(strategy, 'strategy', 0, 4, 0) !== 0 || format === 'brotli' || format === 'zstd') {
      throw unsupported('params() with other than the default zlib strategy');
    }
    this.flush(SYNC_FLUSH, () => {
      if (!this._handle) return;
      numbers.splice(1, 3, level, numbers[2], 0);
      binding.setLevel(this._handle.codec, level);
      callback?.();
    });
  },

  reset() {
    const handle = openHandle(this);
    if (handle.busy || handle.resume) {
      throw coded(Error, 'ERR_INVALID_STATE', 'Cannot reset zlib stream while a write is in progress');
    }
    handle.close();
  },

  /** @param {JobDone} [callback] */
  close(callback) {
    if (callback) require('node/stream').finished(this, callback);
    this.destroy();
  },

  /** @type {(chunk: any, encoding: string, callback: JobDone) => void} */
  _transform(chunk, _encoding, callback) {
    const { flush, finishFlush } = this._handle.settings;
    const isLast = this.writableEnded && this.writableLength === chunk.length;
    transform(this, chunk, isLast ? finishFlush : (chunk[kFlush] ?? flush), callback);
  },

  /** @param {JobDone} callback */
  _flush(callback) {
    transform(this, EMPTY, this._handle.settings.finishFlush, callback);
  },

  /** @param {() => void} callback As in Node, 'finish' does not wait for the last of the output to be read. */
  _final(callback) {
    callback();
  },

  /** @param {number} size */
  _read(size) {
    const resume = this._handle?.resume;
    if (!resume) return LazyTransform.prototype._read.call(this, size);
    this._handle.resume = undefined;
    resume();
  },

  /** @type {(error: unknown, callback: JobDone) => void} */
  _destroy(error, callback) {
    this._handle?.close();
    this._handle = null;
    callback(error);
  },

  /**
   * Node does not document this method, but minizlib, which tar uses, is built on it.
   * @type {(chunk: Uint8Array, flush: number) => Uint8Array}
   */
  _processChunk(chunk, flush) {
    return require('internal/zlib/whole').wholeSync(
      this,
      chunk,
      toFlush(openHandle(this).settings.format, flush, 'flush', 0),
    );
  },

  // Other undocumented members that pngjs reads.
  get _closed() {
    return !this._handle;
  },
  get _finishFlushFlag() {
    return this._handle?.settings.finishFlush;
  },
  get _outBuffer() {
    return Buffer.alloc(this._chunkSize);
  },
  _outOffset: 0,

  // The settings of a zlib engine, under Node's undocumented names.
  get _level() {
    return this._handle?.settings.numbers[1];
  },
  get _strategy() {
    return this._handle?.settings.numbers[3];
  },

  // Without these, the constructor's assignments would look each name up in LazyTransform's proxy.
  _handle: undefined,
  _chunkSize: undefined,
  bytesWritten: 0,
};
Engine.prototype = Object.create(LazyTransform.prototype, Object.getOwnPropertyDescriptors(members));

/** @type {(stream: any, input: Uint8Array, flush: number, callback: JobDone) => void} */
function transform(stream, input, flush, callback) {
  const handle = stream._handle;
  const { chunkSize, rejectGarbageAfterEnd } = handle.settings;
  const pass = new Pass(handle, input, flush);
  const before = stream.bytesWritten;

  /** @type {JobDone} */
  const onStep = (error, output) => {
    if (stream.destroyed) return callback(null);
    if (error) return stream.destroy(error);
    stream.bytesWritten = before + pass.read;
    deliver(output);
  };
  /** @param {Uint8Array} output Pushed only as far as the reader has room, and the rest when it asks for more. */
  const deliver = (output) => {
    let hasRoom = true;
    for (let at = 0; at < output.length && !stream.destroyed; at += chunkSize) {
      if (!hasRoom && !pass.done) return void (handle.resume = () => deliver(output.subarray(at)));
      hasRoom = stream.push(asBuffer(output.subarray(at, at + chunkSize)));
    }

    if (pass.hasJunk && rejectGarbageAfterEnd) return stream.destroy(trailingJunk());
    if (pass.hasJunk) stream.push(null);
    if (pass.done || stream.destroyed) callback(null);
    else if (hasRoom) next();
    else handle.resume = next;
  };
  const next = () => handle.step(pass, onStep);
  // Input that follows the end of the compressed data is dropped.
  if (stream._readableState.ended) callback(null);
  else next();
}

/** @type {(engine: any) => Handle} */
function openHandle(engine) {
  if (!engine._handle) throw coded(Error, 'ERR_INVALID_STATE', 'zlib binding closed');
  return engine._handle;
}

module.exports = { Engine };
