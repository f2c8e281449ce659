// The error that a failed test is reported with. Its `cause` is what the test threw.

const CODE = 'ERR_TEST_FAILURE';

/** The kinds of failure that count as cancelled, and not as failed. */
const CANCELLATIONS = ['cancelledByParent', 'testAborted', 'testTimeoutFailure'];

/** @type {WeakSet<object>} */
const failures = new WeakSet();

/**
 * @param {any} cause A message, or what was thrown.
 * @param {string} failureType
 */
function testFailure(cause, failureType) {
  const error = Object.assign(new Error(messageOf(cause)), { code: CODE, failureType, cause });
  // The frames would all be the runner's own.
  error.stack = `Error [${CODE}]: ${error.message}`;
  failures.add(error);
  return error;
}

/** @param {any} cause */
function messageOf(cause) {
  try {
    const message = cause?.message ?? cause;
    return typeof message === 'string' ? message : show(message);
  } catch {
    return 'a value that cannot be shown';
  }
}

/**
 * Like `inspect`, but survives a custom inspection that throws.
 * @type {(value: unknown, options?: object) => string}
 */
function show(value, options) {
  const { inspect } = require('internal/inspect/index');
  try {
    return inspect(value, options);
  } catch {
    return inspect(value, { ...options, customInspect: false });
  }
}

/** @param {any} thrown */
function asFailure(thrown) {
  return failures.has(thrown) ? thrown : testFailure(thrown, 'testCodeFailure');
}

/** @param {any} error */
function causeOf(error) {
  return error?.code === CODE && 'cause' in error ? error.cause : error;
}

/** @param {any} error */
function isCancellation(error) {
  return CANCELLATIONS.includes(error?.failureType);
}

/** @param {number} timeout */
function timedOut(timeout) {
  return testFailure(`test timed out after ${timeout}ms`, 'testTimeoutFailure');
}

/** @param {{ reason: any }} signal A signal that has aborted. */
function aborted({ reason }) {
  if (typeof reason === 'object' && reason !== null && Reflect.set(reason, 'failureType', 'testAborted')) return reason;
  return testFailure(reason || 'The test was aborted', 'testAborted');
}

module.exports = { aborted, asFailure, causeOf, isCancellation, show, testFailure, timedOut };
