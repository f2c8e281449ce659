// How streams call a script's callbacks and wait for them, with as few promises as possible.

const { SavedPromise, apply, promiseThen } = require('internal/language/intrinsics');

/** @type {(value?: unknown) => Promise<any>} */
const resolved = SavedPromise.resolve.bind(SavedPromise);
/** @type {(reason: unknown) => Promise<any>} */
const rejected = SavedPromise.reject.bind(SavedPromise);
/** @type {() => PromiseWithResolvers<any>} */
const withResolvers = SavedPromise.withResolvers.bind(SavedPromise);

const FULFILLED = resolved();

const ignore = () => {};

/** @type {(value: unknown) => value is object} */
function isObject(value) {
  return typeof value === 'object' ? value !== null : typeof value === 'function';
}

/** @param {() => void} step Runs in a microtask, and must not throw. */
function queueStep(step) {
  promiseThen(FULFILLED, step);
}

/**
 * Calls a callback that may be missing. If the callback throws, the result is a rejected promise.
 * @type {(callback: Function | undefined, receiver: unknown, args: unknown[]) => unknown}
 */
function attempt(callback, receiver, args) {
  if (callback === undefined) return undefined;
  try {
    return apply(callback, receiver, args);
  } catch (error) {
    return rejected(error);
  }
}

/**
 * Calls one of the two functions, in a later microtask, when a callback's `result` has settled.
 * @type {(result: unknown, onFulfilled: (value: any) => unknown, onRejected?: (error: any) => unknown) => Promise<any>}
 */
function whenSettled(result, onFulfilled, onRejected) {
  return promiseThen(result === undefined ? FULFILLED : resolved(result), onFulfilled, onRejected);
}

/**
 * Like `whenSettled`, but a promise takes the two further microtasks that Web IDL gives it. This is for the callbacks
 * that start and end a stream, where the number of microtasks decides which of two outcomes a script sees.
 * @type {(result: unknown, onFulfilled: () => void, onRejected: (error: unknown) => void) => void}
 */
function whenSettledExactly(result, onFulfilled, onRejected) {
  whenSettled(isObject(result) ? new SavedPromise((resolve) => resolve(result)) : undefined, onFulfilled, onRejected);
}

/** A promise such as a reader's `closed`, which is made only if a script asks for it. It never counts as unhandled. */
class LazyPromise {
  isPending = true;
  /** @type {PromiseWithResolvers<void> | undefined} */
  #resolvers;
  /** @type {(() => unknown) | undefined} */
  #getReason;

  get promise() {
    if (this.#resolvers === undefined) {
      this.#resolvers = withResolvers();
      promiseThen(this.#resolvers.promise, undefined, ignore);
      if (!this.isPending) this.#settle();
    }
    return this.#resolvers.promise;
  }

  resolve() {
    if (this.isPending) this.#settle();
  }

  /**
   * Rejects this promise, or a new one if this has settled, and returns the rejected one.
   * @param {() => unknown} getReason An error is slow to make, so this is called only if a script sees the promise.
   */
  toRejected(getReason) {
    const target = this.isPending ? this : new LazyPromise();
    target.#getReason = getReason;
    target.#settle();
    return target;
  }

  #settle() {
    this.isPending = false;
    if (this.#getReason === undefined) this.#resolvers?.resolve();
    else this.#resolvers?.reject(this.#getReason());
  }
}

module.exports = {
  LazyPromise,
  attempt,
  ignore,
  isObject,
  queueStep,
  rejected,
  resolved,
  whenSettled,
  whenSettledExactly,
  withResolvers,
};
