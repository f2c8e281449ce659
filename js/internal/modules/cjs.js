// CommonJS. Tools patch `Module._load`, `_resolveFilename`, `_extensions` and `_compile`, so every
// `require` goes through them as it does in Node.

const { invalidArgValue } = require('internal/errors/codes');
const { SafeMap, apply, defineProperty } = require('internal/language/intrinsics');
const { isBuiltin, requireBuiltin } = require('internal/modules/builtins');
const { noteLoaded, parseJSON, wrapperOf } = require('internal/modules/compile');
const { lookUp } = require('internal/modules/lookup');
const { customization } = require('internal/modules/records');
const { validateString } = require('internal/errors/validators');

const binding = internalBinding('modules');

/**
 * The filename that a request from a directory resolved to. An entry holds for as long as that module is cached.
 * @type {Map<string, string>}
 */
const resolutions = new SafeMap();

const WRAPPER_START = '(function (exports, require, module, __filename, __dirname) { ';
const WRAPPER_END = '\n});';

class Module {
  /** @type {Record<string, Module>} */
  static _cache = Object.create(null);

  /** @type {Record<string, (module: Module, filename: string) => void>} */
  static _extensions = Object.assign(Object.create(null), {
    '.js': loadJavaScript,
    '.json': loadJSON,
    '.node': loadAddon,
  });

  static wrapper = [WRAPPER_START, WRAPPER_END];

  id;
  path;
  /** @type {any} */
  exports = {};
  /** @type {string | null} */
  filename = null;
  loaded = false;
  /** @type {Module[]} */
  children = [];
  /** @type {string[]} */
  paths = [];
  /** @type {Module | null | undefined} */
  #parent;

  /**
   * @param {string} [id]
   * @param {any} [parent] A module, or a tool's imitation of one.
   */
  constructor(id = '', parent = undefined) {
    this.id = id;
    this.path = dirname(id);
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
    const hooks = customization.requires;
    const key = `${parent?.path}\0${request}`;
    let filename = resolutions.get(key);
    if (filename === undefined || !(filename in Module._cache || (filename.startsWith('node:') && !hooks))) {
      if (request.startsWith('node:') && !hooks && !isBuiltin(request)) return requireBuiltin(request);
      filename = hooks ? hooks.resolve(request, parent, isMain) : Module._resolveFilename(request, parent, isMain);
      if (filename[0] !== '/' && isBuiltin(`node:${filename}`)) filename = `node:${filename}`;
      resolutions.set(key, filename);
    }
    if (filename.startsWith('node:') && !hooks?.isReplaced(filename)) {
      // An entry under a builtin's bare name stands in for the builtin, unless the request has the prefix.
      const standIn = request.startsWith('node:') ? undefined : Module._cache[request];
      return standIn === undefined ? requireBuiltin(filename) : standIn.exports;
    }

    const cached = Module._cache[filename];
    if (cached !== undefined) {
      if (parent?.children?.includes(cached) === false) parent.children.push(cached);
      return cached.exports;
    }
    return runCached(new Module(filename, parent), filename, isMain);
  }

  /**
   * @param {string} request
   * @param {Module | null} [parent]
   * @param {boolean} [_isMain]
   * @param {import('internal/modules/lookup').LookupOptions} [options]
   * @returns {string}
   */
  static _resolveFilename(request, parent, _isMain, options) {
    return lookUp(request, parent, options, changedExtensions());
  }

  /** @type {(request: string, paths?: string[]) => string | false} */
  static _findPath(request, paths) {
    return require('internal/modules/search_paths').findPath(request, paths, changedExtensions());
  }

  /** @type {(request: string, parent?: Module | null) => string[] | null} */
  static _resolveLookupPaths(request, parent) {
    return require('internal/modules/search_paths').lookupPaths(request, parent);
  }

  /** @param {string} text */
  static wrap(text) {
    return `${Module.wrapper[0]}${text}${Module.wrapper[1]}`;
  }

  /** @param {string} [main] */
  static runMain(main) {
    require('internal/modules/run_main').runMain(main);
  }

  /** @param {string} directory */
  static _nodeModulePaths(directory) {
    const parts = directory.split('/').filter(Boolean);
    const ancestors = parts.map((_, index) => `/${parts.slice(0, parts.length - index).join('/')}`);
    return ancestors
      .filter((path) => !path.endsWith('/node_modules'))
      .concat('')
      .map((path) => `${path}/node_modules`);
  }

