// Carries a worker's uncaught error to its parent. The structured clone alone would lose an error's
// own properties, such as `code`, and the name of a subclass.

const { structuredClone } = require('internal/clone');
const { isNativeError } = require('internal/types');

/** @typedef {{ value: unknown, properties?: [string, Description, boolean][] }} Description */

const MAX_DEPTH = 8;

/** @param {unknown} error */
function sendToParent(error) {
  internalBinding('worker').reportError(describe(error, 0));
}

/**
 * @param {any} value
 * @param {number} depth
 * @returns {Description}
 */
function describe(value, depth) {
  try {
    if (!isNativeError(value) || depth === MAX_DEPTH) return { value: structuredClone(value) };
    const keys = new Set(['name', 'message', 'stack', ...Object.getOwnPropertyNames(value)]);
    const base = [EvalError, RangeError, ReferenceError, SyntaxError, TypeError, URIError].find((Class) => value instanceof Class);
    return {
      value: new (base ?? Error)(),
      properties: Array.from(keys, (key) => [key, describe(value[key], depth + 1), {}.propertyIsEnumerable.call(value, key)]),
    };
  } catch {
    return { value: require('internal/inspect').inspect(value, { customInspect: false }) };
  }
}

/**
 * @param {Description} description
 * @returns {unknown}
 */
function revive({ value, properties = [] }) {
  for (const [key, description, enumerable] of properties) {
    Object.defineProperty(value, key, { value: revive(description), enumerable, writable: true, configurable: true });
  }
  return value;
}

module.exports = { revive, sendToParent };
