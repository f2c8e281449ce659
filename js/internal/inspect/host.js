// What Node's `inspect` needs from a runtime. The bundle of node-inspect-extracted has stand-ins for browsers, which
// guess at types and cannot see into promises or proxies. This file replaces those stand-ins.

const { primordials } = require('internal/inspect/primordials');
const types = require('internal/language/types');
const { validateObject, validateString } = require('internal/errors/validators');

const binding = internalBinding('inspect');

const natives = {
  constants: { ALL_PROPERTIES: false, ONLY_ENUMERABLE: true, kPending: 'pending', kRejected: 'rejected' },
  /** @type {(object: object) => string} */
  getConstructorName: (object) => binding.constructorName(object),
  // An external's pointer is not shown.
  getExternalValue: () => 0n,
  /** @type {(object: object, onlyEnumerable: boolean) => PropertyKey[]} */
  getOwnNonIndexProperties: (object, onlyEnumerable) => binding.nonIndexKeys(object, onlyEnumerable),
  /** @type {(promise: Promise<unknown>) => unknown[]} */
  getPromiseDetails: (promise) => binding.promiseDetails(promise),
  /** @type {(value: unknown, withHandler: boolean) => unknown} */
  getProxyDetails: (value, withHandler) =>
    withHandler ? binding.proxyDetails(value) : binding.proxyDetails(value)?.[0],
  /** @type {(collection: object, withShape?: boolean) => unknown[]} */
  previewEntries: (collection, withShape) =>
    withShape ? binding.previewEntries(collection) : binding.previewEntries(collection)[0],
};

const validators = {
  kValidateObjectAllowArray: true,
  /** @type {(value: unknown, name: string, allowArray?: boolean) => unknown} */
  validateObject: (value, name, allowArray) => (allowArray && Array.isArray(value)) || validateObject(value, name),
  validateString,
};

const errors = {
  codes: { ERR_INTERNAL_ASSERTION: Error },
  /** @type {(error: any) => boolean} */
  isStackOverflowError: (error) => error?.name === 'RangeError' && error.message === 'Maximum call stack size exceeded',
};

/** Loaded lazily: `inspect` needs URLs only for an object that has an `href`, and for a stack trace in colour. */
const urls = {
  get URL() {
    return require('web/url').URL;
  },
  /** @param {string} path */
  pathToFileURL: (path) => require('internal/url/file').pathToFileURL(path),
};

/**
 * The keys are the bundler's numbers for its modules, in the version that package.json pins.
 * @type {Record<number, { exports: object }>}
 */
const bundleCache = {
  38: { exports: natives },
  80: { exports: primordials },
  124: { exports: types },
  293: { exports: validators },
  317: { exports: errors },
  613: { exports: urls },
};

/** @type {(parts: string[], separator: string) => string} Concatenation leaves the parts uncopied until the text is used. */
function join(parts, separator) {
  let text = parts[0] ?? '';
  for (let index = 1; index < parts.length; index++) text += separator + parts[index];
  return text;
}

module.exports = { bundleCache, join };
