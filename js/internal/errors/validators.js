// Argument checks that throw what Node throws. In the snapshot.

const { invalidArgType, outOfRange } = require('internal/errors/codes');

/** @type {(value: unknown, name: string) => void} */
function validateString(value, name) {
  if (typeof value !== 'string') throw invalidArgType(name, 'of type string', value);
}

/** @type {(value: unknown, name: string) => void} */
function validateFunction(value, name) {
  if (typeof value !== 'function') throw invalidArgType(name, 'of type function', value);
}

/** @type {(value: unknown, name: string) => void} */
function validateBoolean(value, name) {
  if (typeof value !== 'boolean') throw invalidArgType(name, 'of type boolean', value);
}

/** @type {(value: unknown, name: string) => void} */
function validateObject(value, name) {
  if (typeof value !== 'object' || value === null || Array.isArray(value)) {
    throw invalidArgType(name, 'of type object', value);
  }
}

/** @type {(value: unknown, name: string) => void} */
function validateArray(value, name) {
  if (!Array.isArray(value)) throw invalidArgType(name, 'an instance of Array', value);
}

/** @type {(value: unknown, name: string, min?: number, max?: number) => void} */
function validateNumber(value, name, min, max) {
  if (typeof value !== 'number') throw invalidArgType(name, 'of type number', value);
  if ((min !== undefined && !(value >= min)) || (max !== undefined && !(value <= max))) {
    const bounds = [min !== undefined && `>= ${min}`, max !== undefined && `<= ${max}`];
    throw outOfRange(name, bounds.filter(Boolean).join(' && '), value);
  }
}

/** @type {(value: unknown, name: string, min?: number, max?: number) => void} */
function validateInteger(value, name, min = Number.MIN_SAFE_INTEGER, max = Number.MAX_SAFE_INTEGER) {
  if (typeof value === 'number' && !Number.isInteger(value)) throw outOfRange(name, 'an integer', value);
  validateNumber(value, name, min, max);
}

/**
 * An absent signal is valid.
 * @type {(value: unknown, name: string) => void}
 */
function validateAbortSignal(value, name) {
  if (value !== undefined && (typeof value !== 'object' || value === null || !('aborted' in value))) {
    throw invalidArgType(name, 'an instance of AbortSignal', value);
  }
}

module.exports = {
  validateAbortSignal,
  validateArray,
  validateBoolean,
  validateFunction,
  validateInteger,
  validateNumber,
  validateObject,
  validateString,
};
