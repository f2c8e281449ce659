// Importing what is not an ES module: CommonJS, JSON, WebAssembly, and what wrangler's module rules name.

const { coded } = require('internal/errors/codes');
const { parseJSON, precompile } = require('internal/modules/compile');
const { compile, pathOf, synthesize } = require('internal/modules/records');

const binding = internalBinding('modules');

/**
 * @param {string} url
 * @param {string} key The key under which the module's source has been loaded.
 * @param {Format} format
 */
function wrap(url, key, format) {
  if (format === 'wasm') return require('internal/modules/wasm').wrap(url, key);
  if (format === 'text' || format === 'data' || format === 'compiled-wasm') {
    const value = contentOf(key, format);
    return synthesize(url, format, [], () => value, Reflect.get);
  }
  const { Module } = require('internal/modules/cjs');
  const load = (isMain = false) => Module._load(pathOf(url), null, isMain);
  if (format === 'json') {
    // Importing a JSON file gives the same object as requiring it.
    const value = /^file:[^?#]*$/.test(url) ? load() : parseJSON(key);
    return synthesize(url, format, [], () => value, Reflect.get);
  }
  return wrapCommonJS(url, key, pathOf(url), load);
}

/**
 * @param {string} url
 * @param {string} key
 * @param {string} filename
 * @param {(isMain: boolean) => unknown} load Runs the module, and returns its exports.
 */
function wrapCommonJS(url, key, filename, load) {
  if (!precompile(key, filename)) return compile(url, key);
  const names = new Set([...binding.commonjsExports(key, filename), 'module.exports']);
  names.delete('default');
  /** @type {ReturnType<typeof synthesize>} */
  const record = synthesize(url, 'commonjs', [...names], () => load(record.isMain), namedExport);
  return record;
}

/** @type {(key: string, format: 'text' | 'data' | 'compiled-wasm') => unknown} */
function contentOf(key, format) {
  if (format === 'text') return binding.text(key);
  const bytes = binding.bytes(key);
  return format === 'data' ? bytes.buffer : new (Reflect.get(globalThis, 'WebAssembly').Module)(bytes);
}

/**
 * @param {any} exports
 * @param {string} name A name that was found in the module's source. The module may not export it after all.
 */
function namedExport(exports, name) {
  if (name === 'module.exports') return exports;
  try {
    return Object.hasOwn(exports, name) ? exports[name] : undefined;
  } catch {
    return undefined;
  }
}

/**
 * @param {string} url
 * @param {string} format
 * @param {Attributes} attributes
 */
function checkAttributes(url, format, attributes) {
  for (const [key, value] of attributes) {
    if (key !== 'type' || value !== 'json') {
      throw coded(
        TypeError,
        'ERR_IMPORT_ATTRIBUTE_UNSUPPORTED',
        `Import attribute "${key}" with value "${value}" is not supported in ${url}`,
      );
    }
    if (format !== 'json') {
      throw coded(TypeError, 'ERR_IMPORT_ATTRIBUTE_TYPE_INCOMPATIBLE', `Module "${url}" is not of type "json"`);
    }
  }
  if (attributes.length === 0) {
    throw coded(TypeError, 'ERR_IMPORT_ATTRIBUTE_MISSING', `Module "${url}" needs an import attribute of "type: json"`);
  }
}

module.exports = { checkAttributes, wrap, wrapCommonJS };
