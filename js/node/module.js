// `node:module`.

const { invalidArgValue, unsupported } = require('internal/errors');
const { isBuiltin } = require('internal/modules/builtins');
const { Module, makeRequire, moduleAt } = require('internal/modules/cjs');

/** @param {any} filename An absolute path or a `file:` URL. One that ends in a slash is a directory. */
function createRequire(filename) {
  let path = filename;
  if (typeof filename !== 'string' || filename[0] !== '/') {
    try {
      path = require('internal/url/file').fileURLToPath(filename);
    } catch {
      throw invalidArgValue('filename', filename, 'must be a file URL object, file URL string, or absolute path string');
    }
  }
  return makeRequire(moduleAt(path.endsWith('/') ? `${path}noop.js` : path));
}

/** @param {string} name */
const refuse = (name) => () => {
  throw unsupported(`module.${name}`);
};

module.exports = Object.assign(Module, {
  Module,
  builtinModules: Object.freeze(internalBinding('modules').builtinNames()),
  createRequire,
  isBuiltin,
  findPackageJSON: refuse('findPackageJSON'),
  register: refuse('register (loader hooks)'),
  registerHooks: refuse('registerHooks (loader hooks)'),
  stripTypeScriptTypes: refuse('stripTypeScriptTypes'),
  syncBuiltinESMExports: refuse('syncBuiltinESMExports'),
});
