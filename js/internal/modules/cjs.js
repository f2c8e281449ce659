// CommonJS. Tools patch `Module._load`, `_resolveFilename`, `_extensions` and `_compile`, so every
// `require` goes through them as it does in Node.

const { invalidArgValue } = require('internal/errors/codes');
const { SafeMap, apply } = require('internal/language/intrinsics');
const { requireBuiltin } = require('internal/modules/builtins');
const { isRelative, lookUp } = require('internal/modules/lookup');
const { validateString } = require('internal/errors/validators');

const binding = internalBinding('modules');

/**
 * The filename that a request from a directory resolved to. An entry holds for as long as that module is cached.
 * @type {Map<string, string>}
 */
const resolutions = new SafeMap();
/**
 * By filename, the modules that were compiled to find out their format and have not run yet.
 * @type {Map<string, Function>}
 */
const precompiled = new SafeMap();
/** The file that was loaded last. If `_compile` gets this very text, it can use the code cache that isolates share. */
let lastLoaded = { filename: '', text: '' };

class Module {
  /** @type {Record<string, Module>} */
  static _cache = Object.create(null);

  /** @type {Record<string, (module: Module, filename: string) => void>} */
  static _extensions = Object.assign(Object.create(null), {
    '.js': loadJavaScript,
    '.json': loadJSON,
    '.node': loadAddon,
  });

  /** @type {Module | null | undefined} */
  #parent;

  /**
   * @param {string} [id]
   * @param {any} [parent] A module, or a tool's imitation of one.
   */
  constructor(id = '', parent = undefined) {
    this.id = id;
    this.path = dirname(id);
    /** @type {any} */
    this.exports = {};
    /** @type {string | null} */
    this.filename = null;
    this.loaded = false;
    /** @type {Module[]} */
    this.children = [];
    /** @type {string[]} */
    this.paths = [];
    this.#parent = parent;
    parent?.children?.push(this);
  }

  get parent() {
    return this.#parent;
  }

  set parent(parent) {
    this.#parent = parent;
  }

  /**
   * @param {string} request
   * @param {Module | null} [parent]
   * @param {boolean} [isMain]
   * @returns {any}
   */
  static _load(request, parent, isMain = false) {
    const key = `${parent?.path}\0${request}`;
    let filename = resolutions.get(key);
    if (filename === undefined || !(filename in Module._cache || filename.startsWith('node:'))) {
      filename = Module._resolveFilename(request, parent, isMain);
      if (filename[0] !== '/' && require('internal/modules/builtins').isBuiltin(`node:${filename}`)) {
        filename = `node:${filename}`;
      }
      resolutions.set(key, filename);
    }
    if (filename.startsWith('node:')) return requireBuiltin(filename);

    const cached = Module._cache[filename];
    if (cached !== undefined) {
      if (parent?.children?.includes(cached) === false) parent.children.push(cached);
      return cached.exports;
    }
    const module = new Module(filename, parent);
    if (isMain) {
      process.mainModule = module;
      module.id = '.';
    }
    Module._cache[filename] = module;
    let failed = true;
    // Clean up in `finally`: rethrowing from a `catch` would make this the place where the error was thrown.
    try {
      module.load(filename);
      failed = false;
    } finally {
      if (failed) delete Module._cache[filename];
      if (failed && parent?.children) parent.children = parent.children.filter((child) => child !== module);
    }
    return module.exports;
  }

  /**
   * @param {string} request
   * @param {Module | null} [parent]
   * @param {boolean} [_isMain]
   * @param {{ paths?: string[] }} [options]
   * @returns {string}
   */
  static _resolveFilename(request, parent, _isMain, options) {
    return lookUp(request, parent, options?.paths, ['', ...Object.keys(Module._extensions).slice(3)]);
  }

  /** @param {string} directory */
  static _nodeModulePaths(directory) {
    const parts = directory.split('/').filter(Boolean);
    const ancestors = parts.map((_, index) => `/${parts.slice(0, parts.length - index).join('/')}`);
    return [...ancestors.filter((path) => !path.endsWith('/node_modules')), ''].map((path) => `${path}/node_modules`);
  }

