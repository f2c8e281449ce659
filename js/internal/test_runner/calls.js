// Calls the functions of tests and hooks, and tells later which of them some running code came from.

const { testFailure } = require('internal/test_runner/failure');
const { validateNumber } = require('internal/errors/validators');
const { filenameOf } = require('internal/modules/records');
const { AsyncLocalStorage } = require('node/async_hooks');

const MAX_DELAY = 2 ** 31 - 1;

/** @typedef {{ node?: TestNode, hook?: TestHook, fail?: (error: Error) => void, isReporter?: boolean }} Origin */

const origins = new AsyncLocalStorage();

/** @returns {Origin | undefined} */
function currentOrigin() {
  return /** @type {Origin | undefined} */ (origins.getStore());
}

/** @type {<T>(origin: Origin | undefined, body: () => T) => T} */
function runAs(origin, body) {
  return origins.run(origin, body);
}

/**
 * Calls a test's or a hook's function. One that takes two arguments ends by calling the second.
 * @type {(origin: Origin, body: Function, context: object) => unknown}
 */
function callBody(origin, body, context) {
  if (body.length !== 2) return runAs(origin, () => Reflect.apply(body, context, [context]));
  const { promise, resolve, reject } = Promise.withResolvers();
  let calls = 0;
  /** @param {unknown} error */
  const done = (error) => {
    if (++calls === 2) throw testFailure('callback invoked multiple times', 'multipleCallbackInvocations');
    if (error) reject(error);
    else resolve(undefined);
  };
  // If `body` throws after it has passed an error to `done`, nobody waits for the promise.
  promise.catch(() => {});
  const result = runAs(origin, () => Reflect.apply(body, context, [context, done]));
  if (!(result instanceof Promise)) return promise;
  const refuse = () => {
    throw testFailure('passed a callback but also returned a Promise', 'callbackAndPromisePresent');
  };
  return result.then(refuse, refuse);
}

/**
 * Where the script called the function that calls this one.
 * @returns {TestLocation | undefined}
 */
function callerLocation() {
  const site = internalBinding('util').callSites(3)[2];
  if (!site?.scriptName) return undefined;
  /** @type {[string, number, number]} */
  const compiled = [site.scriptName, (site.lineNumber - 1) >>> 0, (site.columnNumber - 1) >>> 0];
  const [script, line, column] = internalBinding('source_maps').original(...compiled) ?? compiled;
  return { line: line + 1, column: column + 1, file: filenameOf(script) };
}

/** @type {(value: unknown, name: string) => void} */
function validateDelay(value, name) {
  validateNumber(value, name, 0, MAX_DELAY);
}

/**
 * Checks a `timeout` option.
 * @type {(value: any, fallback: number) => number}
 */
function readTimeout(value, fallback) {
  if (value != null && value !== Infinity) validateDelay(value, 'options.timeout');
  return value ?? fallback;
}

module.exports = { MAX_DELAY, callBody, callerLocation, currentOrigin, readTimeout, runAs, validateDelay };
