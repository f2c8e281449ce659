// `opendir` and Dir: reading a directory a few entries at a time.

const { coded } = require('internal/errors/codes');
const { toOptions, toPath } = require('internal/fs/arguments');
const { perform, syncForm } = require('internal/fs/forms');
const { encode, join, needsBytes } = require('internal/fs/names');
const { Dirent } = require('internal/fs/stats');
const { nextTick } = require('internal/loop/ticks');
const { validateFunction, validateInteger } = require('internal/errors/validators');
const { invalidThis, missingArguments } = require('internal/webidl/common');

const binding = internalBinding('fs');

/** @typedef {import('internal/fs/forms').Steps} Steps */

const performSync = syncForm('performSync', (steps) => steps);

/** @type {import('internal/fs/forms').Operation} */
function* opendir(directory, options) {
  const path = toPath(directory);
  const { encoding, bufferSize = 32, recursive } = toOptions(options);
  validateInteger(bufferSize, 'options.bufferSize', 1, 2 ** 32 - 1);
  return new Dir(yield (done) => binding.opendir(path, done), path, { encoding, bufferSize, recursive });
}

class Dir {
  #path;
  #options;
  /** @type {{ handle: object, path: FsPath } | undefined} The directory that is being read. */
  #current;
  /** @type {FsPath[]} The directories that a recursive walk has yet to read. */
  #subdirectories = [];
  /** @type {[FsPath, number][]} Entries that have been read ahead, last first. */
  #entries = [];
  #closed = false;
  /** @type {Promise<unknown>} The latest asynchronous call. Each call waits for the one before. */
  #lastCall = Promise.resolve();
  #pendingCalls = 0;

  /**
   * @param {object} handle
   * @param {FsPath} path
   * @param {Record<string, any>} options
   */
  constructor(handle, path, options) {
    if (handle === undefined) throw missingArguments('handle');
    this.#path = path;
    this.#options = options;
    this.#current = { handle, path };
  }

  get path() {
    if (!(#path in this)) throw invalidThis('Dir');
    return this.#path;
  }

  /** @param {Function} [callback] */
  read(callback) {
    if (callback !== undefined) this.#checkOpen();
    return this.#runAsync(this.#read(), callback);
  }

  readSync() {
    return this.#runSync(this.#read());
  }

  /** @param {Function} [callback] */
  close(callback) {
    return this.#runAsync(this.#close(), callback);
  }

  closeSync() {
    this.#runSync(this.#close());
  }

  async *entries() {
    try {
      for (;;) {
        const entry = await this.read();
        if (entry === null) break;
        yield entry;
      }
    } finally {
      await this[Symbol.asyncDispose]();
    }
  }

  [Symbol.asyncIterator]() {
    return this.entries();
  }

  [Symbol.dispose]() {
    if (!this.#closed) this.closeSync();
  }

  async [Symbol.asyncDispose]() {
    await this.#lastCall;
    if (!this.#closed) await this.close();
  }

  /** @returns {Steps} */
  *#read() {
    this.#checkOpen();
    const { encoding, bufferSize, recursive } = this.#options;
    while (this.#current || this.#subdirectories.length > 0) {
      const path = this.#current?.path ?? /** @type {FsPath} */ (this.#subdirectories.pop());
      this.#current ??= { path, handle: /** @type {object} */ (yield (done) => binding.opendir(path, done)) };
      const { handle } = this.#current;
      if (this.#entries.length === 0) {
        const batch = yield (done) => binding.nextEntries(handle, bufferSize, needsBytes(encoding), done);
        this.#entries = batch.toReversed();
      }
      const [name, type] = this.#entries.pop() ?? [];
      if (name !== undefined) {
        const entry = /** @type {any} */ (new Dirent(encode(name, encoding), Number(type), path));
        if (recursive && entry.isDirectory()) this.#subdirectories.push(join(path, name));
        return entry;
      }
      yield* this.#closeCurrent();
    }
    return null;
  }

  /** @returns {Steps} */
  *#close() {
    this.#checkOpen();
    this.#closed = true;
    yield* this.#closeCurrent();
  }

  /** @returns {Steps} */
  *#closeCurrent() {
    const handle = this.#current?.handle;
    this.#current = undefined;
    if (handle) yield (done) => binding.closedir(handle, done);
  }

  #checkOpen() {
    if (this.#closed) throw coded(Error, 'ERR_DIR_CLOSED', 'Directory handle was closed');
  }

  /** @param {Steps} steps */
  #runSync(steps) {
    this.#checkOpen();
    if (this.#pendingCalls === 0) return performSync(steps);
    throw coded(
      Error,
      'ERR_DIR_CONCURRENT_OPERATION',
      'Cannot do synchronous work on directory handle with concurrent asynchronous operations',
    );
  }

  /**
   * @param {Steps} steps
   * @param {any} callback
   */
  #runAsync(steps, callback) {
    if (callback !== undefined) validateFunction(callback, 'callback');
    const isIdle = this.#pendingCalls === 0;
    this.#pendingCalls++;
    const turn = isIdle ? perform(steps) : this.#lastCall.then(() => perform(steps));
    const result = turn.finally(() => this.#pendingCalls--);
    this.#lastCall = result.catch(() => {});
    if (callback === undefined) return result.then();
    result.then(
      (value) => nextTick(callback, null, value),
      (error) => nextTick(callback, error),
    );
    return undefined;
  }
}

module.exports = { Dir, opendir };
