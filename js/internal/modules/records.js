// This isolate's ES modules, by URL. In the snapshot.

const { SafeMap } = require('internal/language/intrinsics');

const binding = internalBinding('modules');

/** @type {Map<string, ModuleRecord>} */
const byURL = new SafeMap();
/** @type {ModuleRecord[]} By V8's number for the module. */
const byId = [];

/** How this isolate's scripts and options have changed the loader. */
const customization = {
  /** @type {typeof import('internal/modules/hooks/imports') | undefined} Set while there are hooks for `import`. */
  imports: undefined,
  /** @type {typeof import('internal/modules/hooks/requires') | undefined} */
  requires: undefined,
  /** @type {{ import?: string[], require?: string[] }} All the conditions that apply, if they are not the program's. */
  conditions: { import: undefined, require: undefined },
};

class ModuleRecord {
  /** @type {ModuleRecord[] | undefined} What each request leads to, once that is known. */
  dependencies;
  /**
   * How a module without source is evaluated.
   * @type {(() => void) | undefined}
   */
  setExports;
  /**
   * Fills in `import.meta`, for a module whose source isoproc has generated.
   * @type {((meta: object) => void) | undefined}
   */
  initMeta;
  isMain = false;

  /**
   * @param {string} url
   * @param {Format} format
   * @param {number} id
   * @param {ModuleRequest[]} requests
   */
  constructor(url, format, id, requests) {
    this.url = url;
    this.format = format;
    this.id = id;
    this.requests = requests;
    this.dependencies = requests.length === 0 ? [] : undefined;
    byId[id] = this;
  }
}

/**
 * @param {string} url
 * @param {string} key The key under which the module's source has been loaded.
 * @param {Format} format
 * @returns {ModuleRecord}
 */
function recordFor(url, key, format) {
  let record = byURL.get(url);
  if (record === undefined) {
    if (format === 'module') record = compile(url, key);
    else if (format === 'builtin') record = wrapBuiltin(url);
    else record = require('internal/modules/interop').wrap(url, key, format);
    byURL.set(url, record);
  }
  return record;
}

/** @type {(url: string, key: string) => ModuleRecord} */
function compile(url, key) {
  try {
    const compiled = binding.compileModule(key, url);
    return new ModuleRecord(url, 'module', compiled[0], compiled[1]);
  } catch (error) {
    throw require('internal/errors/report').locate(error);
  }
}

/**
 * Makes a module that has no source, and whose exports come from functions.
 * @param {string} url
 * @param {Format} format
 * @param {string[]} names The names of the exports, without `default`.
 * @param {() => any} getDefault
 * @param {(value: any, name: string) => unknown} getNamed Gets a named export, given the default export.
 */
function synthesize(url, format, names, getDefault, getNamed) {
  const record = new ModuleRecord(url, format, binding.syntheticModule(url, ['default', ...names]), []);
  record.setExports = () => {
    const value = getDefault();
    binding.setExport(record.id, 'default', value);
    for (const name of names) binding.setExport(record.id, name, getNamed(value, name));
  };
  return record;
}

/** @param {string} url */
function wrapBuiltin(url) {
  const exports = require('internal/modules/builtins').requireBuiltin(url);
  const names = Object.keys(exports).filter((name) => name !== 'default');
  return synthesize(url, 'builtin', names, () => exports, Reflect.get);
}

/** @param {number} id */
function evaluateSynthetic(id) {
  byId[id].setExports?.();
}

/** @param {string} url A `file:` URL that the loader has made. */
function pathOf(url) {
  return decodeURIComponent(url.slice('file://'.length).split(/[?#]/, 1)[0]);
}

/** @param {string} script The name of a script: a URL or a path. */
function filenameOf(script) {
  return script.startsWith('file:') ? pathOf(script) : script;
}

/** @param {string} script */
function textOf(script) {
  return binding.text(script) ?? binding.text(filenameOf(script));
}

module.exports = {
  ModuleRecord,
  byId,
  byURL,
  compile,
  customization,
  evaluateSynthetic,
  filenameOf,
  pathOf,
  recordFor,
  synthesize,
  textOf,
};