  /** @param {string} filename */
  load(filename) {
    this.filename = filename;
    this.paths = Module._nodeModulePaths(dirname(filename));
    const extension = Object.keys(Module._extensions).findLast((candidate) => filename.endsWith(candidate));
    Module._extensions[extension ?? '.js'](this, filename);
    this.loaded = true;
  }

  /** @param {string} id */
  require(id) {
    validateString(id, 'id');
    if (id === '') throw invalidArgValue('id', id, 'must be a non-empty string');
    return Module._load(id, this, false);
  }

  /**
   * @param {string} content
   * @param {string} filename
   */
  _compile(content, filename) {
    if (filename !== lastLoaded.filename || content !== lastLoaded.text) {
      binding.define(filename, content, 'ambiguous');
      precompiled.delete(filename);
    }
    lastLoaded = { filename: '', text: '' };
    if (!precompiled.has(filename) && !precompile(filename, filename)) return loadESM(this, filename);
    const wrapper = /** @type {Function} */ (precompiled.get(filename));
    precompiled.delete(filename);
    return apply(wrapper, this.exports, [this.exports, makeRequire(this), this, filename, dirname(filename)]);
  }
}

/** @type {(module: Module, filename: string) => void} */
function loadJavaScript(module, filename) {
  if (binding.loadRequire(filename) === 'module') return loadESM(module, filename);
  lastLoaded = { filename, text: /** @type {string} */ (binding.text(filename)) };
  module._compile(lastLoaded.text, filename);
}

/** @type {(target: Module, filename: string) => void} */
function loadJSON(target, filename) {
  binding.loadRequire(filename);
  target.exports = parseJSON(filename);
}

/** @type {(target: Module, filename: string) => void} */
function loadAddon(target, filename) {
  process.dlopen(target, filename);
}

/** @type {(target: Module, filename: string) => void} */
function loadESM(target, filename) {
  // The module leaves the cache while it loads, so that a cycle is reported instead of getting an empty object.
  delete Module._cache[filename];
  if (target === process.mainModule) {
    delete process.mainModule;
    require('internal/modules/entry').runModule(binding.fileURL(filename), filename);
  } else {
    target.exports = require('internal/modules/require_esm').requireESM(filename, target.parent?.filename ?? undefined);
    Module._cache[filename] = target;
  }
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
    if (wrapper !== undefined && !(key !== filename && filename in Module._cache)) precompiled.set(filename, wrapper);
    return wrapper !== undefined;
  } catch (error) {
    throw require('internal/errors/report').locate(error);
  }
}

/** @param {Module} module */
function makeRequire(module) {
  // `internal/closures/function_kinds` reads this function's variable `module`, to make it again for a task.
  /** @param {string} id */
  const userRequire = (id) => module.require(id);

  /** @type {(request: string, options?: { paths?: string[] }) => string} */
  function resolve(request, options) {
    validateString(request, 'request');
    return Module._resolveFilename(request, module, false, options);
  }
  /** @param {string} request */
  resolve.paths = (request) => {
    validateString(request, 'request');
    if (require('internal/modules/builtins').isBuiltin(request)) return null;
    return isRelative(request) ? [module.path] : module.paths;
  };
  return Object.assign(userRequire, {
    resolve,
    main: process.mainModule,
    extensions: Module._extensions,
    cache: Module._cache,
  });
}

/** @param {string} path */
function dirname(path) {
  const slash = path.lastIndexOf('/');
  return slash < 0 ? '.' : path.slice(0, slash) || '/';
}

/**
 * Makes a module for a file that is not loaded, so that requests can be resolved from that file.
 * @param {string} filename
 */
function moduleAt(filename) {
  const module = new Module(filename);
  return Object.assign(module, { filename, paths: Module._nodeModulePaths(module.path) });
}

/** @param {string} filename */
function runMain(filename) {
  Module._load(filename, null, true);
}

module.exports = { Module, makeRequire, moduleAt, parseJSON, precompile, runMain };
