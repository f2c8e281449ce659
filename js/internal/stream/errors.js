// Stands in for readable-stream's `ours/errors`, so that its errors look like those of every other builtin.

const { coded, invalidArgType, invalidArgValue, outOfRange } = require('internal/errors/codes');
const { missingArguments } = require('internal/webidl/common');

/** @type {Record<string, (...details: any[]) => Error>} */
const makers = {
  ERR_INVALID_ARG_TYPE: (name, expected, actual) => invalidArgType(name, describeTypes([expected].flat()), actual),
  ERR_INVALID_ARG_VALUE: invalidArgValue,
  ERR_MISSING_ARGS: missingArguments,
  ERR_OUT_OF_RANGE: outOfRange,
};

/** @type {[code: string, Class: ErrorConstructor, message: (...details: any[]) => string][]} */
const ownErrors = [
  [
    'ERR_INVALID_RETURN_VALUE',
    TypeError,
    (expected, name, value) => {
      const got = value == null ? value : `type ${typeof value}`;
      return `Expected ${expected} to be returned from the "${name}" function but got ${got}.`;
    },
  ],
  ['ERR_METHOD_NOT_IMPLEMENTED', Error, (method) => `The ${method} method is not implemented`],
  ['ERR_MULTIPLE_CALLBACK', Error, () => 'Callback called multiple times'],
  ['ERR_STREAM_ALREADY_FINISHED', Error, (method) => `Cannot call ${method} after a stream was finished`],
  ['ERR_STREAM_CANNOT_PIPE', Error, () => 'Cannot pipe, not readable'],
  ['ERR_STREAM_DESTROYED', Error, (method) => `Cannot call ${method} after a stream was destroyed`],
  ['ERR_STREAM_NULL_VALUES', TypeError, () => 'May not write null values to stream'],
  ['ERR_STREAM_PREMATURE_CLOSE', Error, () => 'Premature close'],
  ['ERR_STREAM_PUSH_AFTER_EOF', Error, () => 'stream.push() after EOF'],
  ['ERR_STREAM_UNABLE_TO_PIPE', Error, () => 'Cannot pipe to a closed or destroyed stream'],
  ['ERR_STREAM_UNSHIFT_AFTER_END_EVENT', Error, () => 'stream.unshift() after end event'],
  ['ERR_STREAM_WRITE_AFTER_END', Error, () => 'write after end'],
  [
    'ERR_UNKNOWN_ENCODING',
    TypeError,
    (name) => `Unknown encoding: ${typeof name === 'string' ? name : require('internal/inspect/index').inspect(name)}`,
  ],
];
for (const [code, Class, message] of ownErrors) makers[code] = (...details) => coded(Class, code, message(...details));

/**
 * The error constructors, by code. readable-stream calls them with `new`, so they cannot be arrow functions.
 * @type {Record<string, any>}
 */
const codes = {};
for (const [code, make] of Object.entries(makers)) {
  codes[code] = function (/** @type {unknown[]} */ ...details) {
    return make(...details);
  };
}

/** @param {string[]} types */
function describeTypes(types) {
  if (types[0] === 'Function') return 'of type function';
  const classes = types.filter((type) => type !== 'string');
  const list = classes.length > 2 ? `${classes.slice(0, -1).join(', ')}, or ${classes.at(-1)}` : classes.join(' or ');
  return `${types[0] === 'string' ? 'of type string or ' : ''}an instance of ${list}`;
}

/**
 * Combines two errors, for when cleaning up after one failure causes another.
 * @type {(earlier: any, later: any) => unknown}
 */
function aggregateTwoErrors(earlier, later) {
  if (!earlier || !later || earlier === later) return earlier || later;
  if (!Array.isArray(later.errors)) {
    return Object.assign(new AggregateError([later, earlier], later.message), { code: later.code });
  }
  later.errors.push(earlier);
  return later;
}

/** @type {any} A stand-in for `AbortError`, so that internal/events/abort is loaded only once something is aborted. */
const AbortError = function (/** @type {unknown[]} */ ...details) {
  return Reflect.construct(require('internal/events/abort').AbortError, details);
};

module.exports = { AbortError, aggregateTwoErrors, codes };
