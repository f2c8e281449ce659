// What an assertion throws, given the message that its caller passed.

const { AssertionError } = require('internal/assert/error');
const { coded, invalidArgType } = require('internal/errors/codes');
const { isNativeError } = require('internal/language/types');

/**
 * @param {any[]} given Nothing, an error, a function of both values, or a format and its arguments.
 * @param {Record<string, unknown>} details For `AssertionError`.
 * @param {string} [fallback] The message to use if the caller gave none, in place of a description of the values.
 * @returns {Error}
 */
function failure([message, ...extra], details, fallback) {
  if (extra.length > 0 && message != null && typeof message !== 'string') {
    throw coded(
      TypeError,
      'ERR_AMBIGUOUS_ARGUMENT',
      'The "message" argument is ambiguous. Only a string may be followed by more arguments.',
    );
  }
  if (isError(message)) return message;
  if (typeof message === 'function') {
    message = fromFunction(message, details);
  } else if (typeof message === 'string' && extra.length > 0) {
    message = require('internal/inspect/index').format(message, ...extra);
  } else if (typeof message !== 'string' && message != null) {
    throw invalidArgType('message', 'one of type string or function', message);
  }
  return Object.assign(new AssertionError({ ...details, message: message ?? fallback }), {
    generatedMessage: message == null,
  });
}

/**
 * What `ok` throws.
 * @type {(args: unknown[], stackStartFn: Function) => Error}
 */
function falsy(args, stackStartFn) {
  const [actual, ...message] = args;
  let fallback;
  if (args.length === 0) {
    fallback = 'No value argument passed to `assert.ok()`';
  } else if (message[0] == null) {
    // The script's frame is at depth 2, below this function and `stackStartFn`.
    const source = require('internal/assert/source').callAt(internalBinding('util').frameSource(2));
    fallback = source && `The expression evaluated to a falsy value:\n\n  ${source}\n`;
  }
  return failure(message, { actual, expected: true, operator: '==', stackStartFn }, fallback);
}

/**
 * Calls the caller's message function. Its exception is dropped, so as not to hide the failed assertion.
 * @type {(describe: Function, details: Record<string, unknown>) => string | undefined}
 */
function fromFunction(describe, { actual, expected }) {
  try {
    const message = describe(actual, expected);
    return typeof message === 'string' ? message : undefined;
  } catch {
    return undefined;
  }
}

/** @type {(value: unknown) => value is Error} */
function isError(value) {
  return value instanceof Error || isNativeError(value);
}

module.exports = { failure, falsy, isError };
