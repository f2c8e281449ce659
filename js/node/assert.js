// node:assert. Code that only a failure needs, above all `inspect`, is loaded by the first failure.

const { AssertionError } = require('internal/assert/error');
const { failure, falsy } = require('internal/assert/failure');
const { doesNotReject, doesNotThrow, rejects, throws } = require('internal/assert/throws');
const { invalidArgType, invalidArgValue } = require('internal/errors/codes');
const { isRegExp } = require('internal/language/types');
const { missingArguments } = require('internal/webidl/common');

/** @typedef {{ diff?: string, skipPrototype?: boolean }} Settings */
/** @typedef {(actual: any, expected: any, settings?: Settings) => boolean} Test */

/** @type {WeakMap<object, Settings>} The settings of each `Assert` instance. */
const settingsOf = new WeakMap();

/** @type {(mode: 'loose' | 'strict' | 'partial') => Test} */
const deeply = (mode) => (actual, expected, settings) =>
  require('internal/util/compare').isDeepEqual(
    actual,
    expected,
    mode === 'strict' && settings?.skipPrototype ? 'structural' : mode,
  );
/** @type {Test} */
// oxlint-disable-next-line eqeqeq
const loosely = (actual, expected) => actual == expected || Object.is(actual, expected);
/** @type {(test: Test) => Test} */
const not = (test) => (actual, expected, settings) => !test(actual, expected, settings);

/** @type {Record<string, any>} */
const methods = {
  ok,
  fail,
  ifError,
  throws,
  rejects,
  doesNotThrow,
  doesNotReject,
  equal: comparison('equal', loosely, '=='),
  notEqual: comparison('notEqual', not(loosely), '!='),
  strictEqual: comparison('strictEqual', Object.is),
  notStrictEqual: comparison('notStrictEqual', not(Object.is)),
  deepEqual: comparison('deepEqual', deeply('loose')),
  notDeepEqual: comparison('notDeepEqual', not(deeply('loose'))),
  deepStrictEqual: comparison('deepStrictEqual', deeply('strict')),
  notDeepStrictEqual: comparison('notDeepStrictEqual', not(deeply('strict'))),
  partialDeepStrictEqual: comparison('partialDeepStrictEqual', deeply('partial')),
  match: comparison('match', (text, pattern) => matches(text, pattern) === true),
  doesNotMatch: comparison('doesNotMatch', (text, pattern) => matches(text, pattern) === false),
};

const strictMethods = {
  equal: methods.strictEqual,
  notEqual: methods.notStrictEqual,
  deepEqual: methods.deepStrictEqual,
  notDeepEqual: methods.notDeepStrictEqual,
};

/** @type {(name: string, holds: Test, operator?: string) => Function} */
function comparison(name, holds, operator = name) {
  /** @type {(this: any, actual: unknown, expected: unknown, ...message: unknown[]) => void} */
  function compare(actual, expected, ...message) {
    if (arguments.length < 2) throw missingArguments('actual', 'expected');
    const settings = settingsOf.get(this);
    if (!holds(actual, expected, settings)) {
      throw failure(message, { actual, expected, operator, diff: settings?.diff, stackStartFn: compare });
    }
  }
  return Object.defineProperty(compare, 'name', { value: name });
}

/**
 * Whether the text matches. Undefined for anything but a string, which fails both `match` and `doesNotMatch`.
 * @type {(text: unknown, pattern: RegExp) => boolean | undefined}
 */
function matches(text, pattern) {
  if (!isRegExp(pattern)) throw invalidArgType('regexp', 'an instance of RegExp', pattern);
  return typeof text === 'string' ? pattern.exec(text) !== null : undefined;
}

/** @param {unknown[]} args A value, and a message. */
function ok(...args) {
  if (!args[0]) throw falsy(args, ok);
}

/** @param {unknown[]} args */
function assert(...args) {
  if (!args[0]) throw falsy(args, assert);
}

/** @param {unknown[]} args */
function strict(...args) {
  if (!args[0]) throw falsy(args, strict);
}

/** @param {unknown} [message] */
function fail(message) {
  throw failure([message], { operator: 'fail', stackStartFn: fail }, 'Failed');
}

/** @param {any} value */
function ifError(value) {
  if (value === null || value === undefined) return;
  const detail =
    typeof value.message === 'string'
      ? value.message || value.constructor?.name
      : require('internal/inspect/index').inspect(value);
  const message = `ifError got unwanted exception: ${detail ?? ''}`;
  const error = new AssertionError({
    message,
    actual: value,
    expected: null,
    operator: 'ifError',
    stackStartFn: ifError,
  });
  // Append the original error's frames, which say more than the place where `ifError` was called.
  const frames = typeof value.stack === 'string' ? value.stack.match(/\n {4}at .*/g) : null;
  error.stack += (frames ?? []).filter((/** @type {string} */ frame) => !error.stack?.includes(frame)).join('');
  throw error;
}

class Assert {
  AssertionError = AssertionError;

  /** @param {Settings & { strict?: boolean }} [options] */
  constructor({ diff = 'simple', strict: isStrict = true, skipPrototype = false } = {}) {
    if (diff !== 'simple' && diff !== 'full') {
      throw invalidArgValue('options.diff', diff, "must be one of: 'simple', 'full'");
    }
    settingsOf.set(this, { diff, skipPrototype });
    if (isStrict) Object.assign(this, strictMethods);
  }
}
Object.assign(Assert.prototype, methods);

module.exports = Object.assign(assert, methods, { Assert, AssertionError, strict });
Object.assign(strict, assert, strictMethods);
