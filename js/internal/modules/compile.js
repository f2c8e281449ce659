// Compiles CommonJS sources to functions, and parses JSON ones.

const { SafeMap } = require('internal/language/intrinsics');

const binding = internalBinding('modules');

/**
 * By filename, the modules that were compiled to find out their format and have not run yet.
 * @type {Map<string, Function>}
 */
const precompiled = new SafeMap();
/**
 * The file that was loaded last. If `_compile` gets this very text, it can use the code cache that isolates share.
 * @type {{ filename: string, text: string, format: string | undefined } | undefined}
 */
let lastLoaded;

/** @type {(filename: string, text: string, format: string | undefined) => void} */
function noteLoaded(filename, text, format) {
  lastLoaded = { filename, text, format };
}

/**
 * Gives undefined for an ES module, whose source is then loaded under `filename`.
 * @param {string} content
 * @param {string} filename
 * @param {string | undefined} format
 * @param {((text: string) => string) | undefined} wrap A tool's replacement for the usual wrapper.
 * @returns {Function | undefined}
 */
function wrapperOf(content, filename, format, wrap) {
  const loaded = lastLoaded;
  lastLoaded = undefined;
  const isLoaded = loaded?.filename === filename && loaded.text === content;
  if (!isLoaded || (loaded.format !== format && (format !== undefined || loaded.format === 'module'))) {
    const plain = require('internal/modules/sources').toJavaScript(content, format, filename);
    binding.define(filename, plain[0], plain[1]);
    precompiled.delete(filename);
  }
  if (format?.startsWith('module')) return undefined;
  if (!precompiled.has(filename) && !precompile(filename, filename)) return undefined;
  const wrapper = precompiled.get(filename);
  precompiled.delete(filename);
  return wrap === undefined ? wrapper : compileWrapped(filename, wrap);
}

/** @type {(filename: string, wrap: (text: string) => string) => Function} */
function compileWrapped(filename, wrap) {
  const vm = require('node/vm');
  const text = wrap(/** @type {string} */ (binding.text(filename)).replace(/^#!/, '//'));
  const importModuleDynamically = vm.constants.USE_MAIN_CONTEXT_DEFAULT_LOADER;
  return /** @type {Function} */ (vm.runInThisContext(text, { filename, importModuleDynamically }));
}

/** @param {string} key */
function parseJSON(key) {
  try {
    return JSON.parse(/** @type {string} */ (binding.text(key)));
  } catch (error) {
    error.message = `${key.slice(0, 1024)}: ${error.message}`;
    throw require('internal/errors/report').locate(error, key);
  }
}

/**
 * Compiles a source as CommonJS, for `_compile` to run later. Returns false if the source turns out to be an ES module.
 * @param {string} key
 * @param {string} filename
 */
function precompile(key, filename) {
  try {
    const wrapper = binding.compileCommonJS(key, filename);
    const hasRun = key !== filename && filename in require('internal/modules/cjs').Module._cache;
    if (wrapper !== undefined && !hasRun) precompiled.set(filename, wrapper);
    return wrapper !== undefined;
  } catch (error) {
    throw require('internal/errors/report').locate(error);
  }
}

module.exports = { noteLoaded, parseJSON, precompile, wrapperOf };
