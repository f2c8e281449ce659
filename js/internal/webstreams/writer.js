// WritableStreamDefaultWriter.

const { invalidThis } = require('internal/webidl/common');
const { defineStreamInterface, invalidState } = require('internal/webstreams/idl');
const { LazyPromise, isObject, rejected, withResolvers } = require('internal/webstreams/promises');
const { toWritable, unlocked } = require('internal/webstreams/writable_stream');

/** @typedef {import('internal/webstreams/writable_stream').WritableState} Writable */

const notAttached = () => invalidState('Writer is not bound to a WritableStream');

/** The state of a writer. */
class WriterLock {
  ready = new LazyPromise();
  closed = new LazyPromise();
  isReleased = false;

  /** @param {Writable} writable */
  constructor(writable) {
    this.writable = writable;
    writable.writer = this;
    const { state } = writable;
    if (state === 'erroring' || state === 'errored') this.onErroring();
    else if (!writable.acceptsWrites || !writable.hasBackpressure) this.ready.resolve();
    if (state === 'closed' || state === 'errored') this.onEnd();
  }

  onBackpressure() {
    if (this.writable.hasBackpressure && !this.writable.isClosing) this.ready = new LazyPromise();
    else this.ready.resolve();
  }

  onErroring() {
    const { storedError } = this.writable;
    this.ready = this.ready.toRejected(() => storedError);
  }

  onEnd() {
    const { state, storedError } = this.writable;
    if (state === 'closed') this.closed.resolve();
    else this.closed.toRejected(() => storedError);
  }

  release() {
    if (this.isReleased) return;
    this.isReleased = true;
    this.writable.writer = undefined;
    /** @type {Error | undefined} */
    let error;
    const getError = () => (error ??= invalidState('Writer has been released'));
    this.ready = this.ready.toRejected(getError);
    this.closed = this.closed.toRejected(getError);
  }
}

class WritableStreamDefaultWriter {
  #lock;

  /** @param {unknown} stream */
  constructor(stream) {
    this.#lock = new WriterLock(unlocked(toWritable(stream, 'stream')));
  }

  /** @type {(self: unknown) => self is WritableStreamDefaultWriter} */
  static #is = (self) => isObject(self) && #lock in self;

  /** @type {(self: unknown) => Promise<void> | undefined} A rejection, unless `self` is a writer that has its lock. */
  static #refuse(self) {
    if (!Writer.#is(self)) return rejectThis();
    return self.#lock.isReleased ? rejected(notAttached()) : undefined;
  }

  get closed() {
    return Writer.#is(this) ? this.#lock.closed.promise : rejectThis();
  }

  get desiredSize() {
    if (this.#lock.isReleased) throw notAttached();
    return this.#lock.writable.desiredSize;
  }

  get ready() {
    return Writer.#is(this) ? this.#lock.ready.promise : rejectThis();
  }

  /** @param {unknown} [reason] */
  abort(reason = undefined) {
    return Writer.#refuse(this) ?? this.#lock.writable.abort(reason);
  }

  close() {
    return Writer.#refuse(this) ?? this.#lock.writable.close();
  }

  releaseLock() {
    this.#lock.release();
  }

  /** @param {unknown} [chunk] */
  write(chunk = undefined) {
    return Writer.#refuse(this) ?? write(this.#lock, chunk);
  }
}
const Writer = WritableStreamDefaultWriter;
defineStreamInterface(Writer);

/** @type {(lock: WriterLock, chunk: unknown) => Promise<void>} */
function write(lock, chunk) {
  const size = lock.writable.measure(chunk);
  if (lock.isReleased) return rejected(notAttached());
  const request = withResolvers();
  lock.writable.write(chunk, size, request);
  return request.promise;
}

function rejectThis() {
  return rejected(invalidThis(Writer.name));
}

module.exports = { WritableStreamDefaultWriter };
