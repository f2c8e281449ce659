// The members of `process` that act on the whole process, and that a worker therefore may not use.

const { coded } = require('internal/errors/codes');
const current = require('internal/worker/current');

/** @param {string} what An operation that would affect every isolate. */
function onlyInMain(what) {
  if (!current.isMainThread) {
    throw coded(TypeError, 'ERR_WORKER_UNSUPPORTED_OPERATION', `${what} is not supported in workers`);
  }
}

/**
 * Gives the main isolate its methods as they are. Any other isolate gets methods that throw, and that have the property
 * `disabled`, as in Node.
 * @template {Record<string, Function>} T
 * @param {T} methods
 * @returns {T}
 */
function mainOnly(methods) {
  if (current.isMainThread) return methods;
  const disabled = (/** @type {string} */ name) =>
    Object.assign(() => onlyInMain(`process.${name}()`), { disabled: true });
  return /** @type {any} */ (Object.fromEntries(Object.keys(methods).map((name) => [name, disabled(name)])));
}

/** For a worker whose environment says that the process has a channel to its parent process. */
function refuseChannel() {
  Object.assign(process, mainOnly({ send() {}, disconnect() {} }));
  for (const name of ['channel', 'connected']) {
    Object.defineProperty(process, name, { get: () => onlyInMain(`process.${name}`), configurable: true });
  }
}

module.exports = { mainOnly, onlyInMain, refuseChannel };
