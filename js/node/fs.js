// node:fs. Packages patch this object, so file streams call through it. Each operation is loaded on first use.

const { toSeconds } = require('internal/fs/arguments');
const { constants } = require('internal/fs/constants');
const { callbackForm, promiseForm, syncForm } = require('internal/fs/forms');
const { descriptorOperations, lazyClass, lazyFunction, pathOperations } = require('internal/fs/operations');
const { Dirent, Stats } = require('internal/fs/stats');
const { validateFunction } = require('internal/errors/validators');

const PROMISIFY = Symbol.for('nodejs.util.promisify.custom');

const ReadStream = lazyClass('internal/fs/streams', 'ReadStream');
const WriteStream = lazyClass('internal/fs/streams', 'WriteStream');

/** @type {Record<string, any>} */
const fs = {
  constants,
  Dir: lazyClass('internal/fs/dir', 'Dir'),
  Dirent,
  Stats,
  ReadStream,
  WriteStream,
  FileReadStream: ReadStream,
  FileWriteStream: WriteStream,
  // These are not arrow functions, since some programs call them with `new`.
  /** @type {(path: unknown, options?: unknown) => unknown} */
  createReadStream: function (path, options) {
    return new fs.ReadStream(path, options);
  },
  /** @type {(path: unknown, options?: unknown) => unknown} */
  createWriteStream: function (path, options) {
    return new fs.WriteStream(path, options);
  },
  watch: lazyFunction('internal/fs/watch', 'watch'),
  watchFile: lazyFunction('internal/fs/watch_file', 'watchFile'),
  unwatchFile: lazyFunction('internal/fs/watch_file', 'unwatchFile'),
  mkdtempDisposableSync: lazyFunction('internal/fs/tree', 'mkdtempDisposableSync'),
  // Only macOS has `lchmod`. Packages check whether it is defined.
  lchmod: undefined,
  lchmodSync: undefined,
  _toUnixTimestamp: toSeconds,
  get promises() {
    return require('node/fs/promises');
  },
};
require('internal/errors/unsupported').refuse(fs, 'fs', ['Utf8Stream']);

const operations = {
  ...pathOperations,
  ...descriptorOperations,
  realpath: lazyFunction('internal/fs/names', 'lexicalRealpath'),
};
for (const [name, operation] of Object.entries(operations)) {
  fs[name] = callbackForm(name, operation);
  fs[`${name}Sync`] = syncForm(`${name}Sync`, operation);
}
fs.realpath.native = callbackForm('native', pathOperations.realpath);
fs.realpathSync.native = syncForm('native', pathOperations.realpath);

// These operations give a count and the buffer. The sync form returns the count, the callback gets both as arguments,
// and the promise resolves to an object with both.
for (const name of ['read', 'readv', 'write', 'writev']) {
  const transfer = fs[`${name}Sync`];
  fs[`${name}Sync`] = (/** @type {unknown[]} */ ...args) => {
    const result = transfer(...args);
    return result.bytesRead ?? result.bytesWritten;
  };
  fs[name] = callbackForm(name, descriptorOperations[name], Object.values);
  Object.defineProperty(fs[name], PROMISIFY, { value: promiseForm(name, descriptorOperations[name]) });
}

const { close } = fs;
fs.close = (/** @type {unknown} */ fd, callback = throwIfAny) => close(fd, callback);

const exists = lazyFunction('internal/fs/read', 'exists');
const existsWithError = callbackForm('exists', exists);
fs.existsSync = syncForm('existsSync', exists);
fs.exists = function exists(/** @type {unknown} */ path, /** @type {(found: boolean) => void} */ callback) {
  validateFunction(callback, 'cb');
  existsWithError(path, (/** @type {null} */ _, /** @type {boolean} */ found) => callback(found));
};
Object.defineProperty(fs.exists, PROMISIFY, { value: promiseForm('exists', exists) });

const openAsBlob = lazyFunction('internal/fs/read', 'openAsBlob');
fs.openAsBlob = promiseForm('openAsBlob', openAsBlob);
fs.openAsBlobSync = syncForm('openAsBlobSync', openAsBlob);

/** @param {unknown} error */
function throwIfAny(error) {
  if (error) throw error;
}

module.exports = fs;
