// The `isoproc/host` module: the functions that a Rust embedder has given this program, if any.

const { SavedPromise } = require('internal/language/intrinsics');

const binding = internalBinding('host');
const { parse, stringify } = JSON;

/** @type {(name: string) => (...args: unknown[]) => unknown} */
function synchronous(name) {
  return (...args) => parse(binding.call(name, stringify(args)));
}

/** @type {(name: string) => (...args: unknown[]) => Promise<unknown>} */
function asynchronous(name) {
  return async (...args) => {
    const result = await new SavedPromise((resolve, reject) => {
      binding.start(name, stringify(args), (error, json) => (error === null ? resolve(json) : reject(error)));
    });
    return parse(result);
  };
}

module.exports = Object.fromEntries(
  binding.list().map(([name, isAsync]) => {
    const fn = isAsync ? asynchronous(name) : synchronous(name);
    return [name, Object.defineProperty(fn, 'name', { value: name })];
  }),
);
