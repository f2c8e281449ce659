// node:path/posix: paths with `/` as the separator. What it shares with win32 is in `internal/path/common`.

const { collapse, concatenate, createPathModule } = require('internal/path/common');
const { validateString } = require('internal/errors/validators');

/** Matches the parts of a path that `collapse` would change. Most paths have none. */
const REDUNDANT = /\/\/|(?:^|\/)\.\.?(?:\/|$)/;

/** @param {string[]} paths */
function resolve(...paths) {
  let resolved = '';
  let isRooted = false;
  for (let index = paths.length - 1; index >= -1 && !isRooted; index--) {
    const path = index >= 0 ? paths[index] : process.cwd();
    if (typeof path !== 'string') validateString(path, `paths[${index}]`);
    if (path === '') continue;
    resolved = resolved === '' ? path : `${path}/${resolved}`;
    isRooted = path[0] === '/';
  }
  resolved = normalize(resolved);
  return resolved.length > 1 && resolved.endsWith('/') ? resolved.slice(0, -1) : resolved;
}

/** @param {string} path */
function normalize(path) {
  const isRooted = isAbsolute(path);
  if (!REDUNDANT.test(path)) return path || '.';
  const segments = collapse(path, '/', isRooted);
  if (isRooted && segments === '') return '/';
  return `${isRooted ? '/' : ''}${segments || '.'}${path.endsWith('/') ? '/' : ''}`;
}

/** @param {string} path */
function isAbsolute(path) {
  validateString(path, 'path');
  return path[0] === '/';
}

/** @param {string[]} paths */
function join(...paths) {
  return normalize(concatenate(paths, '/'));
}

module.exports = createPathModule({
  sep: '/',
  delimiter: ':',
  rootLength: (/** @type {string} */ path) => (path[0] === '/' ? 1 : 0),
  fold: (/** @type {string} */ segment) => segment,
  resolve,
  normalize,
  isAbsolute,
  join,
  toNamespacedPath: (/** @type {unknown} */ path) => path,
});
