// ReadableStreamDefaultReader and ReadableStreamBYOBReader.

const { invalidArgValue, outOfRange } = require('internal/errors/codes');
const { invalidThis, toDictionary } = require('internal/webidl/common');
const { defineStreamInterface, invalidState, toByteCount } = require('internal/webstreams/idl');
const { LazyPromise, isObject, rejected, resolved, withResolvers } = require('internal/webstreams/promises');
const { toReadable, unlocked } = require('internal/webstreams/readable_stream');

/** @typedef {import('internal/webstreams/readable_stream').Readable} Readable */
/** @typedef {import('internal/webstreams/readable_stream').ByteReadable} ByteReadable */

const releasedError = () => invalidState('Reader released');
const notAttached = () => invalidState('The reader is not attached to a stream');

/** The state of a reader of either class. */
class ReaderLock {
  closed = new LazyPromise();

  /** @param {Readable} readable @param {boolean} isByob */
  constructor(readable, isByob) {
    /** @type {Readable | undefined} Undefined once the lock is released. */
    this.readable = readable;
    this.isByob = isByob;
    readable.reader = this;
    if (readable.state !== 'readable') this.onEnd();
  }

  onEnd() {
    const { state, storedError } = /** @type {Readable} */ (this.readable);
    if (state === 'closed') this.closed.resolve();
    else this.closed.toRejected(() => storedError);
  }

  /** @param {unknown} reason */
  cancel(reason) {
    return this.readable?.cancel(reason) ?? rejected(notAttached());
  }

  release() {
    const { readable } = this;
    if (readable === undefined) return;
    this.readable = undefined;
    this.closed = this.closed.toRejected(releasedError);
    readable.release();
  }
}

/** A read whose result goes to a script. */
class PromisedRead {
  resolvers = withResolvers();

  /** @param {unknown} value */
  onChunk(value) {
    this.resolvers.resolve({ value, done: false });
  }
  /** @param {unknown} [value] */
  onClose(value) {
    this.resolvers.resolve({ value, done: true });
  }
  /** @param {unknown} error */
  onError(error) {
    this.resolvers.reject(error);
  }
}

/** @param {Function} Class */
function rejectThis(Class) {
  return rejected(invalidThis(Class.name));
}

class ReadableStreamDefaultReader {
  #lock;

  /** @param {unknown} stream */
  constructor(stream) {
    this.#lock = new ReaderLock(unlocked(toReadable(stream, 'stream')), false);
  }

  read() {
    if (!(isObject(this) && #lock in this)) return rejectThis(ReadableStreamDefaultReader);
    const { readable } = this.#lock;
    if (readable === undefined) return rejected(notAttached());
    if (!readable.chunks.isEmpty) return resolved({ value: readable.takeChunk(), done: false });
    const request = new PromisedRead();
    readable.read(request);
    return request.resolvers.promise;
  }

  releaseLock() {
    this.#lock.release();
  }

  get closed() {
    return isObject(this) && #lock in this ? this.#lock.closed.promise : rejectThis(ReadableStreamDefaultReader);
  }

  /** @param {unknown} [reason] */
  cancel(reason = undefined) {
    return isObject(this) && #lock in this ? this.#lock.cancel(reason) : rejectThis(ReadableStreamDefaultReader);
  }
}
defineStreamInterface(ReadableStreamDefaultReader);

class ReadableStreamBYOBReader {
  #lock;

  /** @param {unknown} stream */
  constructor(stream) {
    const readable = unlocked(toReadable(stream, 'stream'));
    if (!readable.isBytes) throw invalidArgValue('stream', stream, 'must be a byte stream');
    this.#lock = new ReaderLock(readable, true);
  }

  /** @param {any} view @param {unknown} [options] */
  read(view, options = undefined) {
    if (!(isObject(this) && #lock in this)) return rejectThis(ReadableStreamBYOBReader);
    const request = new PromisedRead();
    try {
      const min = minimumOf(view, options);
      const readable = /** @type {ByteReadable | undefined} */ (this.#lock.readable);
      if (readable === undefined) throw notAttached();
      readable.ensureBuffers().readInto(view, min, request);
    } catch (error) {
      request.onError(error);
    }
    return request.resolvers.promise;
  }

  releaseLock() {
    this.#lock.release();
  }

  get closed() {
    return isObject(this) && #lock in this ? this.#lock.closed.promise : rejectThis(ReadableStreamBYOBReader);
  }

  /** @param {unknown} [reason] */
  cancel(reason = undefined) {
    return isObject(this) && #lock in this ? this.#lock.cancel(reason) : rejectThis(ReadableStreamBYOBReader);
  }
}
defineStreamInterface(ReadableStreamBYOBReader);

/**
 * Checks the arguments of a read into a view, and returns how many elements the read waits for.
 * @type {(view: ArrayBufferView, options: unknown) => number}
 */
function minimumOf(view, options) {
  require('internal/webstreams/byte_readable').validateView(view, 'view');
  const { min = 1 } = toDictionary(options, 'options');
  const minimum = toByteCount(min, 'options.min');
  if (view.byteLength === 0) throw invalidState('View or Viewed ArrayBuffer is zero-length or detached');
  if (minimum === 0) throw invalidArgValue('options.min', min, 'must be greater than 0');
  const length = view.byteLength / require('internal/webstreams/read_buffers').elementSizeOf(view);
  if (minimum > length) throw outOfRange('options.min', `<= ${length}`, min);
  return minimum;
}

module.exports = { ReadableStreamBYOBReader, ReadableStreamDefaultReader };
