// `assert.throws`, `assert.rejects` and their opposites.

const { failure, isError } = require('internal/assert/failure');
const { coded, invalidArgType, invalidArgValue } = require('internal/errors/codes');
const { isRegExp } = require('internal/language/types');
const { validateFunction } = require('internal/errors/validators');

/**
 * What a function threw, if it threw. The error is wrapped because `undefined` can be thrown too.
 * @typedef {{ error: any } | undefined} Outcome
 */

/** @type {(fn: Function, ...expectation: unknown[]) => void} */
function throws(fn, ...expectation) {
  expectError(throws, 'exception', attempt(fn), expectation);
}

/** @type {(source: unknown, ...expectation: unknown[]) => Promise<void>} */
async function rejects(source, ...expectation) {
  expectError(rejects, 'rejection', await settle(source), expectation);
}

/** @type {(fn: Function, ...expectation: unknown[]) => void} */
function doesNotThrow(fn, ...expectation) {
  expectNoError(doesNotThrow, 'exception', attempt(fn), expectation);
}

/** @type {(source: unknown, ...expectation: unknown[]) => Promise<void>} */
async function doesNotReject(source, ...expectation) {
  expectNoError(doesNotReject, 'rejection', await settle(source), expectation);
}

/** @type {(fn: Function) => Outcome} */
function attempt(fn) {
  validateFunction(fn, 'fn');
  try {
    return void fn();
  } catch (error) {
    return { error };
  }
}

/** @type {(source: any) => Promise<Outcome>} */
async function settle(source) {
  const promise = typeof source === 'function' ? source() : source;
  if (typeof promise !== 'object' || typeof promise?.then !== 'function' || typeof promise.catch !== 'function') {
    if (typeof source !== 'function') {
      throw invalidArgType('promiseFn', 'of type function or an instance of Promise', source);
    }
    const got = describeReturnValue(promise);
    throw coded(
      TypeError,
      'ERR_INVALID_RETURN_VALUE',
      `Expected instance of Promise to be returned from the "promiseFn" function but got ${got}.`,
    );
  }
  try {
    return void (await promise);
  } catch (error) {
    return { error };
  }
}

/** @type {(value: any) => string} */
function describeReturnValue(value) {
  if (value == null) return `${value}`;
  return typeof value === 'object' ? `an instance of ${value.constructor?.name}` : `type ${typeof value}`;
}

/** @type {(assertion: Function, noun: string, outcome: Outcome, expectation: any[]) => void} */
function expectError(assertion, noun, outcome, expectation) {
  let [expected, message] = expectation;
  if (typeof expected === 'string' && expectation.length === 1) {
    refuseAmbiguity(outcome?.error, expected);
    message = expected;
    expected = undefined;
  }
  if (expected != null && Object(expected) !== expected) {
    throw invalidArgType('error', 'of type function or an instance of Error, RegExp, or Object', expected);
  }
  const details = { actual: outcome?.error, expected, operator: assertion.name, stackStartFn: assertion };
  if (outcome === undefined) {
    const name = expected?.name ? ` (${expected.name})` : '';
    const ending = message ? `: ${message}` : '.';
    throw failure([`Missing expected ${noun}${name}${ending}`], details);
  }
  const mismatch = expected == null ? undefined : findMismatch(outcome.error, expected);
  if (mismatch !== undefined) throw failure([message], details, mismatch);
}

/**
 * A string argument is the assertion's own message. Throws if the string equals the error's message, since the caller
 * then probably meant to match the error.
 * @type {(error: any, message: string) => void}
 */
function refuseAmbiguity(error, message) {
  if (error !== message && error?.message !== message) return;
  const subject = error === message ? 'error' : 'error message';
  throw coded(
    TypeError,
    'ERR_AMBIGUOUS_ARGUMENT',
    `The "error/message" argument is ambiguous. The ${subject} "${message}" is identical to the message.`,
  );
}

/** @type {(assertion: Function, noun: string, outcome: Outcome, expectation: any[]) => void} */
function expectNoError(assertion, noun, outcome, [expected, message]) {
  if (outcome === undefined) return;
  if (typeof expected === 'string') {
    message = expected;
    expected = undefined;
  }
  if (expected && typeof expected !== 'function' && !isRegExp(expected)) {
    throw invalidArgType('expected', 'of type function or an instance of RegExp', expected);
  }
  const { error } = outcome;
  if (expected && findMismatch(error, expected) !== undefined) throw error;
  const text = `Got unwanted ${noun}${message ? `: ${message}` : '.'}\nActual message: "${error?.message}"`;
  throw failure([text], { actual: error, expected, operator: assertion.name, stackStartFn: assertion });
}

/**
 * Describes how `error` differs from `expected`. Undefined if they match.
 * @type {(error: any, expected: any) => string | undefined}
 */
function findMismatch(error, expected) {
  if (isRegExp(expected)) {
    return expected.exec(String(error))
      ? undefined
      : `The input did not match the regular expression ${show(expected)}. Input:\n\n${show(String(error))}\n`;
  }
  if (typeof expected !== 'function') return compareProperties(error, expected);
  if (expected.prototype !== undefined && error instanceof expected) return undefined;
  if (expected === Error || Object.prototype.isPrototypeOf.call(Error, expected)) {
    return describeWrongClass(error, expected.name);
  }
  const verdict = expected.call({}, error);
  if (verdict === true) return undefined;
  const caught = isError(error) ? `\n\nCaught error:\n\n${error}` : '';
  const name = expected.name && `"${expected.name}" `;
  return `The ${name}validation function is expected to return "true". Received ${show(verdict)}${caught}`;
}

/** @type {(error: unknown, wanted: string) => string} */
function describeWrongClass(error, wanted) {
  const start = `The error is expected to be an instance of "${wanted}". Received`;
  if (!isError(error)) return `${start} "${show(error, { depth: -1 })}"`;
  const name = error.constructor?.name || error.name;
  const received = name === wanted ? 'an error with identical name but a different prototype.' : `"${name}"`;
  return `${start} ${received}${error.message && `\n\nError message:\n\n${error.message}`}`;
}

/** What a failure shows of each side: only the properties that were compared. */
class Comparison {}

/** @type {(error: any, expected: any) => string | undefined} */
function compareProperties(error, expected) {
  if (typeof error !== 'object' || error === null) return describeDifference(error, expected);
  const keys = [...Object.keys(expected), ...(isError(expected) ? ['name', 'message'] : [])];
  if (keys.length === 0) throw invalidArgValue('error', expected, 'may not be an empty object');

  const { isDeepStrictEqual } = require('internal/util/compare');
  const found = /** @type {any} */ (new Comparison());
  const wanted = /** @type {any} */ (new Comparison());
  let isMatch = true;
  for (const key of keys) {
    const fitsPattern =
      typeof error[key] === 'string' && isRegExp(expected[key]) && expected[key].exec(error[key]) !== null;
    if (key in error) found[key] = error[key];
    wanted[key] = fitsPattern ? error[key] : expected[key];
    isMatch &&= key in error && isDeepStrictEqual(found[key], wanted[key]);
  }
  return isMatch ? undefined : describeDifference(found, wanted);
}

/** @type {(actual: unknown, expected: unknown) => string} */
function describeDifference(actual, expected) {
  return require('internal/assert/describe').describe(undefined, actual, expected, 'deepStrictEqual', false);
}

/** @type {(value: unknown, options?: object) => string} */
function show(value, options) {
  return require('internal/inspect/index').inspect(value, options);
}

module.exports = { doesNotReject, doesNotThrow, rejects, throws };
