// Errors with Node's codes and wording. In the snapshot.

/**
 * Makes an error with a `code`, as Node does.
 * @template {Error} E
 * @param {new (message: string) => E} Class
 * @param {string} code
 * @param {string} message
 * @returns {E & { code: string }}
 */
function coded(Class, code, message) {
  const error = new Class(message);
  // The first line of the stack shows the code, and the first frame is the caller's.
  Object.defineProperty(error, 'name', { value: `${error.name} [${code}]`, configurable: true });
  Error.captureStackTrace(error, coded);
  try {
    void error.stack;
  } catch {
    // A script's `Error.prepareStackTrace` has thrown. It will throw again for whoever reads the stack.
  }
  Reflect.deleteProperty(error, 'name');
  return Object.defineProperty(Object.assign(error, { code }), 'toString', {
    value: toString,
    writable: true,
    configurable: true,
  });
}

/** @this {Error & { code: string }} */
function toString() {
  return `${this.name} [${this.code}]: ${this.message}`;
}

/**
 * @param {string} name
 * @param {string} expected Completes "must be", as in 'of type string'.
 * @param {unknown} actual
 */
function invalidArgType(name, expected, actual) {
  const message = `The "${name}" ${roleOf(name)} must be ${expected}. Received ${describeType(actual)}`;
  return coded(TypeError, 'ERR_INVALID_ARG_TYPE', message);
}

/**
 * @param {string} name
 * @param {unknown} value
 * @param {string} [reason]
 * @param {new (message: string) => Error} [Class]
 */
function invalidArgValue(name, value, reason = 'is invalid', Class = TypeError) {
  return coded(Class, 'ERR_INVALID_ARG_VALUE', `The ${roleOf(name)} '${name}' ${reason}. Received ${show(value, 128)}`);
}

/**
 * @param {string} name
 * @param {string} range Completes "It must be".
 * @param {unknown} actual
 */
function outOfRange(name, range, actual) {
  const isLong = (typeof actual === 'bigint' || Number.isInteger(actual)) && Math.abs(Number(actual)) > 2 ** 32;
  const shown = isLong ? show(actual, 128).replace(/\B(?=(?:\d{3})+n?$)/g, '_') : show(actual, 128);
  const message = `The value of "${name}" is out of range. It must be ${range}. Received ${shown}`;
  return coded(RangeError, 'ERR_OUT_OF_RANGE', message);
}

/** @type {(one: string, other: string) => Error} */
function incompatibleOptions(one, other) {
  return coded(
    TypeError,
    'ERR_INCOMPATIBLE_OPTION_PAIR',
    `Option "${one}" cannot be used in combination with option "${other}"`,
  );
}

/** @param {string} what A feature that Node has and isoproc lacks. */
function unsupported(what) {
  return coded(Error, 'ERR_UNSUPPORTED_OPERATION', `${what} is not supported by isoproc`);
}

/** @param {string} name */
function roleOf(name) {
  return name.includes('.') ? 'property' : 'argument';
}

/**
 * @param {unknown} value
 * @param {number} width
 * @returns {string}
 */
function show(value, width) {
  const text = require('internal/inspect/index').inspect(value);
  return text.length > width ? `${text.slice(0, width)}...` : text;
}

/** @param {any} value */
function describeType(value) {
  if (value === null || value === undefined) return String(value);
  if (typeof value === 'function') return `function ${value.name}`;
  if (typeof value !== 'object') return `type ${typeof value} (${show(value, 28)})`;
  return value.constructor?.name ? `an instance of ${value.constructor.name}` : show(value, 28);
}

module.exports = { coded, incompatibleOptions, invalidArgType, invalidArgValue, outOfRange, unsupported };
