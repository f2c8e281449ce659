// The state of a WritableStream and its controller.

const { invalidState } = require('internal/webstreams/idl');
const {
  attempt,
  rejected,
  resolved,
  whenSettled,
  whenSettledExactly,
  withResolvers,
} = require('internal/webstreams/promises');
const { Queue, measure } = require('internal/webstreams/queue');

/** @typedef {{ resolve(value: undefined): void, reject(error: unknown): void }} WriteRequest */

/**
 * What has locked a stream: a script's writer, or a pipe.
 * @typedef {object} Writer
 * @property {() => void} onBackpressure Called when `hasBackpressure` has changed, or ceased to matter.
 * @property {() => void} onErroring
 * @property {() => void} onEnd Called when the stream has closed or failed.
 */

/**
 * A sink's callbacks, each of which may be missing.
 * @typedef {{ write?: Function, close?: Function, abort?: Function, size?: Function }} Callbacks
 */

/** What a builtin's `write` returns if it will call `awaitWrite` itself. */
const DEFERRED = Symbol('DEFERRED');

/** @type {Callbacks} */
const NO_CALLBACKS = { write: undefined, close: undefined, abort: undefined, size: undefined };

class Writable {
  /** @type {'writable' | 'erroring' | 'errored' | 'closed'} */
  state = 'writable';
  /** @type {unknown} */
  storedError;
  /** @type {Writer | undefined} */
  writer;
  /** @type {object | undefined} What a script's `write` is given. */
  controller;
  /** @type {{ onEnd(): void } | undefined} Set if `node:stream` watches the stream. */
  ending;
  /** @type {InstanceType<typeof Queue<{ chunk: unknown, request: WriteRequest }>>} The first may be in the sink. */
  #writes = new Queue();
  /** @type {PromiseWithResolvers<void> | undefined} */
  #closeRequest;
  /** @type {{ resolvers: PromiseWithResolvers<void>, reason: unknown, wasErroring: boolean } | undefined} */
  #abortRequest;
  /** @type {'start' | 'write' | 'close' | undefined} The sink's callback that has not finished. */
  #inFlight = 'start';
  /** @type {any} Made when first needed. */
  #abortController;
  #sink;
  #callbacks;
  #highWaterMark;

  /** @param {unknown} sink The `this` of the callbacks. @param {Callbacks} callbacks @param {number} highWaterMark */
  constructor(sink, callbacks, highWaterMark) {
    this.#sink = sink;
    this.#callbacks = callbacks;
    this.#highWaterMark = highWaterMark;
    this.hasBackpressure = highWaterMark <= 0;
  }

