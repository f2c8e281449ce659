// Loads ES modules through hooks. A source that a hook has made is kept by this isolate alone, and is never cached.

const { coded } = require('internal/errors/codes');
const { Module, moduleAt, runCached } = require('internal/modules/cjs');
const { parseJSON } = require('internal/modules/compile');
const { badSource, chainOf } = require('internal/modules/hooks/chain');
const { defaultLoad, defaultResolve } = require('internal/modules/hooks/defaults');
const { registered } = require('internal/modules/hooks/registry');
const { loadWithoutHooks } = require('internal/modules/hooks/requires');
const { wrapCommonJS } = require('internal/modules/interop');
const { conditionsFor } = require('internal/modules/lookup');
const { byURL, compile, filenameOf, recordFor, synthesize } = require('internal/modules/records');
const { formatOfFile, isLoadedAs, textOfSource, toJavaScript } = require('internal/modules/sources');

const binding = internalBinding('modules');

/** @typedef {InstanceType<typeof import('internal/modules/records').ModuleRecord>} ModuleRecord */
/** @typedef {import('internal/modules/esm').Wave} Wave */
/** @typedef {{ url: string, format?: string | null, importAttributes: Record<string, string> }} Resolution */

const DEFAULTS = { resolve: defaultResolve, load: defaultLoad };

/** @type {Map<string, Promise<ModuleRecord>>} The modules that an asynchronous `load` hook is at work on. */
const loading = new Map();

/**
 * Synchronous hooks come first, and their next step waits for the asynchronous ones.
 * @type {import('internal/modules/hooks/registry').AsyncHooks}
 */
function callHooks(name, subject, context, isSync) {
  const { [name]: hooks, callAsyncHooks } = registered;
  if (hooks.length === 0 && callAsyncHooks !== undefined) return callAsyncHooks(name, subject, context, isSync);
  /** @type {import('internal/modules/hooks/chain').Hook} */
  const last = callAsyncHooks ? (next, changed) => callAsyncHooks(name, next, changed, true) : DEFAULTS[name];
  return chainOf(name, hooks, last, false)(subject, context);
}

/** @type {(parentURL: string | undefined, attributes: Attributes) => any} */
function resolveContext(parentURL, attributes) {
  const importAttributes = Object.setPrototypeOf(Object.fromEntries(attributes), null);
  return { conditions: conditionsFor('import'), importAttributes, parentURL };
}

/** @type {(result: any, context: any) => Resolution} */
function toResolution({ url, format, importAttributes }, context) {
  return { url, format, importAttributes: importAttributes ?? context.importAttributes };
}

/** @param {Resolution} resolution */
function loadContext({ format, importAttributes }) {
  return { conditions: conditionsFor('import'), format, importAttributes };
}

/** @param {Resolution} resolution One URL may be several modules, if hooks know further values of `type`. */
function keyOf({ url, importAttributes: { type = 'json' } }) {
  return type === 'json' ? url : `${url} with ${type}`;
}

/** @type {(specifier: string, parentURL: string) => string} */
function resolveSync(specifier, parentURL) {
  return callHooks('resolve', specifier, resolveContext(parentURL, []), true).url;
}

/** @type {(wave: Wave) => ModuleRecord[]} */
function fetchSync({ specifiers, parents, attributes }) {
  return specifiers.map((specifier, index) => {
    const context = resolveContext(parents[index], attributes[index]);
    const resolution = toResolution(callHooks('resolve', specifier, context, true), context);
    const known = byURL.get(keyOf(resolution));
    return known ?? recordOf(resolution, callHooks('load', resolution.url, loadContext(resolution), true));
  });
}

/** @type {(wave: Wave) => Promise<ModuleRecord[]>} */
async function fetch(wave) {
  if (registered.callAsyncHooks === undefined) return fetchSync(wave);
  const { specifiers, parents, attributes } = wave;
  const records = specifiers.map(async (specifier, index) => {
    const context = resolveContext(parents[index], attributes[index]);
    const resolution = toResolution(await callHooks('resolve', specifier, context, false), context);
    const key = keyOf(resolution);
    return (
      byURL.get(key) ?? loading.getOrInsertComputed(key, () => load(resolution).finally(() => loading.delete(key)))
    );
  });
  return Promise.all(records);
}