  /** @param {string} filename */
  load(filename) {
    this.filename = filename;
    this.paths = Module._nodeModulePaths(dirname(filename));
    Module._extensions[longestExtension(filename)](this, filename);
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
   * @param {string} [format] As a `load` hook would name it. By default the syntax decides.
   */
  _compile(content, filename, format) {
    const isUsual = Module.wrap === wrap && Module.wrapper[0] === WRAPPER_START && Module.wrapper[1] === WRAPPER_END;
    const wrapper = wrapperOf(content, filename, format, isUsual ? undefined : (text) => Module.wrap(text));
    if (wrapper === undefined) return loadESM(this, filename);
    return apply(wrapper, this.exports, [this.exports, makeRequire(this), this, filename, dirname(filename)]);
  }
}

// Packages copy these members with `Object.keys` or `for`-`in`.
for (const holder of [Module, Module.prototype]) {
  for (const name of Object.getOwnPropertyNames(holder)) {
    if (name !== 'constructor' && typeof Reflect.getOwnPropertyDescriptor(holder, name)?.value === 'function') {
      defineProperty(holder, name, { enumerable: true });
    }
  }
}

const { wrap } = Module;
const { _compile: compile } = Module.prototype;

/**
 * Runs a new module, which is in the cache from then on unless it throws.
 * @type {(module: Module, filename: string, isMain: boolean, run?: () => void) => unknown}
 */
function runCached(module, filename, isMain, run) {
  const { parent } = module;
  if (isMain) {
    process.mainModule = module;
    module.id = '.';
  }
  Module._cache[filename] = module;
  let failed = true;
  // Clean up in `finally`: rethrowing from a `catch` would make this the place where the error was thrown.
  try {
    if (run === undefined) module.load(filename);
    else run();
    failed = false;
  } finally {
    if (failed) delete Module._cache[filename];
    if (failed && parent?.children) parent.children = parent.children.filter((child) => child !== module);
  }
  return module.exports;
}

/** @param {string} filename A dot at the start of its last part begins no extension. */
function longestExtension(filename) {
  for (let dot = filename.lastIndexOf('/') + 1; (dot = filename.indexOf('.', dot + 1)) >= 0;) {
    if (Module._extensions[filename.slice(dot)]) return filename.slice(dot);
  }
  return '.js';
}

/** The keys of `Module._extensions`, unless they are the loader's own. */
function changedExtensions() {
  const extensions = Object.keys(Module._extensions);
  return extensions.join() === '.js,.json,.node' ? undefined : extensions;
}

/** @type {(module: Module, filename: string) => void} */
function loadJavaScript(module, filename) {
  if (customization.requires !== undefined || module._compile !== compile) {
    const { text, format, isOnDisk } = require('internal/modules/sources').sourceForTools(filename);
    if (format === 'json') return defineJSON(module, filename, text);
    if (isOnDisk) noteLoaded(filename, text, format);
    return module._compile(text, filename, format);
  }
  if (binding.loadRequire(filename) === 'module') return loadESM(module, filename);
  const text = /** @type {string} */ (binding.text(filename));
  noteLoaded(filename, text, undefined);
  module._compile(text, filename);
}

/** @type {(target: Module, filename: string) => void} */
function loadJSON(target, filename) {
  if (customization.requires === undefined) {
    binding.loadRequire(filename);
    target.exports = parseJSON(filename);
    return;
  }
  const { text, format = 'json' } = customization.requires.load(filename, 'json');
  if (format === 'json') defineJSON(target, filename, text);
  else target._compile(text, filename, format);
}

/** @type {(target: Module, filename: string, text: string) => void} */
function defineJSON(target, filename, text) {
  binding.define(filename, text, 'json');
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
    require('internal/modules/entry').runModule(filename[0] === '/' ? binding.fileURL(filename) : filename, filename);
  } else {
    target.exports = require('internal/modules/require_esm').requireESM(filename, target.parent?.filename ?? undefined);
    Module._cache[filename] = target;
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
    const hooks = customization.requires;
    return hooks
      ? hooks.resolve(request, module, false, options)
      : Module._resolveFilename(request, module, false, options);
  }
  /** @param {string} request */
  resolve.paths = (request) => {
    validateString(request, 'request');
    return Module._resolveLookupPaths(request, module);
  };
  // `main` is defined, since assigning would run a setter of `Object.prototype`'s.
  defineProperty(userRequire, 'main', {
    value: process.mainModule,
    writable: true,
    enumerable: true,
    configurable: true,
  });
  return Object.assign(userRequire, {
    resolve,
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

module.exports = { Module, makeRequire, moduleAt, runCached };
