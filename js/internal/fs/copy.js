// `cp`: copying a tree. internal/fs/forms explains the shape of these operations.

const { coded, incompatibleOptions } = require('internal/errors/codes');
const { toBits, toBoolean, toPath } = require('internal/fs/arguments');
const { chmod, utimes } = require('internal/fs/attributes');
const { awaited } = require('internal/fs/forms');
const { encode, readdir, readlink, realpath } = require('internal/fs/names');
const { exists, lstat, stat } = require('internal/fs/read');
const { copyFile, mkdir, refusal, symlink, unlink } = require('internal/fs/tree');
const { validateFunction, validateObject } = require('internal/errors/validators');
const { dirname, join, resolve } = require('node/path');

/** @typedef {import('internal/fs/forms').Operation} Operation */

/** @type {Operation} */
function* cp(source, destination, options = {}) {
  const settings = readSettings(options);
  const src = encode(toPath(source, 'src'), 'utf8');
  const dest = encode(toPath(destination, 'dest'), 'utf8');
  yield* copyEntry(src, dest, settings, true);
}

/** @param {any} options */
function readSettings(options) {
  validateObject(options, 'options');
  const { filter, force, mode } = options;
  if (filter !== undefined) validateFunction(filter, 'options.filter');
  /** @type {Record<string, any>} */
  const settings = { filter, force: toBoolean(force, 'force', true), mode: toBits(mode) };
  for (const name of ['dereference', 'errorOnExist', 'preserveTimestamps', 'recursive', 'verbatimSymlinks']) {
    settings[name] = toBoolean(options[name], name);
  }
  if (settings.dereference && settings.verbatimSymlinks) throw incompatibleOptions('dereference', 'verbatimSymlinks');
  return settings;
}

/** @type {Operation} */
function* copyEntry(src, dest, settings, isRoot) {
  if (settings.filter && !(yield filterStep(settings.filter, src, dest))) return;
  const inspect = settings.dereference ? stat : lstat;
  const original = yield* inspect(src, { bigint: true });
  const existing = yield* inspect(dest, { bigint: true, throwIfNoEntry: false });
  checkPair(src, dest, original, existing);
  // A link that is followed can lead back to a directory above the copy, at any depth.
  if (original.isDirectory() && (isRoot || settings.dereference)) yield* checkNotInside(src, dest);
  if (isRoot) yield* mkdir(dirname(dest), { recursive: true });

  let copy = copyPlain;
  if (original.isDirectory()) copy = copyDirectory;
  else if (original.isSymbolicLink()) copy = copyLink;
  yield* copy(src, dest, original, existing, settings);
}

/** @type {(filter: Function, src: string, dest: string) => import('internal/fs/forms').Step} */
function filterStep(filter, src, dest) {
  return (done) => {
    const answer = awaited(() => filter(src, dest))(done);
    if (done || !(answer instanceof Promise)) return answer;
    throw coded(
      TypeError,
      'ERR_INVALID_RETURN_VALUE',
      'The "filter" function of cpSync must return a boolean, not a Promise',
    );
  };
}

/** @type {(src: string, dest: string, original: any, existing: any) => void} */
function checkPair(src, dest, original, existing) {
  const isDirectory = original.isDirectory();
  if (existing?.ino === original.ino && existing.dev === original.dev) {
    throw invalid('src and dest cannot be the same', dest);
  }
  if (existing && existing.isDirectory() !== isDirectory) {
    if (isDirectory) {
      const message = `Cannot overwrite a non-directory with the directory ${src}`;
      throw refusal('ERR_FS_CP_DIR_TO_NON_DIR', message, 'cp', 'EISDIR', dest);
    }
    const message = `Cannot overwrite a directory with the non-directory ${src}`;
    throw refusal('ERR_FS_CP_NON_DIR_TO_DIR', message, 'cp', 'ENOTDIR', dest);
  }
  if (original.isSocket()) throw refusal('ERR_FS_CP_SOCKET', 'Cannot copy a socket file', 'cp', 'EINVAL', src);
  if (original.isFIFO()) throw refusal('ERR_FS_CP_FIFO_PIPE', 'Cannot copy a FIFO pipe', 'cp', 'EINVAL', src);
}

