// Making, moving and removing the entries of directories. internal/fs/forms explains the shape of these operations.

const { invalidArgValue } = require('internal/errors/codes');
const { toBits, toBoolean, toMode, toOptions, toPath } = require('internal/fs/arguments');
const { pause, perform, syncForm } = require('internal/fs/forms');
const { encode, join, needsBytes } = require('internal/fs/names');
const { lstat } = require('internal/fs/read');
const { validateInteger, validateObject } = require('internal/errors/validators');

const binding = internalBinding('fs');

/** @typedef {import('internal/fs/forms').Operation} Operation */

/** The failures of `rm` that may be temporary, and are worth a retry. */
const TRANSIENT = ['EBUSY', 'EMFILE', 'ENFILE', 'ENOTEMPTY', 'EPERM'];

/** @type {Operation} */
function* mkdir(directory, options) {
  const { mode, recursive } = typeof options === 'object' ? (options ?? {}) : { mode: options };
  const path = toPath(directory);
  const bits = toMode(mode, 0o777);
  if (!toBoolean(recursive, 'recursive')) return yield (done) => binding.mkdir(path, bits, done);
  return yield (done) => binding.mkdirAll(path, bits, done);
}

/** @type {Operation} */
function* mkdtemp(start, options) {
  const { encoding } = toOptions(options);
  const prefix = toPath(start, 'prefix');
  return encode(yield (done) => binding.mkdtemp(prefix, needsBytes(encoding), done), encoding);
}

/** @type {(prefix: unknown, options: unknown) => object} */
function mkdtempDisposableSync(prefix, options) {
  const path = syncForm('mkdtempSync', mkdtemp)(prefix, options);
  const remove = syncForm('remove', remover(path));
  return { path, remove, [Symbol.dispose]: remove };
}

/** @type {(prefix: unknown, options: unknown) => Promise<object>} */
async function mkdtempDisposable(prefix, options) {
  const path = await perform(mkdtemp(prefix, options));
  const removal = remover(path);
  const remove = () => perform(removal());
  return { __proto__: null, path, remove, [Symbol.asyncDispose]: remove };
}

/**
 * Returns an operation that removes `path`, and finds the same directory after a `chdir`.
 * @type {(path: FsPath) => Operation}
 */
function remover(path) {
  const isAbsolute = path[0] === '/' || path[0] === 0x2f;
  const absolute = isAbsolute ? path : join(process.cwd(), path);
  return () => rm(absolute, { recursive: true, force: true });
}

/** @type {Operation} */
function* rmdir(directory, options = {}) {
  const path = toPath(directory);
  validateObject(options, 'options');
  if (options.recursive !== undefined) {
    throw invalidArgValue('options.recursive', options.recursive, 'is no longer supported');
  }
  yield (done) => binding.rmdir(path, done);
}

/** @type {Operation} */
function* unlink(file) {
  const path = toPath(file);
  yield (done) => binding.unlink(path, done);
}

/** @type {Operation} */
function* rm(file, options = {}) {
  const path = toPath(file);
  validateObject(options, 'options');
  const force = toBoolean(options.force, 'force');
  const recursive = toBoolean(options.recursive, 'recursive');
  const { maxRetries = 0, retryDelay = 100 } = options;
  validateInteger(retryDelay, 'options.retryDelay', 0, 2 ** 31 - 1);
  validateInteger(maxRetries, 'options.maxRetries', 0, 2 ** 32 - 1);

  for (let attempt = 1; ; attempt++) {
    try {
      const stats = yield* lstat(path);
      if (!stats.isDirectory()) return yield* unlink(path);
      if (!recursive) throw refusal('ERR_FS_EISDIR', 'Path is a directory', 'rm', 'EISDIR', path);
      return yield (done) => binding.removeAll(path, done);
    } catch (error) {
      if (force && error.code === 'ENOENT') return undefined;
      if (!recursive || attempt > maxRetries || !TRANSIENT.includes(error.code)) throw error;
    }
    yield pause(attempt * retryDelay);
  }
}

/** @type {Operation} */
function* rename(oldPath, newPath) {
  const from = toPath(oldPath, 'oldPath');
  const to = toPath(newPath, 'newPath');
  yield (done) => binding.rename(from, to, done);
}

/** @type {Operation} */
function* link(existingPath, newPath) {
  const from = toPath(existingPath, 'existingPath');
  const to = toPath(newPath, 'newPath');
  yield (done) => binding.link(from, to, done);
}

/** @type {Operation} `type` is checked and then ignored, because only Windows has types of links. */
function* symlink(target, path, type) {
  if (![undefined, null, 'dir', 'file', 'junction'].includes(type)) {
    throw invalidArgValue('type', type, "must be one of: 'dir', 'file', 'junction', null, undefined");
  }
  const from = toPath(target, 'target');
  const to = toPath(path);
  yield (done) => binding.symlink(from, to, done);
}

/** @type {Operation} */
function* copyFile(src, dest, mode) {
  const from = toPath(src, 'src');
  const to = toPath(dest, 'dest');
  const bits = toBits(mode);
  yield (done) => binding.copyFile(from, to, bits, done);
}

/**
 * Makes a SystemError for an operation that was refused before any system call was made.
 * @type {(code: string, message: string, syscall: string, reason: string, path: FsPath) => Error}
 */
function refusal(code, message, syscall, reason, path) {
  const errno = Object.fromEntries(internalBinding('os').errnoConstants())[reason];
  const info = { code: reason, message, path: `${path}`, syscall, errno };
  return require('internal/errors/system').systemError(
    code,
    `${message}: ${syscall} returned ${reason} for ${path}`,
    info,
  );
}

module.exports = {
  copyFile,
  link,
  mkdir,
  mkdtemp,
  mkdtempDisposable,
  mkdtempDisposableSync,
  refusal,
  rename,
  rm,
  rmdir,
  symlink,
  unlink,
};
