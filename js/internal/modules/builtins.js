// The builtin modules that scripts may load. In the snapshot.

const { coded } = require('internal/errors/codes');
const { validateString } = require('internal/errors/validators');

/** @type {Record<string, string | undefined>} The builtins that are not in the folder named after their scheme. */
const IDS = { 'node:isoproc': 'isoproc/index', 'node:isoproc/host': 'isoproc/host' };

/** @param {string} url `node:` or `cloudflare:`, and a name. */
function requireBuiltin(url) {
  const module = internalBinding('builtins').find(IDS[url] ?? url.replace(':', '/'));
  if (module !== undefined) return module.exports;
  if (isBuiltin(url)) return require('internal/modules/unsupported').standIn(url.slice('node:'.length));
  throw coded(Error, 'ERR_UNKNOWN_BUILTIN_MODULE', `No such built-in module: ${url}`);
}

/** @type {Set<unknown> | undefined} */
let specifiers;

/** @param {unknown} specifier */
function isBuiltin(specifier) {
  specifiers ??= new Set(
    internalBinding('modules')
      .builtinNames()
      .flatMap((name) => (name.startsWith('node:') ? name : [name, `node:${name}`])),
  );
  return specifiers.has(specifier);
}

/** @param {string} id */
function getBuiltinModule(id) {
  validateString(id, 'id');
  return isBuiltin(id) ? requireBuiltin(id.startsWith('node:') ? id : `node:${id}`) : undefined;
}

module.exports = { getBuiltinModule, isBuiltin, requireBuiltin };
