// Checks the arguments of node:sqlite. Its errors do not show the value that was received, which may be private data.

const { coded } = require('internal/errors/codes');
const { isUint8Array } = require('internal/language/types');

/** @type {(name: string, expected: string) => Error} */
const mustBe = (name, expected) =>
  coded(TypeError, 'ERR_INVALID_ARG_TYPE', `The "${name}" argument must be ${expected}.`);

/** @type {(message: string) => Error} */
const invalidState = (message) => coded(Error, 'ERR_INVALID_STATE', message);

/** @type {Record<string, (value: any) => boolean>} */
const KINDS = {
  'a boolean': (value) => typeof value === 'boolean',
  'a function': (value) => typeof value === 'function',
  'a string': (value) => typeof value === 'string',
  'an integer': (value) => typeof value === 'number' && (value | 0) === value,
  'an object': (value) => typeof value === 'object' && value !== null,
};

/**
 * Returns the value if it is of this kind, or the fallback if there is one and the value is undefined.
 * @type {(value: unknown, name: string, kind: string, fallback?: unknown) => any}
 */
function argument(value, name, kind, fallback) {
  if (value === undefined && fallback !== undefined) return fallback;
  if (!KINDS[kind](value)) throw mustBe(name, kind);
  return value;
}

/**
 * Reads the boolean options that `defaults` names.
 * @type {<T extends Record<string, boolean>>(options: any, defaults: T) => Record<keyof T, boolean>}
 */
function switches(options, defaults) {
  const chosen = /** @type {any} */ ({});
  for (const name of Object.keys(defaults)) {
    chosen[name] = argument(options[name], `options.${name}`, 'a boolean', defaults[name]);
  }
  return chosen;
}

/** @type {(path: any) => string | Uint8Array} A URL is passed on whole, since SQLite reads its query. */
function toDatabasePath(path) {
  if (typeof path === 'string' && !path.includes('\0')) return path;
  if (isUint8Array(path) && !path.includes(0)) return new Uint8Array(path);
  const href = path?.href;
  if (typeof href !== 'string' || href.includes('\0')) {
    throw mustBe('path', 'a string, Uint8Array, or URL without null bytes');
  }
  if (!href.startsWith('file:')) throw coded(TypeError, 'ERR_INVALID_URL_SCHEME', 'The URL must be of scheme file:');
  return href;
}

module.exports = { argument, invalidState, mustBe, switches, toDatabasePath };
