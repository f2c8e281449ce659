// A mocked function, which records its calls. Its `mock` property is the context that controls it.

const { validateFunction, validateInteger } = require('internal/errors/validators');

/**
 * @typedef {object} State
 * @property {Function} implementation
 * @property {Map<number, Function>} once Implementations for single calls, by the call's index.
 * @property {object[]} calls
 * @property {() => void} restore
 */

class MockFunctionContext {
  #state;

  /** @param {State} state */
  constructor(state) {
    this.#state = state;
  }

  get calls() {
    return [...this.#state.calls];
  }

  callCount() {
    return this.#state.calls.length;
  }

  /** @param {Function} implementation */
  mockImplementation(implementation) {
    validateFunction(implementation, 'implementation');
    this.#state.implementation = implementation;
  }

  /** @type {(implementation: Function, onCall?: number) => void} */
  mockImplementationOnce(implementation, onCall) {
    validateFunction(implementation, 'implementation');
    const index = onCall ?? this.callCount();
    validateInteger(index, 'onCall', this.callCount());
    this.#state.once.set(index, implementation);
  }

  resetCalls() {
    this.#state.calls = [];
  }

  restore() {
    this.#state.restore();
  }
}

/**
 * @param {Function} original
 * @param {Function} implementation
 * @param {number} [times] After this many calls the mock restores itself.
 * @param {() => void} [putBack] Puts the original back in its object, if the mock is a method.
 */
function mockFunction(original, implementation, times = Infinity, putBack = undefined) {
  if (times !== Infinity) validateInteger(times, 'options.times', 1);
  /** @type {State} */
  const state = {
    implementation,
    once: new Map(),
    calls: [],
    restore: putBack ?? (() => void (state.implementation = original)),
  };
  const context = new MockFunctionContext(state);

  /** @type {(args: unknown[], receiver: unknown, newTarget?: Function) => any} */
  function call(args, receiver, newTarget) {
    const index = state.calls.length;
    const chosen = state.once.get(index) ?? state.implementation;
    state.once.delete(index);
    if (index + 1 === times) state.restore();
    const target = newTarget && original;
    const stack = new Error();
    const record = {
      __proto__: null,
      arguments: args,
      error: undefined,
      result: undefined,
      stack,
      target,
      this: receiver,
    };
    try {
      record.result = newTarget ? Reflect.construct(chosen, args, newTarget) : Reflect.apply(chosen, receiver, args);
      if (newTarget) record.this = record.result;
      return record.result;
    } catch (error) {
      record.error = error;
      throw error;
    } finally {
      state.calls.push(record);
    }
  }

  const proxy = withContext(original, context, {
    apply: (_, receiver, args) => call(args, receiver),
    construct: (_, args, newTarget) => call(args, undefined, newTarget),
  });
  return { proxy, context };
}

/**
 * A proxy of `target` whose `mock` property is `context`.
 * @type {<T extends object>(target: T, context: object, traps?: ProxyHandler<T>) => T}
 */
function withContext(target, context, traps) {
  return new Proxy(target, {
    ...traps,
    get: (_, key, receiver) => (key === 'mock' ? context : Reflect.get(target, key, receiver)),
  });
}

module.exports = { mockFunction, withContext };
