// Answers `import()` in code from `node:vm`. V8 keeps a symbol, the code's *import key*, with each such script.

const { coded, invalidArgType } = require('internal/errors/codes');

const USE_MAIN_CONTEXT_DEFAULT_LOADER = Symbol('vm_dynamic_import_main_context_default');
/** The keys of code that has no loader, and of code whose loader may not be used. Sharing them lets V8 share the code. */
const NO_LOADER = Symbol('no loader');
const NO_FLAG = Symbol('no flag');

/** The module classes need the option, since tools take their presence for the user's wish that they be used. */
const hasVmModules = require('internal/process/options').hasOption('--experimental-vm-modules');

/** @typedef {{ loader: Function | symbol | undefined, referrer?: unknown }} LoaderEntry */

/** @type {WeakMap<any, LoaderEntry | WeakRef<LoaderEntry>>} By key. An entry lasts as long as code with that key. */
const loaders = new WeakMap();
/**
 * By global object and key, the entries of code that can run in only one context. V8's compilation cache keeps keys
 * alive, and would keep each such context too if `loaders` held these entries strongly.
 * @type {WeakMap<object, WeakMap<any, LoaderEntry>>}
 */
const entriesOfContexts = new WeakMap();

/**
 * @param {unknown} loader An `importModuleDynamically` option.
 * @param {boolean} [isOwn] Whether the key must be new, so that `setReferrer` ties the referrer's life to the code's.
 * @returns {symbol}
 */
function importKeyFor(loader, isOwn = false) {
  if (loader !== undefined && loader !== USE_MAIN_CONTEXT_DEFAULT_LOADER && typeof loader !== 'function') {
    throw invalidArgType('options.importModuleDynamically', 'of type function', loader);
  }
  if (typeof loader === 'function' && !hasVmModules) return NO_FLAG;
  if (typeof loader !== 'function' && !isOwn) return loader === undefined ? NO_LOADER : USE_MAIN_CONTEXT_DEFAULT_LOADER;
  const key = Symbol('import key');
  loaders.set(key, { loader });
  return key;
}

/**
 * @param {symbol} key
 * @param {unknown} referrer What a loader gets as its second argument.
 * @param {VmGlobal} [global] That of the context to which the code is bound, if it is.
 */
function setReferrer(key, referrer, global) {
  const entry = entryOf(key);
  if (entry === undefined) return;
  entry.referrer = referrer;
  if (global === undefined) return;
  entriesOfContexts.getOrInsertComputed(global, () => new WeakMap()).set(key, entry);
  loaders.set(key, new WeakRef(entry));
}

/** @param {symbol} key */
function entryOf(key) {
  const held = loaders.get(key);
  return held instanceof WeakRef ? held.deref() : held;
}

/** @type {(specifier: string, filename: string, attributes: Attributes, key: symbol) => Promise<unknown>} */
async function importFromVm(specifier, filename, attributes, key) {
  const { loader, referrer } = entryOf(key) ?? { loader: key };
  if (loader === USE_MAIN_CONTEXT_DEFAULT_LOADER) {
    return require('internal/modules/esm').importDynamically(specifier, filename, attributes);
  }
  if (loader === NO_FLAG) {
    const message = 'A dynamic import callback was invoked without --experimental-vm-modules';
    throw coded(TypeError, 'ERR_VM_DYNAMIC_IMPORT_CALLBACK_MISSING_FLAG', message);
  }
  if (typeof loader !== 'function') {
    throw coded(TypeError, 'ERR_VM_DYNAMIC_IMPORT_CALLBACK_MISSING', 'A dynamic import callback was not specified.');
  }
  const loaded = await loader(specifier, referrer, attributesObject(attributes), 'evaluation');
  if (require('internal/language/types').isModuleNamespaceObject(loaded)) return loaded;
  return require('internal/vm/modules').namespaceOfLoaded(loaded);
}

/** @type {(attributes: Attributes) => Record<string, string>} */
function attributesObject(attributes) {
  return Object.setPrototypeOf(Object.fromEntries(attributes), null);
}

module.exports = {
  USE_MAIN_CONTEXT_DEFAULT_LOADER,
  attributesObject,
  hasVmModules,
  importFromVm,
  importKeyFor,
  setReferrer,
};
