// node:path/win32: paths that may start with a drive, a network share or a device.

const { collapse, concatenate, createPathModule } = require('internal/path/common');
const { validateString } = require('internal/errors/validators');

const ROOT = /^(?:[\\/]{2}[^\\/]+[\\/]+[^\\/]+|[a-z]:)?[\\/]?/i;
/** `\\?` and `\\.` are namespaces, and what follows them is an ordinary segment. */
const VOLUME = /^(?:\\\\[?.](?=\\+[^\\])|\\\\[^\\]+\\+[^\\]+|[a-z]:)/i;
const DEVICE = '(?:CON|PRN|AUX|NUL|(?:COM|LPT)[1-9¹²³]):';
const LEADING_DEVICE = new RegExp(`^${DEVICE}`, 'i');
const NAMESPACED_DEVICE = new RegExp(`^\\\\\\\\[?.]\\\\${DEVICE}`, 'i');
const DEVICE_SEGMENT = new RegExp(`(?:^|\\\\)${DEVICE}`, 'i');

/** @param {string[]} paths */
function resolve(...paths) {
  let volume = '';
  let rest = '';
  let isRooted = false;
  for (let index = paths.length - 1; index >= -1 && !(isRooted && volume); index--) {
    const path = index >= 0 ? paths[index] : process.cwd();
    validateString(path, `paths[${index}]`);
    const part = splitVolume(path);
    if (volume && part.volume && fold(volume) !== fold(part.volume)) continue;
    volume ||= part.volume;
    if (!isRooted) rest = `${part.rest}\\${rest}`;
    isRooted ||= part.isRooted;
  }
  return `${volume}${isRooted ? '\\' : ''}${collapse(rest, '\\', isRooted)}` || '.';
}

/** @param {string} path */
function normalize(path) {
  validateString(path, 'path');
  path = path.replaceAll('/', '\\');
  const device = (LEADING_DEVICE.exec(path) ?? NAMESPACED_DEVICE.exec(path))?.[0];
  const { volume, rest, isRooted } = device
    ? { volume: device, rest: path.slice(device.length), isRooted: device[0] === '\\' }
    : splitVolume(path);

  let tail = collapse(rest, '\\', isRooted) || (isRooted ? '' : '.');
  if (tail && path.endsWith('\\')) tail += '\\';
  if (isRooted) return `${volume}\\${tail}`;
  // A relative path must not turn into one that Windows reads as a drive or a device.
  const needsAnchor = device || (!volume && (/^[a-z]:/i.test(tail) || /:(?:\\|$)/.test(path)));
  return `${needsAnchor ? '.\\' : ''}${volume}${tail}`;
}

/** @param {string} path */
function isAbsolute(path) {
  validateString(path, 'path');
  return /^(?:[a-z]:)?[\\/]/i.test(path);
}

/** @param {string[]} paths */
function join(...paths) {
  let joined = concatenate(paths, '\\').replaceAll('/', '\\');
  // Only the first path can name a server: separators that meet at the start do not.
  if (!/^[\\/]{2}[^\\/]/.test(paths.find(Boolean) ?? '')) joined = joined.replace(/^\\+/, '\\');
  return DEVICE_SEGMENT.test(joined) ? joined : normalize(joined);
}

/** @param {unknown} path */
function toNamespacedPath(path) {
  if (typeof path !== 'string' || path === '') return path;
  const resolved = resolve(path);
  if (resolved.length <= 2) return path;
  if (/^\\\\[^?.]/.test(resolved)) return `\\\\?\\UNC${resolved.slice(1)}`;
  return /^[a-z]:\\/i.test(resolved) ? `\\\\?\\${resolved}` : resolved;
}

/** @param {string} path */
function splitVolume(path) {
  path = path.replaceAll('/', '\\');
  const volume = VOLUME.exec(path)?.[0] ?? '';
  const rest = path.slice(volume.length);
  return { volume: volume.replace(/(?<=[^\\])\\+/, '\\'), rest, isRooted: path[0] === '\\' || rest[0] === '\\' };
}

/** @param {string} segment */
function fold(segment) {
  return segment.toLowerCase();
}

module.exports = createPathModule({
  sep: '\\',
  delimiter: ';',
  rootLength: (/** @type {string} */ path) => ROOT.exec(path)?.[0].length ?? 0,
  fold,
  resolve,
  normalize,
  isAbsolute,
  join,
  toNamespacedPath,
});
