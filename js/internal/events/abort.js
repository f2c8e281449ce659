// How Node's APIs react to an AbortSignal.

const { invalidArgType } = require('internal/errors/codes');
const { validateAbortSignal, validateFunction } = require('internal/errors/validators');
const { addListener, isEventTarget, newListener, removeListener } = require('web/event_target');

/** The error with which an aborted operation fails. */
class AbortError extends Error {
  code = 'ABORT_ERR';
  name = 'AbortError';

  /** @param {string} [message] @param {ErrorOptions} [options] */
  constructor(message = 'The operation was aborted', options = undefined) {
    super(message, options);
  }
}

/** @param {{ reason: unknown }} signal A signal that has aborted. */
function abortError(signal) {
  return new AbortError(undefined, { cause: signal.reason });
}

/**
 * Calls back once on abort, even if another listener stops the event.
 * @type {(signal: any, callback: (event?: object) => void) => Disposable}
 */
function addAbortListener(signal, callback) {
  if (signal === undefined) throw invalidArgType('signal', 'an instance of AbortSignal', signal);
  validateAbortSignal(signal, 'signal');
  validateFunction(callback, 'listener');
  if (signal.aborted) {
    require('internal/loop/ticks').queueMicrotask(() => callback());
    return { [Symbol.dispose]() {} };
  }
  if (!isEventTarget(signal)) {
    // Node accepts the signals of polyfills too.
    signal.addEventListener('abort', callback, { once: true });
    return { [Symbol.dispose]: () => signal.removeEventListener('abort', callback) };
  }
  const listener = newListener(callback, 'cleanup', true);
  addListener(signal, 'abort', listener);
  return { [Symbol.dispose]: () => removeListener(signal, 'abort', listener) };
}

module.exports = { AbortError, abortError, addAbortListener };
