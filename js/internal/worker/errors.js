// Carries an error to another isolate. The structured clone alone would lose an error's own properties, such as
// `code`, the name of a subclass, and classes such as `AggregateError`.

const { structuredClone } = require('internal/messaging/clone');
const { foreignPlaces, mappedPlaceOf } = require('internal/errors/report');
const { isNativeError } = require('internal/language/types');

/**
 * An error has `base` and `properties`, and an array of errors has `items`. Descriptions may form cycles.
 * @typedef {object} Description
 * @property {unknown} [value]
 * @property {string} [symbol]
 * @property {Description[]} [items]
 * @property {string} [base] The name of the nearest standard class.
 * @property {[key: string, value: Description, enumerable: boolean][]} [properties]
 * @property {Place} [place] Where the error was made, according to a source map that the receiving isolate has not
 *   loaded.
 */

const MAX_DEPTH = 32;

const LANGUAGE_CLASSES = [
  'AggregateError',
  'EvalError',
  'RangeError',
  'ReferenceError',
  'SuppressedError',
  'SyntaxError',
  'TypeError',
  'URIError',
];
const WASM_CLASSES = ['CompileError', 'LinkError', 'RuntimeError'];

/** @type {(name: string) => any} */
function standardClass(name) {
  if (name === 'DOMException') return require('web/dom_exception').DOMException;
  if (WASM_CLASSES.includes(name)) return Reflect.get(globalThis, 'WebAssembly')?.[name];
  return LANGUAGE_CLASSES.includes(name) ? Reflect.get(globalThis, name) : undefined;
}

/** @param {unknown} error */
function sendToParent(error) {
  internalBinding('worker').reportError(Object.assign(describe(error), { place: mappedPlaceOf(error) }));
}

/**
 * @param {any} value
 * @param {number} [depth]
 * @param {Map<unknown, Description>} [seen]
 * @returns {Description}
 */
function describe(value, depth = 0, seen = new Map()) {
  if (typeof value === 'symbol') return { symbol: value.description ?? '' };
  try {
    if (depth < MAX_DEPTH && isNativeError(value)) return seen.get(value) ?? describeError(value, depth, seen);
    if (depth < MAX_DEPTH && Array.isArray(value) && value.some(isNativeError)) {
      return { items: Array.from(value, (item) => describe(item, depth + 1, seen)) };
    }
    return { value: structuredClone(value) };
  } catch {
    return { value: require('internal/inspect/index').inspect(value, { customInspect: false }) };
  }
}

/** @type {(error: Error, depth: number, seen: Map<unknown, Description>) => Description} */
function describeError(error, depth, seen) {
  const { base, inherited } = ancestryOf(error);
  /** @type {Description} */
  const description = { base };
  seen.set(error, description);
  const keys = new Set(['name', 'message', 'stack']);
  // Methods are left out: one would arrive as text, and hide the method that the copy inherits.
  for (const key of [...Object.getOwnPropertyNames(error), ...inherited]) {
    if (typeof read(error, key) !== 'function') keys.add(key);
  }
  description.properties = Array.from(keys, (key) => [
    key,
    describe(read(error, key), depth + 1, seen),
    {}.propertyIsEnumerable.call(error, key),
  ]);
  return description;
}

/**
 * Returns an error's nearest standard class, and the keys that the script's subclasses add.
 * @param {Error} error
 */
function ancestryOf(error) {
  const inherited = [];
  let prototype = Object.getPrototypeOf(error);
  while (prototype !== null && prototype !== Error.prototype && prototype !== Object.prototype) {
    const name = prototype.constructor?.name;
    if (standardClass(name)?.prototype === prototype) return { base: name, inherited };
    inherited.push(...Object.getOwnPropertyNames(prototype));
    prototype = Object.getPrototypeOf(prototype);
  }
  return { base: 'Error', inherited };
}

/**
 * Reads a property, or gives undefined if its getter throws, so that one getter cannot lose the whole error.
 * @type {(error: any, key: string) => unknown}
 */
function read(error, key) {
  try {
    return error[key];
  } catch {
    return undefined;
  }
}

/**
 * @param {Description} description
 * @param {Map<Description, Error>} [seen]
 * @returns {unknown}
 */
function revive(description, seen = new Map()) {
  const { value, symbol, items, base, properties = [], place } = description;
  if (symbol !== undefined) return Symbol.for(symbol);
  if (items !== undefined) return items.map((item) => revive(item, seen));
  if (base === undefined) return value;
  if (seen.has(description)) return seen.get(description);
  const error = createError(base, properties);
  seen.set(description, error);
  if (place !== undefined) foreignPlaces.set(error, place);
  for (const [key, property, enumerable] of properties) {
    const descriptor = { value: revive(property, seen), enumerable, writable: true, configurable: true };
    Object.defineProperty(error, key, descriptor);
  }
  return error;
}

/** @type {(base: string, properties: NonNullable<Description['properties']>) => Error} */
function createError(base, [[, name], [, message]]) {
  const Class = standardClass(base) ?? Error;
  // A DOMException derives its code from the name that it is made with.
  if (base === 'DOMException') return new Class(String(message.value), String(name.value));
  return base === 'AggregateError' ? new Class([]) : new Class();
}

/** @param {Description} description Describes an error that nothing caught in another isolate. */
function raise(description) {
  require('internal/errors/uncaught').reportUncaught(revive(description));
}

module.exports = { describe, raise, revive, sendToParent };
