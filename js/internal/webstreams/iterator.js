// The async iterator of a ReadableStream.

const { invalidThis } = require('internal/webidl/common');
const { isObject, queueStep, rejected, whenSettled, withResolvers } = require('internal/webstreams/promises');
const { Queue } = require('internal/webstreams/queue');

/** @typedef {import('internal/webstreams/readable_stream').Readable} Readable */
/** @typedef {{ resolvers: PromiseWithResolvers<unknown>, isReturn: boolean, value: unknown }} Call */

const NAME = 'ReadableStream AsyncIterator';

/** The state of an iterator, which is also its stream's reader and read request. It serves one call at a time. */
class Iteration {
  /** @type {InstanceType<typeof Queue<Call>>} The first call is in progress. */
  #calls = new Queue();
  /** @type {Readable | undefined} Undefined once the iteration is over. */
  #readable;
  #preventCancel;

  /** @param {Readable} readable @param {boolean} preventCancel */
  constructor(readable, preventCancel) {
    this.#readable = readable;
    this.#preventCancel = preventCancel;
    readable.reader = /** @type {object} */ (this);
  }

  /** @type {(isReturn: boolean, value: unknown) => Promise<unknown>} */
  call(isReturn, value) {
    const isIdle = this.#calls.isEmpty;
    const resolvers = withResolvers();
    this.#calls.push({ resolvers, isReturn, value });
    if (isIdle) this.#serve();
    return resolvers.promise;
  }

  #serve() {
    const readable = this.#readable;
    const { isReturn, value } = this.#calls.peek();
    if (readable !== undefined && !isReturn) return readable.read(this);
    const cancelled = this.#preventCancel ? undefined : readable?.cancel(value);
    this.#release();
    whenSettled(
      cancelled,
      () => this.#finishCall().resolve({ value, done: true }),
      (error) => this.#finishCall().reject(error),
    );
  }

  /** @param {unknown} value */
  onChunk(value) {
    // Web IDL takes this microtask too, and the source's next pull comes first because of it.
    queueStep(() => this.#finishCall().resolve({ value, done: false }));
  }

  onClose() {
    this.#release();
    this.#finishCall().resolve({ value: undefined, done: true });
  }

  /** @param {unknown} error */
  onError(error) {
    this.#release();
    this.#finishCall().reject(error);
  }

  #finishCall() {
    const { resolvers } = this.#calls.shift();
    if (!this.#calls.isEmpty) queueStep(() => this.#serve());
    return resolvers;
  }

  #release() {
    this.#readable?.release();
    this.#readable = undefined;
  }
}

class StreamIterator {
  #iteration;

  /** @param {Readable} readable @param {boolean} preventCancel */
  constructor(readable, preventCancel) {
    this.#iteration = new Iteration(readable, preventCancel);
  }

  next() {
    return isObject(this) && #iteration in this ? this.#iteration.call(false, undefined) : rejected(invalidThis(NAME));
  }

  /** @param {unknown} value */
  return(value) {
    return isObject(this) && #iteration in this ? this.#iteration.call(true, value) : rejected(invalidThis(NAME));
  }
}

// Web IDL gives an iterator's prototype no constructor, and has it inherit from the language's async iterators.
const { prototype } = StreamIterator;
Reflect.deleteProperty(prototype, 'constructor');
Object.setPrototypeOf(prototype, Object.getPrototypeOf(Object.getPrototypeOf(async function* () {}.prototype)));
Object.defineProperties(prototype, {
  next: { enumerable: true },
  return: { enumerable: true },
  [Symbol.toStringTag]: { value: NAME, configurable: true },
});

module.exports = { StreamIterator };
