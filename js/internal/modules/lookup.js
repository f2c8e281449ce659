// Where `require` looks. The loader knows Node's rules, and this file adds what a script or its environment can change.

const { invalidArgValue } = require('internal/errors/codes');
const { customization } = require('internal/modules/records');

const binding = internalBinding('modules');

/** @typedef {{ id?: string, filename?: string | null, paths?: string[], parent?: Parent | null }} Parent */

/**
 * @typedef {object} LookupOptions
 * @property {string[]} [paths] Directories to start from instead of the parent's.
 * @property {Iterable<string>} [conditions] All that apply in `"exports"` and `"imports"`.
 */

/**
 * Resolves a request to a filename. Returns the request itself if it names a builtin.
 * @param {string} request
 * @param {Parent | null | undefined} parent
 * @param {LookupOptions | undefined} options
 * @param {string[] | undefined} extensions Those to try, if they are not the loader's own.
 */
function lookUp(request, parent, options, extensions) {
  const conditions = options?.conditions === undefined ? customization.conditions.require : [...options.conditions];
  let failure;
  for (const { name, from } of attempts(request, parent, options?.paths)) {
    try {
      const resolved = binding.resolveRequire(name, from, conditions, extensions);
      return resolved.startsWith('node:') ? request : resolved;
    } catch (error) {
      // A fallback directory may lie outside the program's permissions. That counts as not finding the module there.
      if (error.code !== 'MODULE_NOT_FOUND' && !(failure && error.code === 'ERR_ACCESS_DENIED')) throw error;
      failure ??= error;
    }
  }
  throw Object.assign(failure, { requireStack: requireStack(parent) });
}

/**
 * Yields requests, each with the file, or the directory ending in a slash, from which to resolve it.
 * @type {(request: string, parent: Parent | null | undefined, paths?: string[]) => Generator<{ name: string, from: string }>}
 */
function* attempts(request, parent, paths) {
  if (paths === undefined) {
    yield { name: request, from: parent?.filename ?? `${process.cwd()}/` };
  } else {
    if (!Array.isArray(paths)) throw invalidArgValue('options.paths', paths);
    for (const path of paths.length > 0 ? paths : ['/']) {
      yield { name: request, from: `${require('node/path').resolve(path)}/` };
    }
  }
  if (request[0] === '/' || isRelative(request)) return;
  const added = (paths === undefined && parent?.paths?.filter((directory) => !isSearched(directory, parent))) || [];
  for (const directory of [...added, ...(process.env.NODE_PATH?.split(':') ?? [])]) {
    if (directory !== '') yield { name: `./${request}`, from: `${require('node/path').resolve(directory)}/` };
  }
}

/**
 * Whether the loader's own search, which respects `exports`, has covered a directory.
 * @type {(directory: string, parent: Parent) => boolean | undefined}
 */
function isSearched(directory, { filename }) {
  return directory.endsWith('/node_modules') && filename?.startsWith(directory.slice(0, -'node_modules'.length));
}

/** @param {string} request */
function isRelative(request) {
  return /^\.\.?(?:\/|$)/.test(request);
}

/** @param {Parent | null | undefined} parent */
function requireStack(parent) {
  const stack = [];
  for (; parent; parent = parent.parent) stack.push(parent.filename ?? parent.id);
  return stack;
}

/** @param {'import' | 'require'} kind Gives all the conditions that apply in this isolate. */
function conditionsFor(kind) {
  return ['node', kind, 'module-sync', ...require('internal/process/options').optionValues('--conditions')];
}

module.exports = { conditionsFor, isRelative, lookUp };