  /** @param {unknown} result What the sink's `start` has returned. */
  start(result) {
    const onStarted = () => {
      this.#inFlight = undefined;
      this.#advance();
    };
    whenSettledExactly(result, onStarted, (error) => this.#onCallbackFailed(error));
  }

  /** Whether `close` has been called, and has not finished. */
  get isClosing() {
    return this.#closeRequest !== undefined;
  }

  get acceptsWrites() {
    return this.state === 'writable' && !this.isClosing;
  }

  get desiredSize() {
    if (this.state === 'writable') return this.#highWaterMark - this.#writes.totalSize;
    return this.state === 'closed' ? 0 : null;
  }

  get abortController() {
    this.#abortController ??= new (require('web/abort').AbortController)();
    return this.#abortController;
  }

  /** @param {unknown} chunk The strategy's function may do anything, so the caller checks its lock afterwards. */
  measure(chunk) {
    try {
      return measure(this.#callbacks.size, chunk);
    } catch (error) {
      this.error(error);
      return 1;
    }
  }

  /** @type {(chunk: unknown, size: number, request: WriteRequest) => void} */
  write(chunk, size, request) {
    if (!this.acceptsWrites) {
      const isClosed = this.state === 'closed' || (this.isClosing && this.state !== 'errored');
      return request.reject(isClosed ? invalidState('WritableStream is closed') : this.storedError);
    }
    this.#writes.push({ chunk, request }, size);
    this.#updateBackpressure();
    this.#advance();
  }

  /** @returns {Promise<void>} */
  close() {
    if (this.isClosing || this.state === 'closed' || this.state === 'errored') {
      return rejected(invalidState('WritableStream is closed'));
    }
    const request = withResolvers();
    this.#closeRequest = request;
    if (this.hasBackpressure && this.state === 'writable') this.writer?.onBackpressure();
    this.#advance();
    return request.promise;
  }

  /** @type {(reason: unknown) => Promise<void>} */
  abort(reason) {
    if (!this.#hasEnded) this.abortController.abort(reason);
    // The signal's listeners may have ended the stream.
    if (this.#hasEnded) return resolved();
    if (this.#abortRequest !== undefined) return this.#abortRequest.resolvers.promise;
    const resolvers = withResolvers();
    this.#abortRequest = { resolvers, reason, wasErroring: this.state === 'erroring' };
    if (this.state === 'writable') this.#startErroring(reason);
    return resolvers.promise;
  }

  /** @param {unknown} error */
  error(error) {
    if (this.state !== 'writable') return;
    this.#callbacks = NO_CALLBACKS;
    this.#startErroring(error);
  }

  /** @param {unknown} result What the sink's `write` has returned. */
  awaitWrite(result) {
    whenSettled(result, this.#onWritten, this.#onWriteFailed);
  }

  get #hasEnded() {
    return this.state === 'closed' || this.state === 'errored';
  }

  /** Gives the sink its next piece of work, if it has none. */
  #advance() {
    if (this.#inFlight !== undefined) return;
    if (this.state === 'erroring') {
      this.#finishErroring();
    } else if (!this.#writes.isEmpty) {
      this.#inFlight = 'write';
      const result = attempt(this.#callbacks.write, this.#sink, [this.#writes.peek().chunk, this.controller]);
      if (result !== DEFERRED) this.awaitWrite(result);
    } else if (this.isClosing && this.state === 'writable') {
      this.#inFlight = 'close';
      const result = attempt(this.#callbacks.close, this.#sink, []);
      this.#callbacks = NO_CALLBACKS;
      whenSettled(
        result,
        () => this.#onClosed(),
        (error) => this.#onCloseFailed(error),
      );
    }
  }

  #onWritten = () => {
    this.#inFlight = undefined;
    this.#writes.shift().request.resolve(undefined);
    if (this.acceptsWrites) this.#updateBackpressure();
    this.#advance();
  };

  /** @param {unknown} error */
  #onWriteFailed = (error) => {
    if (this.state === 'writable') this.#callbacks = NO_CALLBACKS;
    this.#writes.shift().request.reject(error);
    this.#onCallbackFailed(error);
  };

  #onClosed() {
    this.#inFlight = undefined;
    this.#closeRequest?.resolve();
    this.#closeRequest = undefined;
    this.storedError = undefined;
    this.#abortRequest?.resolvers.resolve();
    this.#abortRequest = undefined;
    this.state = 'closed';
    this.#announceEnd();
  }

  /** @param {unknown} error */
  #onCloseFailed(error) {
    this.#closeRequest?.reject(error);
    this.#closeRequest = undefined;
    this.#abortRequest?.resolvers.reject(error);
    this.#abortRequest = undefined;
    this.#onCallbackFailed(error);
  }

  /** @param {unknown} error */
  #onCallbackFailed(error) {
    this.#inFlight = undefined;
    if (this.state === 'writable') this.#startErroring(error);
    else this.#finishErroring();
  }

  #updateBackpressure() {
    const hasBackpressure = this.#highWaterMark - this.#writes.totalSize <= 0;
    if (hasBackpressure === this.hasBackpressure) return;
    this.hasBackpressure = hasBackpressure;
    this.writer?.onBackpressure();
  }

  /** @param {unknown} error The stream fails with this once the sink's callback in flight has finished. */
  #startErroring(error) {
    this.state = 'erroring';
    this.storedError = error;
    this.writer?.onErroring();
    this.#advance();
  }

  #finishErroring() {
    this.state = 'errored';
    this.#writes.drain(({ request }) => request.reject(this.storedError));
    const request = this.#abortRequest;
    this.#abortRequest = undefined;
    if (request === undefined || request.wasErroring) {
      request?.resolvers.reject(this.storedError);
      return this.#announceFailure();
    }
    const result = attempt(this.#callbacks.abort, this.#sink, [request.reason]);
    this.#callbacks = NO_CALLBACKS;
    const onAborted = () => {
      request.resolvers.resolve();
      this.#announceFailure();
    };
    whenSettled(result, onAborted, (error) => {
      request.resolvers.reject(error);
      this.#announceFailure();
    });
  }

  #announceFailure() {
    this.#closeRequest?.reject(this.storedError);
    this.#closeRequest = undefined;
    this.#announceEnd();
  }

  #announceEnd() {
    this.#sink = undefined;
    this.writer?.onEnd();
    this.ending?.onEnd();
  }
}

module.exports = { DEFERRED, Writable };