/** @type {Operation} */
function* checkNotInside(src, dest) {
  let ancestor = resolve(dest);
  while (ancestor !== '/' && !(yield* exists(ancestor))) ancestor = dirname(ancestor);
  if (contains(yield* realpath(src), yield* realpath(ancestor))) {
    throw invalid(`Cannot copy ${src} to a subdirectory of itself`, dest);
  }
}

/** @type {Operation} */
function* copyDirectory(src, dest, original, existing, settings) {
  if (!settings.recursive) {
    throw refusal('ERR_FS_EISDIR', 'Path is a directory, and the recursive option is not set', 'cp', 'EISDIR', src);
  }
  if (!existing) yield* mkdir(dest);
  else if (settings.errorOnExist && !settings.force) throw alreadyExists(dest);
  for (const name of yield* readdir(src)) yield* copyEntry(join(src, name), join(dest, name), settings, false);
  // The mode is copied after the entries, since the mode may forbid writing to the directory.
  if (!existing) yield* chmod(dest, Number(original.mode));
  if (settings.preserveTimestamps) yield* copyTimes(original, dest);
}

/** @type {Operation} */
function* copyPlain(src, dest, original, existing, settings) {
  if (!(yield* makeRoom(dest, existing, settings))) return;
  yield* copyFile(src, dest, settings.mode);
  if (settings.preserveTimestamps) yield* copyTimes(original, dest);
}

/** @type {Operation} */
function* copyLink(src, dest, _, existing, settings) {
  const written = yield* readlink(src);
  const target = settings.verbatimSymlinks ? written : resolve(dirname(src), written);
  if (existing?.isSymbolicLink()) {
    const wanted = resolve(dirname(src), written);
    const replaced = resolve(dirname(dest), yield* readlink(dest));
    if (wanted !== replaced && (yield* exists(`${src}/`))) {
      if (contains(wanted, replaced)) throw invalid(`Cannot copy ${wanted} to a subdirectory of itself`, replaced);
      if (contains(replaced, wanted)) {
        throw refusal(
          'ERR_FS_CP_SYMLINK_TO_SUBDIRECTORY',
          `Cannot overwrite a link to ${replaced} with one to ${wanted}`,
          'cp',
          'EINVAL',
          dest,
        );
      }
    }
    if (!(yield* makeRoom(dest, existing, settings))) return;
  }
  yield* symlink(target, dest);
}

/** @type {Operation} Passes the times as strings, since `utimes` takes a negative number to mean now. */
function copyTimes({ atimeNs, mtimeNs }, dest) {
  return utimes(dest, `${atimeNs}e-9`, `${mtimeNs}e-9`);
}

/** @type {Operation} Removes an existing `dest` if `force` is set. Returns whether to go on with the copy. */
function* makeRoom(dest, existing, { force, errorOnExist }) {
  if (!existing) return true;
  if (force) yield* unlink(dest);
  else if (errorOnExist) throw alreadyExists(dest);
  return force;
}

/**
 * Whether `path` is in `directory` or is `directory` itself. Both paths are absolute.
 * @type {(directory: any, path: any) => boolean}
 */
function contains(directory, path) {
  return join(path, '/').startsWith(join(directory, '/'));
}

/** @type {(message: string, path: string) => Error} */
function invalid(message, path) {
  return refusal('ERR_FS_CP_EINVAL', message, 'cp', 'EINVAL', path);
}

/** @param {string} path */
function alreadyExists(path) {
  return refusal('ERR_FS_CP_EEXIST', 'Target already exists', 'cp', 'EEXIST', path);
}

module.exports = { cp };
