// What the POSIX and Windows flavours of node:path share: everything that comes after a path's root.

const { validateObject, validateString } = require('internal/errors/validators');

const SLASH = 0x2f;
const DOT = 0x2e;

/**
 * @typedef {object} Flavour
 * @property {string} sep
 * @property {string} delimiter
 * @property {(path: string) => number} rootLength How much of a path belongs to no segment.
 * @property {(segment: string) => string} fold Makes names that denote the same file equal.
 * @property {(...paths: string[]) => string} resolve
 * @property {(path: string) => string} normalize
 * @property {(path: string) => boolean} isAbsolute
 * @property {(...paths: string[]) => string} join
 * @property {(path: any) => any} toNamespacedPath
 */

/** @param {Flavour} flavour */
function createPathModule({
  rootLength,
  fold,
  sep,
  delimiter,
  resolve,
  normalize,
  isAbsolute,
  join,
  toNamespacedPath,
}) {
  const separator = sep.charCodeAt(0);

  /** @type {(path: string, index: number) => boolean} */
  const isSeparator = (path, index) => path.charCodeAt(index) === SLASH || path.charCodeAt(index) === separator;

  /** @type {(path: string, root: number) => [start: number, end: number]} */
  function lastSegment(path, root) {
    let end = path.length;
    while (end > root && isSeparator(path, end - 1)) end--;
    let start = end;
    while (start > root && !isSeparator(path, start - 1)) start--;
    return [start, end];
  }

  /** @type {(from: string, to: string) => string} */
  function relative(from, to) {
    validateString(from, 'from');
    validateString(to, 'to');
    const target = resolve(to);
    const up = resolve(from).split(sep).filter(Boolean);
    const down = target.split(sep).filter(Boolean);
    let shared = 0;
    while (shared < up.length && shared < down.length && fold(up[shared]) === fold(down[shared])) shared++;
    // No relative path leads to another drive or server.
    if (shared === 0 && rootLength(target) > 1) return target;
    return [...up.fill('..').slice(shared), ...down.slice(shared)].join(sep);
  }

  /** @param {string} path */
  function dirname(path) {
    validateString(path, 'path');
    const root = rootLength(path);
    const [start] = lastSegment(path, root);
    // POSIX lets a system give a meaning to exactly two leading slashes.
    if (sep === '/' && root === 1 && start === 2) return '//';
    return path.slice(0, Math.max(root, start - 1)) || '.';
  }

  /** @type {(path: string, suffix?: string) => string} */
  function basename(path, suffix = '') {
    validateString(suffix, 'suffix');
    validateString(path, 'path');
    if (suffix === path) return '';
    // The name of a network share counts as a base name, and a drive does not.
    const [start, end] = lastSegment(path, isSeparator(path, 0) ? 0 : rootLength(path));
    const base = path.slice(start, end);
    return base !== suffix && base.endsWith(suffix) ? base.slice(0, base.length - suffix.length) : base;
  }

  /** @param {string} path */
  function extname(path) {
    return extensionOf(basename(path));
  }

  /** @param {{ root?: string, dir?: string, base?: string, name?: string, ext?: string }} pathObject */
  function format(pathObject) {
    validateObject(pathObject, 'pathObject');
    const { root, name, ext } = pathObject;
    const dir = pathObject.dir || root;
    const base = pathObject.base || `${name || ''}${ext && ext[0] !== '.' ? '.' : ''}${ext || ''}`;
    return dir ? `${dir}${dir === root ? '' : sep}${base}` : base;
  }

  /** @param {string} path */
  function parse(path) {
    validateString(path, 'path');
    const root = rootLength(path);
    const [start, end] = lastSegment(path, root);
    const base = path.slice(start, end);
    const ext = extensionOf(base);
    const dir = path.slice(0, Math.max(root, start - 1));
    return { root: path.slice(0, root), dir, base, ext, name: base.slice(0, base.length - ext.length) };
  }

  /** @type {(path: string, pattern: string) => boolean} */
  function matchesGlob(path, pattern) {
    validateString(path, 'path');
    validateString(pattern, 'pattern');
    return require('internal/path/glob').matches(path.replaceAll(sep, '/'), pattern.replaceAll('\\', '/'));
  }

  return {
    resolve,
    normalize,
    isAbsolute,
    join,
    relative,
    toNamespacedPath,
    dirname,
    basename,
    extname,
    format,
    parse,
    matchesGlob,
    sep,
    delimiter,
    get win32() {
      return require('node/path/win32');
    },
    get posix() {
      return require('node/path/posix');
    },
    _makeLong: toNamespacedPath,
  };
}

/** @param {string} base */
function extensionOf(base) {
  const dot = base.lastIndexOf('.');
  return dot <= 0 || base === '..' ? '' : base.slice(dot);
}

/**
 * Drops empty and `.` segments, and lets each `..` cancel the segment before it.
 * @param {string} path A path whose only separator is `sep`.
 * @param {string} sep
 * @param {boolean} isRooted Whether there is nothing above the first segment.
 * @returns {string} The result, with no separator at either end.
 */
function collapse(path, sep, isRooted) {
  const kept = [];
  let above = 0;
  let start = 0;
  while (start < path.length) {
    let end = path.indexOf(sep, start);
    if (end < 0) end = path.length;
    const length = end - start;
    const onlyDots = length <= 2 && path.charCodeAt(start) === DOT && path.charCodeAt(end - 1) === DOT;
    if (!onlyDots) {
      if (length > 0) kept.push(path.slice(start, end));
    } else if (length === 2) {
      if (kept.length > above) {
        kept.pop();
      } else if (!isRooted) {
        kept.push('..');
        above = kept.length;
      }
    }
    start = end + 1;
  }
  return kept.join(sep);
}

/** @type {(paths: string[], sep: string) => string} Skips empty paths. */
function concatenate(paths, sep) {
  let joined = '';
  for (const path of paths) {
    validateString(path, 'path');
    if (path !== '') joined = joined === '' ? path : joined + sep + path;
  }
  return joined;
}

module.exports = { collapse, concatenate, createPathModule };
