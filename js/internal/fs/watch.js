// `fs.watch`, as an emitter and as an async iterator.

const { Buffer } = require('internal/buffer/index');
const { coded, invalidArgType, invalidArgValue } = require('internal/errors/codes');
const { KeepAlive, getContext, setContext } = require('internal/loop/state');
const { addAbortListener } = require('internal/events/abort');
const { toBoolean, toOptions, toPath } = require('internal/fs/arguments');
const { syncForm } = require('internal/fs/forms');
const { Mask, subscribe } = require('internal/fs/inotify');
const { encode, readdir } = require('internal/fs/names');
const { nextTick } = require('internal/loop/ticks');
const { validateFunction, validateInteger, validateObject } = require('internal/errors/validators');
const EventEmitter = /** @type {any} */ (require('node/events'));
const { basename, join, matchesGlob, resolve } = require('node/path');

const readdirSync = syncForm('readdirSync', readdir);

/** @type {(file: unknown, options?: any, listener?: any) => FSWatcher} */
function watch(file, options, listener) {
  if (typeof options === 'function') listener = options;
  if (listener !== undefined) validateFunction(listener, 'listener');
  const watcher = new FSWatcher(toPath(file, 'filename'), toOptions(options));
  return listener ? watcher.on('change', listener) : watcher;
}

class FSWatcher extends EventEmitter {
  /** @type {Map<string, () => void>} How to stop each watch, by its path below the root. */
  #watches = new Map();
  #keepAlive = new KeepAlive();
  #context = getContext();
  #closed = false;
  #root;
  #encoding;
  #recursive;
  #isIgnored;
  #aborting;

