// The file operations that return names of files. internal/fs/forms explains the shape of these operations.

const { toOptions, toPath } = require('internal/fs/arguments');
const { constants } = require('internal/fs/constants');
const { Dirent } = require('internal/fs/stats');
const { validateBoolean } = require('internal/errors/validators');

const binding = internalBinding('fs');

/** @typedef {import('internal/fs/forms').Operation} Operation */

/** @type {Operation} */
function* readdir(path, options) {
  const { encoding, recursive, withFileTypes } = toOptions(options);
  if (recursive != null) validateBoolean(recursive, 'options.recursive');

  const results = [];
  /** @type {{ directory: FsPath, prefix?: FsPath }[]} */
  const queue = [{ directory: toPath(path) }];
  for (const { directory, prefix } of queue) {
    const [names, types] = yield (done) => binding.readdir(directory, needsBytes(encoding), done);
    for (let index = 0; index < names.length; index++) {
      const name = names[index];
      const type = types[index];
      const relative = prefix ? join(prefix, name) : name;
      results.push(withFileTypes ? new Dirent(encode(name, encoding), type, directory) : encode(relative, encoding));
      if (!recursive || type === constants.UV_DIRENT_FILE) continue;
      const child = join(directory, name);
      if (type === constants.UV_DIRENT_DIR || (yield* leadsToDirectory(child))) {
        queue.push({ directory: child, prefix: relative });
      }
    }
  }
  return results;
}

/**
 * Whether `path` is a link to a directory. A cycle of links ends where the system refuses to follow any more.
 * @type {Operation}
 */
function* leadsToDirectory(path) {
  return yield (done) => binding.exists(join(path, './'), done);
}

/** @type {Operation} */
function* readlink(file, options) {
  const { encoding } = toOptions(options);
  const path = toPath(file);
  return encode(yield (done) => binding.readlink(path, needsBytes(encoding), done), encoding);
}

/** @type {Operation} The system's own `realpath`. */
function* realpath(file, options) {
  const { encoding } = toOptions(options);
  const path = toPath(file);
  return encode(yield (done) => binding.realpath(path, needsBytes(encoding), done), encoding);
}

/**
 * Node's `fs.realpath`: it resolves `..` before following links, and its error names the first part that fails.
 * @type {Operation}
 */
function* lexicalRealpath(file, options) {
  options = toOptions(options);
  const given = toPath(file);
  const path = require('node/path').resolve(typeof given === 'string' ? given : encode(given, 'utf8'));
  try {
    return yield* realpath(path, options);
  } catch (error) {
    // Look for the failing part from the end, since a restricted program may not look at the folders above its own.
    const { dirname } = require('node/path');
    let failing = path;
    while (failing !== '/' && !(yield (done) => binding.exists(dirname(failing), done))) failing = dirname(failing);
    if (error.code === 'ERR_ACCESS_DENIED' || failing === '/') throw error;
    for (const follow of [false, true]) yield (done) => binding.stat(failing, follow, false, false, done);
    throw error;
  }
}

/** @param {string | undefined} encoding */
function needsBytes(encoding) {
  return Boolean(encoding) && encoding !== 'utf8';
}

/** @type {(name: FsPath, encoding: string) => any} */
function encode(name, encoding) {
  if (typeof name === 'string') return name;
  /** @type {any} */
  const buffer = require('internal/buffer/index').asBuffer(name);
  return encoding === 'buffer' ? buffer : buffer.toString(encoding);
}

/** @type {(directory: FsPath, name: FsPath) => FsPath} */
function join(directory, name) {
  if (typeof directory === 'string' && typeof name === 'string') return require('node/path').join(directory, name);
  const { Buffer } = require('internal/buffer/index');
  return Buffer.concat([directory, '/', name].map((part) => Buffer.from(part)));
}

module.exports = { encode, join, lexicalRealpath, needsBytes, readdir, readlink, realpath };
