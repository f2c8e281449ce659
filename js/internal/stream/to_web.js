// `toWeb` of Readable, Writable and Duplex.

const { invalidArgType, invalidArgValue } = require('internal/errors/codes');
const { AbortError } = require('internal/events/abort');
const { validateObject } = require('internal/errors/validators');
const { Buffer } = require('node/buffer');
const { destroy, finished, isReadable, isWritable } = require('node/stream');
const { ReadableStream } = require('internal/webstreams/readable_stream');
const { WritableStream } = require('internal/webstreams/writable_stream');

/** @type {(stream: any, options?: { strategy?: object, type?: unknown }) => any} */
function readable(stream, options = {}) {
  if (typeof stream?._readableState !== 'object') throw invalidArgType('streamReadable', 'an stream.Readable', stream);
  validateObject(options, 'options');
  const { type } = options;
  if (type !== undefined && type !== 'bytes') {
    throw invalidArgValue('options.type', type, "must be one of: 'bytes', undefined");
  }
  const { readableObjectMode: objectMode, readableHighWaterMark: highWaterMark } = stream;
  const size = objectMode || type === 'bytes' ? undefined : sizeOf;
  let cancelled = false;

  const source = {
    type,
    /** @param {any} controller */
    start(controller) {
      watch(stream, { writable: false }, (error) => {
        if (cancelled) return;
        if (error) return controller.error(error);
        controller.close();
        controller.byobRequest?.respond(0);
      });
      if (!isReadable(stream)) return;
      stream.pause().on('data', (/** @type {any} */ chunk) => {
        if (cancelled) return;
        // A copy, because the reader may detach or keep memory that the Buffer shares with others.
        controller.enqueue(!objectMode && Buffer.isBuffer(chunk) ? new Uint8Array(chunk) : chunk);
        if (controller.desiredSize <= 0) stream.pause();
      });
    },
    pull: () => void stream.resume(),
    /** @param {unknown} reason */
    cancel(reason) {
      cancelled = true;
      destroy(stream, reason);
    },
  };
  return new ReadableStream(source, options.strategy ?? { highWaterMark, size });
}

/** @type {(stream: any, options?: object) => any} */
function writable(stream) {
  if (typeof stream?.write !== 'function' || typeof stream.on !== 'function') {
    throw invalidArgType('streamWritable', 'an stream.Writable', stream);
  }
  if (isWritable(stream) === false) {
    const closed = new WritableStream();
    closed.close();
    return closed;
  }
  const { writableObjectMode: objectMode, writableHighWaterMark: highWaterMark } = stream;
  /** @type {PromiseWithResolvers<void> | undefined} The write or the close that is under way. */
  let pending;
  const wait = () => {
    pending = Promise.withResolvers();
    return pending.promise;
  };
  let closing = false;

  const sink = {
    /** @param {any} controller */
    start(controller) {
      stream.on('drain', () => pending?.resolve());
      watch(stream, { readable: false }, (error) => {
        if (closing && !error) return pending?.resolve();
        error ??= new AbortError();
        pending?.reject(error);
        controller.error(error);
      });
    },
    /** @param {unknown} chunk */
    write(chunk) {
      const isTaken = stream.write(!objectMode && chunk instanceof ArrayBuffer ? new Uint8Array(chunk) : chunk);
      return isTaken || stream.writableNeedDrain === false ? undefined : wait();
    },
    close() {
      closing = true;
      const done = wait();
      if (!stream.writableEnded) stream.end();
      return done;
    },
    abort: (/** @type {unknown} */ reason) => destroy(stream, reason),
  };
  return new WritableStream(sink, { highWaterMark, size: objectMode ? undefined : sizeOf });
}

/** @type {(stream: any, options?: { readableType?: unknown, type?: unknown }) => object} */
function duplex(stream, options = {}) {
  if (typeof stream?._readableState !== 'object' || typeof stream._writableState !== 'object') {
    throw invalidArgType('duplex', 'an stream.Duplex', stream);
  }
  validateObject(options, 'options');
  return { readable: readable(stream, { type: options.readableType ?? options.type }), writable: writable(stream) };
}

/**
 * Calls back when one side of the stream is over. The listeners stay, so that a late error is not uncaught.
 * @type {(stream: any, side: object, callback: (error?: unknown) => void) => void}
 */
function watch(stream, side, callback) {
  finished(stream, side, (/** @type {any} */ error) => {
    callback(error?.code === 'ERR_STREAM_PREMATURE_CLOSE' ? new AbortError(undefined, { cause: error }) : error);
  });
}

/** @param {any} chunk */
function sizeOf(chunk) {
  return chunk?.byteLength ?? chunk?.length ?? 1;
}

module.exports = { duplex, readable, writable };
