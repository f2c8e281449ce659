// `node:module`: the CommonJS `Module` class, with `createRequire` and the other static members.

const { invalidArgValue } = require('internal/errors/codes');
const { isBuiltin } = require('internal/modules/builtins');
const { Module, makeRequire, moduleAt } = require('internal/modules/cjs');
const { refuse } = require('internal/errors/unsupported');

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

module.exports = Object.assign(Module, {
  Module,
  builtinModules: Object.freeze(binding.builtinNames()),
  constants: { compileCacheStatus },
  createRequire,
  isBuiltin,
  enableCompileCache,
  flushCompileCache: () => binding.saveCode(),
  getCompileCacheDir: () => binding.codeCacheFolder(),
  findSourceMap: (/** @type {unknown} */ path) => require('internal/errors/source_maps').findSourceMap(path),
});
refuse(Module, 'module', ['SourceMap', 'findPackageJSON', 'register', 'registerHooks', 'runMain']);
refuse(Module, 'module', ['setSourceMapsSupport', 'stripTypeScriptTypes', 'syncBuiltinESMExports']);
