// `node:module`: the CommonJS `Module` class, with `createRequire` and the other static members.

const { invalidArgValue } = require('internal/errors/codes');
const { isBuiltin } = require('internal/modules/builtins');
const { Module, makeRequire, moduleAt } = require('internal/modules/cjs');
const { refuse } = require('internal/errors/unsupported');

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
  builtinModules: Object.freeze(internalBinding('modules').builtinNames()),
  constants: { compileCacheStatus: { FAILED: 0, ENABLED: 1, ALREADY_ENABLED: 2, DISABLED: 3 } },
  createRequire,
  isBuiltin,
  // Programs call `enableCompileCache` unconditionally as they start, and expect a status, not an exception, if it
  // fails.
  enableCompileCache: () => ({ status: 0, message: 'isoproc keeps no compile cache on disk' }),
  getCompileCacheDir: () => undefined,
  findSourceMap: (/** @type {unknown} */ path) => require('internal/errors/source_maps').findSourceMap(path),
});
refuse(Module, 'module', ['SourceMap', 'findPackageJSON', 'flushCompileCache', 'register', 'registerHooks', 'runMain']);
refuse(Module, 'module', ['setSourceMapsSupport', 'stripTypeScriptTypes', 'syncBuiltinESMExports']);
