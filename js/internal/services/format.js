// The form in which a value passes between tenants.
//
// It is JSON and a run of bytes, and not V8's format, whose reader is not made for hostile input: a few bytes of it can
// ask for an array of hundreds of megabytes. V8's writer would also send each error's stack.
//
// Strings, finite numbers, booleans, null and plain objects stand for themselves. Any other value is an array whose
// last item is a `Tag`. Objects are numbered in the order in which they are first met, for `Tag.reference`.

const { coded } = require('internal/errors/codes');

const Tag = Object.freeze({
  array: 0,
  undefined: 1,
  hole: 2,
  reference: 3,
  number: 4,
  bigint: 5,
  boxed: 6,
  arrayWithProperties: 7,
  date: 8,
  regExp: 9,
  map: 10,
  set: 11,
  buffer: 12,
  view: 13,
  error: 14,
  domException: 15,
  blob: 16,
  headers: 17,
  request: 18,
  response: 19,
  stream: 20,
});

/** The most that the arguments of a call, or its result, may take. It is the limit of Workers. */
const MAX_BYTES = 32 << 20;

/** The classes that an error can keep. `Error` is last, since the others extend it. */
const ERROR_CLASSES = [AggregateError, EvalError, RangeError, ReferenceError, SyntaxError, TypeError, URIError, Error];

/** @param {string} [limit] */
function tooLarge(limit = `the limit of ${MAX_BYTES >> 20} MiB`) {
  return coded(RangeError, 'ERR_SERVICE_VALUE_TOO_LARGE', `The arguments or the result of a call are over ${limit}`);
}

function malformed() {
  return coded(TypeError, 'ERR_SERVICE_FAILED', "A call's value is malformed");
}

/** @type {(object: object, key: string, value: unknown, enumerable?: boolean) => void} Runs no setter. */
function define(object, key, value, enumerable = true) {
  Object.defineProperty(object, key, { value, enumerable, writable: true, configurable: true });
}

module.exports = { ERROR_CLASSES, MAX_BYTES, Tag, define, malformed, tooLarge };
