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
  return async (...args) =>
    parse(
      await new SavedPromise((resolve, reject) => {
        binding.start(name, stringify(args), (error, json) => (error === null ? resolve(json) : reject(error)));
      }),
    );
}

module.exports = Object.fromEntries(
  binding
    .list()
    .map(([name, isAsync]) => [
      name,
      Object.defineProperty((isAsync ? asynchronous : synchronous)(name), 'name', { value: name }),
    ]),
);
