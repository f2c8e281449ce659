// The state of a TransformStream: the sink of its writable side, and the source of its readable side.

const { getContext, setContext } = require('internal/loop/state');
const { highWaterMarkOf, invalidState } = require('internal/webstreams/idl');
const {
  attempt,
  ignore,
  isObject,
  queueStep,
  rejected,
  whenSettled,
  whenSettledExactly,
  withResolvers,
} = require('internal/webstreams/promises');
const { PULLED } = require('internal/webstreams/readable');
const { ValueReadable } = require('internal/webstreams/value_readable');
const { DEFERRED, Writable } = require('internal/webstreams/writable');

/** @typedef {import('internal/webstreams/idl').Strategy} Strategy */
/** @typedef {{ transform?: Function, flush?: Function, cancel?: Function }} Callbacks */

/** @type {Callbacks} */
const NO_CALLBACKS = { transform: undefined, flush: undefined, cancel: undefined };

class Transform {
  /** @type {object | undefined} What the transformer's callbacks are given. */
  controller;
  /** Whether the readable side has enough, so that a write must wait. */
  #hasBackpressure = true;
  /** @type {{ chunk: unknown, context: AsyncContext } | undefined} The write that waits. */
  #blockedWrite;
  /** @type {Promise<void> | undefined} The outcome of `flush` or `cancel`. Only one of them is called, once. */
  #finished;
  #transformer;
  #callbacks;

  /**
   * @param {unknown} transformer The `this` of the callbacks.
   * @param {Callbacks} callbacks
   * @param {Strategy} inputStrategy
   * @param {Strategy} outputStrategy
   */
  constructor(transformer, callbacks, inputStrategy, outputStrategy) {
    this.#transformer = transformer;
    this.#callbacks = callbacks;
    const outputMark = highWaterMarkOf(outputStrategy, 0);
    this.readable = new ValueReadable(this, this.#pull, this.#cancel, outputMark, outputStrategy.size);
    const sink = { write: this.#write, close: this.#close, abort: this.#abort, size: inputStrategy.size };
    this.writable = new Writable(this, sink, highWaterMarkOf(inputStrategy, 1));
  }

  /** @param {unknown} chunk */
  enqueue(chunk) {
    const { readable } = this;
    if (!readable.canEnqueue) throw invalidState('Unable to enqueue');
    try {
      readable.enqueue(chunk);
    } catch (error) {
      this.#failWritable(error);
      throw readable.storedError;
    }
    if (!readable.wantsChunk) this.#hasBackpressure = true;
  }

  /** @param {unknown} error */
  error(error) {
    this.readable.error(error);
    this.#failWritable(error);
  }

  terminate() {
    this.readable.close();
    this.#failWritable(invalidState('TransformStream has been terminated'));
  }

  /** @param {unknown} error */
  #failWritable(error) {
    this.#callbacks = NO_CALLBACKS;
    this.writable.error(error);
    this.#pull();
  }

  #pull() {
    this.#hasBackpressure = false;
    const blocked = this.#blockedWrite;
    this.#blockedWrite = undefined;
    if (blocked !== undefined) {
      queueStep(() => {
        setContext(blocked.context);
        const { writable } = this;
        writable.awaitWrite(writable.state === 'erroring' ? rejected(writable.storedError) : this.#run(blocked.chunk));
      });
    }
    return PULLED;
  }

  /** @param {unknown} chunk */
  #write(chunk) {
    if (!this.#hasBackpressure) return this.#run(chunk);
    this.#blockedWrite = { chunk, context: getContext() };
    return DEFERRED;
  }

  /** @type {(chunk: unknown) => Promise<void> | undefined} Transforms a chunk. */
  #run(chunk) {
    // The readable side has been cancelled, which fails the writable side once the transformer's `cancel` is over.
    if (this.#finished !== undefined) return whenSettled(this.#finished, () => rejected(this.writable.storedError));
    const { transform } = this.#callbacks;
    const result =
      transform === undefined
        ? attempt(this.enqueue, this, [chunk])
        : attempt(transform, this.#transformer, [chunk, this.controller]);
    if (!isObject(result)) return undefined;
    return whenSettled(result, ignore, (error) => {
      this.error(error);
      throw error;
    });
  }

  #close() {
    const { readable } = this;
    return this.#finish(this.#callbacks.flush, this.controller, readable, () => readable.close());
  }

  /** @param {unknown} reason */
  #abort(reason) {
    const { readable } = this;
    return this.#finish(this.#callbacks.cancel, reason, readable, () => readable.error(reason));
  }

  /** @param {unknown} reason */
  #cancel(reason) {
    return this.#finish(this.#callbacks.cancel, reason, this.writable, () => this.#failWritable(reason));
  }

  /**
   * One side has ended. Calls the transformer's last callback, and then ends the other side.
   * @param {Function | undefined} callback
   * @param {unknown} argument
   * @param {{ state: string, storedError: unknown }} otherSide
   * @param {() => void} endOtherSide
   */
  #finish(callback, argument, otherSide, endOtherSide) {
    if (this.#finished !== undefined) return this.#finished;
    const { promise, resolve, reject } = withResolvers();
    this.#finished = promise;
    const result = attempt(callback, this.#transformer, [argument]);
    this.#callbacks = NO_CALLBACKS;
    const onFulfilled = () => {
      if (otherSide.state === 'errored') return reject(otherSide.storedError);
      endOtherSide();
      resolve(undefined);
    };
    whenSettledExactly(result, onFulfilled, (error) => {
      if (otherSide === this.readable) this.readable.error(error);
      else this.#failWritable(error);
      reject(error);
    });
    return promise;
  }
}

module.exports = { Transform };
