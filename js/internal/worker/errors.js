// Carries an error to another isolate. The structured clone alone would lose an error's own
// properties, such as `code`, and the name of a subclass.

const { structuredClone } = require('internal/clone');
const { foreignPlaces, mappedPlaceOf } = require('internal/error_report');
const { isNativeError } = require('internal/types');

/**
 * @typedef {object} Description
 * @property {unknown} [value]
 * @property {number} [base]
 * @property {[string, Description, boolean][]} [properties]
 * @property {Place} [place] From a source map, which the other isolate has not loaded.
 */

const MAX_DEPTH = 8;

/** `base` is the index of an error's class here, or -1. */
const CLASSES = [EvalError, RangeError, ReferenceError, SyntaxError, TypeError, URIError];

/** @param {unknown} error */
function sendToParent(error) {
  internalBinding('worker').reportError({ ...describe(error), place: mappedPlaceOf(error) });
}

/**
 * @param {any} value
 * @param {number} [depth]
 * @returns {Description}
 */
function describe(value, depth = 0) {
  try {
    if (!isNativeError(value) || depth === MAX_DEPTH) return { value: structuredClone(value) };
    const keys = new Set(['name', 'message', 'stack', ...Object.getOwnPropertyNames(value)]);
    if ('code' in value) keys.add('code');
    return {
      base: CLASSES.findIndex((Class) => value instanceof Class),
      properties: Array.from(keys, (key) => [key, describe(read(value, key), depth + 1), {}.propertyIsEnumerable.call(value, key)]),
    };
  } catch {
    return { value: require('internal/inspect').inspect(value, { customInspect: false }) };
  }
}

/** @type {(error: any, key: string) => unknown} One getter that throws must not cost the whole error. */
function read(error, key) {
  try {
    return error[key];
  } catch {
    return undefined;
  }
}

/**
 * @param {Description} description
 * @returns {unknown}
 */
function revive({ value, base, properties = [], place }) {
  if (base === undefined) return value;
  const error = new (CLASSES[base] ?? Error)();
  if (place !== undefined) foreignPlaces.set(error, place);
  for (const [key, description, enumerable] of properties) {
    Object.defineProperty(error, key, { value: revive(description), enumerable, writable: true, configurable: true });
  }
  return error;
}

/** @param {Description} description Of an error that nothing caught in another isolate. */
function raise(description) {
  require('internal/uncaught').reportUncaught(revive(description));
}

module.exports = { describe, raise, revive, sendToParent };
