// Stands in for readable-stream's `ours/util`, which reads globals that scripts may replace.

const { getContext, runInContext } = require('internal/loop/state');

/**
 * Binds `callback` to the current async context. As in Node, nothing is bound if there is no context.
 * @type {(callback: Function) => Function}
 */
function bindToContext(callback) {
  const context = getContext();
  if (context === undefined) return callback;
  return /** @type {(this: unknown, ...args: unknown[]) => unknown} */ (
    function (...args) {
      return runInContext(context, () => Reflect.apply(callback, this, args));
    }
  );
}

/** @type {(callback: Function) => (this: unknown, ...args: unknown[]) => void} */
function once(callback) {
  let called = false;
  return function (...args) {
    if (called) return;
    called = true;
    Reflect.apply(callback, this, args);
  };
}

module.exports = {
  /** @param {any[]} signals */
  AbortSignalAny: (signals) => require('web/abort').AbortSignal.any(signals),
  /** @type {(signal: object, listener: () => void) => Disposable} */
  addAbortListener: (signal, listener) => require('internal/events/abort').addAbortListener(signal, listener),
  bindToContext,
  createDeferredPromise: () => Promise.withResolvers(),
  /** readable-stream's trace calls are on its hottest paths, and V8 compiles an empty function away. */
  debuglog: () => () => {},
  /** Only `asIndexedPairs` is deprecated, and node/stream leaves it out. */
  deprecate: () => undefined,
  /** @type {(value: unknown, options: object) => string} */
  inspect: (value, options) => require('internal/inspect/index').inspect(value, options),
  kEmptyObject: Object.freeze({ __proto__: null }),
  once,
};