  /**
   * @param {FsPath} path
   * @param {Record<string, any>} options
   */
  constructor(path, { encoding, ignore, persistent, recursive, signal, throwIfNoEntry }) {
    super();
    this.#encoding = encoding || 'utf8';
    this.#recursive = toBoolean(recursive ?? undefined, 'recursive');
    this.#isIgnored = readIgnore(ignore ?? []);
    this.#root = resolve(encode(path, 'utf8'));
    this.#keepAlive.setReferenced(toBoolean(persistent ?? undefined, 'persistent', true));
    const mustExist = toBoolean(throwIfNoEntry, 'throwIfNoEntry', true);
    try {
      this.#watch(path, '');
      if (this.#recursive) this.#watchBelow('');
      this.#keepAlive.setActive(true);
    } catch (error) {
      this.#unwatch('');
      if (mustExist || error.code !== 'ENOENT') throw Object.assign(error, { filename: error.path });
    }
    this.#aborting = signal && addAbortListener(signal, () => this.close());
  }

  close() {
    if (this.#closed) return;
    this.#closed = true;
    this.#unwatch('');
    this.#keepAlive.setActive(false);
    this.#aborting?.[Symbol.dispose]();
    nextTick(() => this.emit('close'));
  }

  ref() {
    this.#keepAlive.setReferenced(true);
    return this;
  }

  unref() {
    this.#keepAlive.setReferenced(false);
    return this;
  }

  /** @type {(path: FsPath, relative: string) => void} */
  #watch(path, relative) {
    const stop = subscribe(path, (mask, name) => this.#onChange(relative, mask, name));
    this.#watches.get(relative)?.();
    this.#watches.set(relative, stop);
  }

  /**
   * Watches the directories below `relative`, and returns every path found there. Links are not followed.
   * @type {(relative: string) => string[]}
   */
  #watchBelow(relative) {
    const found = [];
    const directories = [relative];
    for (const directory of directories) {
      try {
        // Watch first and list second, so that a file made between the two is not missed.
        if (directory !== '') this.#watch(join(this.#root, directory), directory);
        for (const entry of readdirSync(join(this.#root, directory), { withFileTypes: true })) {
          const child = join(directory, entry.name);
          if (this.#isIgnored(child)) continue;
          found.push(child);
          if (entry.isDirectory()) directories.push(child);
        }
      } catch (error) {
        if (error.code !== 'ENOENT' && error.code !== 'ENOTDIR') throw error;
      }
    }
    return found;
  }

  /** @param {string} relative */
  #unwatch(relative) {
    for (const [directory, stop] of this.#watches) {
      if (relative !== '' && !`${directory}/`.startsWith(`${relative}/`)) continue;
      this.#watches.delete(directory);
      stop();
    }
  }

  /** @type {(directory: string, mask: number, name: Uint8Array | undefined) => void} */
  #onChange(directory, mask, name) {
    setContext(this.#context);
    if (mask & Mask.overflow) return void this.emit('change', 'rename', null);
    // What happens to a subdirectory itself is also reported by its parent.
    if (mask & Mask.removed || (name === undefined && directory !== '')) return undefined;
    const path = name === undefined ? basename(this.#root) : join(directory, encode(name, 'utf8'));
    if (this.#isIgnored(path)) return undefined;
    const isRename = !(mask & (Mask.modified | Mask.attributes));

    /** @type {string[]} */
    let found = [];
    if (this.#recursive && isRename && mask & Mask.directory && name !== undefined) {
      this.#unwatch(path);
      try {
        if (!(mask & Mask.movedAway)) found = this.#watchBelow(path);
      } catch (error) {
        this.emit('error', error);
      }
    }
    this.#report(isRename ? 'rename' : 'change', directory === '' && name ? name : path);
    return found.forEach((child) => this.#report('rename', child));
  }

  /** @type {(type: string, name: FsPath) => void} */
  #report(type, name) {
    const bytes = typeof name === 'string' ? Buffer.from(name) : name;
    if (!this.#closed) this.emit('change', type, encode(bytes, this.#encoding));
  }
}

/** @type {(ignore: unknown) => (path: string) => boolean} */
function readIgnore(ignore) {
  const tests = [ignore].flat().map((rule) => {
    if (typeof rule === 'function') return rule;
    if (require('internal/language/types').isRegExp(rule)) {
      return (/** @type {string} */ path) => path.search(/** @type {RegExp} */ (rule)) >= 0;
    }
    if (typeof rule !== 'string') {
      throw invalidArgType('options.ignore', 'of type string or function or an instance of RegExp', rule);
    }
    if (rule === '') throw invalidArgValue('options.ignore', rule, 'must be a non-empty string');
    return (/** @type {string} */ path) => matchesGlob(rule.includes('/') ? path : basename(path), rule);
  });
  return (path) => tests.some((test) => test(path));
}

/** @type {(file: unknown, options?: any) => AsyncGenerator<object>} */
async function* watchIterator(file, options = {}) {
  const path = toPath(file, 'filename');
  validateObject(options, 'options');
  const { maxQueue = 2048, overflow = 'ignore', signal } = toOptions(options);
  validateInteger(maxQueue, 'options.maxQueue');
  if (!['ignore', 'error', 'throw'].includes(overflow)) {
    throw invalidArgValue('options.overflow', overflow, "must be one of: 'ignore', 'error'");
  }
  if (signal?.aborted) throw require('internal/events/abort').abortError(signal);

  /** @type {object[]} */
  const queue = [];
  /** @type {Error | undefined} */
  let failure;
  let arrival = Promise.withResolvers();
  const fail = (/** @type {Error} */ error) => {
    failure ??= error;
    arrival.resolve(undefined);
  };
  const watcher = new FSWatcher(path, options)
    .on('error', fail)
    .on('close', () => signal?.aborted && fail(require('internal/events/abort').abortError(signal)));
  watcher.on('change', (/** @type {string} */ eventType, /** @type {unknown} */ filename) => {
    if (queue.length < maxQueue) {
      queue.push({ __proto__: null, eventType, filename });
      arrival.resolve(undefined);
    } else if (overflow === 'ignore') {
      require('internal/errors/warnings').emitWarning('fs.watch maxQueue exceeded');
    } else {
      fail(coded(Error, 'ERR_FS_WATCH_QUEUE_OVERFLOW', `fs.watch() queued more than ${maxQueue} events`));
    }
  });
  try {
    for (;;) {
      await arrival.promise;
      arrival = Promise.withResolvers();
      if (failure) throw failure;
      if (queue.length > 1) arrival.resolve(undefined);
      yield /** @type {object} */ (queue.shift());
    }
  } finally {
    watcher.close();
  }
}

module.exports = { watch, watchIterator };