/** @param {Resolution} resolution */
async function load(resolution) {
  return recordOf(resolution, await callHooks('load', resolution.url, loadContext(resolution), false));
}

/** @type {(resolution: Resolution, loaded: any) => ModuleRecord} */
function recordOf(resolution, { format, source, responseURL }) {
  const key = keyOf(resolution);
  // A hook may have imported the module meanwhile.
  if (!byURL.has(key)) byURL.set(key, makeRecord(`${responseURL ?? resolution.url}`, format, source));
  return /** @type {ModuleRecord} */ (byURL.get(key));
}

/** @type {(url: string, format: string | undefined, source: any) => ModuleRecord} */
function makeRecord(url, format, source) {
  if (format === 'builtin') return recordFor(url, url, format);
  if (!/^(?:module|commonjs|json|wasm|(?:module-|commonjs-)?typescript)$/.test(`${format}`)) {
    throw coded(RangeError, 'ERR_UNKNOWN_MODULE_FORMAT', `Unknown module format: ${format} for URL ${url}`);
  }
  if (source == null && format !== 'commonjs') throw badSource();
  if (format === 'wasm') return require('internal/modules/wasm').wrap(url, url, source);
  const filename = filenameOf(url);
  if (source == null) return requiredRecord(url, filename);
  const given = textOfSource(source);
  if (isAsOnDisk(url, filename, given, /** @type {string} */ (format))) {
    if (format === 'commonjs') return requiredRecord(url, filename);
    if (format === 'module') return compile(url, filename);
    // Importing a JSON file gives the same object as requiring it.
    if (!/[?#]/.test(url)) return jsonRecord(url, loadWithoutHooks(filename, false));
  }
  const [text, plainFormat] = toJavaScript(given, format, filename);
  binding.define(url, text, plainFormat);
  if (plainFormat === 'module') return compile(url, url);
  if (plainFormat === 'json') return jsonRecord(url, parseJSON(url));
  return wrapCommonJS(url, url, filename, (isMain) => runCommonJS(filename, text, isMain));
}

/** @type {(url: string, value: unknown) => ModuleRecord} */
function jsonRecord(url, value) {
  return synthesize(url, 'json', [], () => value, Reflect.get);
}

/**
 * Whether the loader would by itself come to the same module, for which it may have compiled code.
 * @type {(url: string, filename: string, text: string, format: string) => boolean}
 */
function isAsOnDisk(url, filename, text, format) {
  if (!url.startsWith('file:') || !/\.(?:[cm]?js|json)$/.test(filename) || !isLoadedAs(filename, text)) return false;
  return formatOfFile(filename) === format || (formatOfFile(filename) === undefined && format === 'commonjs');
}

/**
 * A CommonJS file whose source no hook has changed is left to `require`, with whatever tools have added to that.
 * @type {(url: string, filename: string) => ModuleRecord}
 */
function requiredRecord(url, filename) {
  /** @param {boolean} isMain */
  const run = (isMain) => loadWithoutHooks(filename, isMain);
  try {
    binding.loadRequire(filename);
    if (binding.compileCommonJS(filename, filename) !== undefined) return wrapCommonJS(url, filename, filename, run);
  } catch {
    // Something in `Module._extensions` may yet make JavaScript of the file. Otherwise `run` throws the error again.
  }
  return synthesize(
    url,
    'commonjs',
    ['module.exports'],
    () => run(byURL.get(url)?.isMain === true),
    (all) => all,
  );
}

/** @type {(filename: string, text: string, isMain: boolean) => unknown} */
function runCommonJS(filename, text, isMain) {
  if (filename in Module._cache) return Module._cache[filename].exports;
  const module = moduleAt(filename);
  return runCached(module, filename, isMain, () => {
    module._compile(text, filename, 'commonjs');
    module.loaded = true;
  });
}

module.exports = { fetch, fetchSync, resolveSync };
