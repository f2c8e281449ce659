// `node:module`: the CommonJS `Module` class, with `createRequire` and the other static members.

const { invalidArgValue } = require('internal/errors/codes');
const { validateObject, validateString } = require('internal/errors/validators');
const { defineLazily } = require('internal/language/lazy');
const { isBuiltin } = require('internal/modules/builtins');
const { Module, makeRequire, moduleAt } = require('internal/modules/cjs');
const { byURL } = require('internal/modules/records');

const binding = internalBinding('modules');

const compileCacheStatus = { FAILED: 0, ENABLED: 1, ALREADY_ENABLED: 2, DISABLED: 3 };

/** Reports on the code cache, which is set up before any script runs. As in Node, a folder that is on already stays. */
function enableCompileCache() {
  const directory = binding.codeCacheFolder();
  if (directory !== undefined) return { status: compileCacheStatus.ALREADY_ENABLED, directory };
  return { status: compileCacheStatus.DISABLED, message: 'This program has no code cache that it may control' };
}

/** @param {any} filename An absolute path or a `file:` URL. One that ends in a slash is a directory. */
function createRequire(filename) {
  let path = filename;
  if (typeof filename !== 'string' || filename[0] !== '/') {
    try {
      path = require('internal/url/file').fileURLToPath(filename);
    } catch {
      throw invalidArgValue(
        'filename',
        filename,
        'must be a file URL object, file URL string, or absolute path string',
      );
    }
  }
  return makeRequire(moduleAt(path.endsWith('/') ? `${path}noop.js` : path));
}

/** @type {(code: string, options?: any) => string} */
function stripTypeScriptTypes(code, options = {}) {
  validateString(code, 'code');
  validateObject(options, 'options');
  const { mode = 'strip', sourceMap = false, sourceUrl = '' } = options;
  if (mode !== 'strip') throw invalidArgValue('options.mode', mode, "must be one of: 'strip'");
  if (sourceMap !== false) throw invalidArgValue('options.sourceMap', sourceMap, 'must be one of: false, undefined');
  validateString(sourceUrl, 'options.sourceUrl');
  const stripped = binding.stripTypes(code, 'the code');
  return sourceUrl === '' ? stripped : `${stripped}\n\n//# sourceURL=${sourceUrl}`;
}

/** Gives the named exports of the builtins that have been imported the values that `require` now sees. */
function syncBuiltinESMExports() {
  for (const record of byURL.values()) {
    if (record.format === 'builtin' && binding.status(record.id) === 'evaluated') record.setExports?.();
  }
}

/** @type {(id: string, name: string) => (...args: unknown[]) => unknown} Loads the function when it is called. */
function lazily(id, name) {
  return Object.defineProperty((...args) => require(`internal/modules/${id}`)[name](...args), 'name', { value: name });
}

function initPaths() {
  Object.assign(Module, { globalPaths: process.env.NODE_PATH?.split(':').filter(Boolean) ?? [] });
}

module.exports = Object.assign(Module, {
  Module,
  builtinModules: Object.freeze(binding.builtinNames()),
  constants: { compileCacheStatus },
  createRequire,
  isBuiltin,
  enableCompileCache,
  flushCompileCache: () => binding.saveCode(),
  getCompileCacheDir: () => binding.codeCacheFolder(),
  findPackageJSON: lazily('search_paths', 'findPackageJSON'),
  findSourceMap: lazily('source_map', 'findSourceMap'),
  getSourceMapsSupport: lazily('source_map', 'getSourceMapsSupport'),
  setSourceMapsSupport: lazily('source_map', 'setSourceMapsSupport'),
  register: lazily('hooks/register', 'register'),
  registerHooks: lazily('hooks/registry', 'registerHooks'),
  stripTypeScriptTypes,
  syncBuiltinESMExports,
  _initPaths: initPaths,
  // Tools delete entries here after they have changed files. The loader's own cache checks the files by itself.
  _pathCache: Object.create(null),
  _preloadModules: lazily('eval', 'requireAll'),
  _stat: lazily('search_paths', 'kindOf'),
});
initPaths();
defineLazily(Module, { 'internal/modules/source_map': ['SourceMap'] }, true);
// The worker of `register` starts from an ordinary module, which can reach builtins only through their exports.
Object.defineProperty(Module, Symbol.for('isoproc.serveHooks'), { value: lazily('hooks/worker', 'serve') });
