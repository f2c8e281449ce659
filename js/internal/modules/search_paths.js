// The parts of Node's CommonJS loader that only tools call: `Module._findPath` and its like.

const { isBuiltin } = require('internal/modules/builtins');
const { isRelative } = require('internal/modules/lookup');
const { resolve } = require('node/path');
const { URL, isURL } = require('web/url');

const binding = internalBinding('modules');

/** @type {(request: string, parent?: any) => string[] | null} */
function lookupPaths(request, parent) {
  if (isBuiltin(request)) return null;
  if (isRelative(request)) return [parent?.filename ? resolve(parent.filename, '..') : '.'];
  return [...(parent?.paths ?? []), ...(process.env.NODE_PATH?.split(':').filter(Boolean) ?? [])];
}

/** @type {(request: string, paths: string[] | null | undefined, extensions: string[] | undefined) => string | false} */
function findPath(request, paths, extensions) {
  const isPath = request[0] === '/' || isRelative(request);
  for (const directory of request[0] === '/' ? ['/'] : (paths ?? []).map((path) => resolve(path))) {
    // The loader's own search respects `"exports"`, and ends in this folder if the package is here.
    const [packageName] = /^(?:@[^/]*\/)?[^/]*/.exec(request) ?? [];
    const isPackage = !isPath && directory.endsWith('/node_modules') && kindOf(`${directory}/${packageName}`) === 1;
    try {
      const name = isPath || (isPackage && !isBuiltin(request)) ? request : `./${request}`;
      return binding.resolveRequire(name, `${directory}/`, undefined, extensions);
    } catch (error) {
      if (error.code !== 'MODULE_NOT_FOUND') throw error;
    }
  }
  return false;
}

/** @param {string} path Gives 0 for a file, 1 for a directory, and otherwise a negative number. */
function kindOf(path) {
  try {
    return require('node/fs').statSync(path).isDirectory() ? 1 : 0;
  } catch (error) {
    return error.errno ?? -1;
  }
}

/**
 * @param {unknown} specifier
 * @param {unknown} [base]
 * @returns {string | undefined}
 */
function findPackageJSON(specifier, base = 'data:') {
  const { coded, invalidArgType } = require('internal/errors/codes');
  const { fileURLToPath, pathToFileURL } = require('internal/url/file');
  if (specifier === undefined) throw coded(TypeError, 'ERR_MISSING_ARGS', 'The "specifier" argument must be specified');
  if (typeof base !== 'string' && !isURL(base)) throw invalidArgType('base', 'of type string', base);
  const name = `${specifier}`;
  const parentURL = `${base}`[0] === '/' ? pathToFileURL(`${base}`).href : `${base}`;
  if (/^(?:\.{0,2}(?:\/|$)|file:)/.test(name)) {
    const path = name[0] === '/' ? name : fileURLToPath(new URL(name, parentURL));
    return ancestorsOf(path)
      .map((directory) => resolve(directory, 'package.json'))
      .find((manifest) => kindOf(manifest) === 0);
  }
  const [packageName] = /^(?:@[^/]*\/)?[^/]*/.exec(name) ?? [];
  const root = ancestorsOf(fileURLToPath(parentURL))
    .map((directory) => resolve(directory, `node_modules/${packageName}`))
    .find((directory) => kindOf(directory) === 1);
  if (root === undefined) throw coded(Error, 'ERR_MODULE_NOT_FOUND', `Cannot find package '${name}' from ${base}`);
  return kindOf(`${root}/package.json`) === 0 ? `${root}/package.json` : undefined;
}

/** @param {string} path Comes first itself. */
function ancestorsOf(path) {
  const parts = resolve(path).split('/');
  return parts.map((_, index) => parts.slice(0, parts.length - index).join('/') || '/');
}

module.exports = { findPackageJSON, findPath, kindOf, lookupPaths };
