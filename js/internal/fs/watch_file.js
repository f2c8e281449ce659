// `fs.watchFile`: polling a file's statistics.

const { toPath } = require('internal/fs/arguments');
const { callbackForm } = require('internal/fs/forms');
const { encode } = require('internal/fs/names');
const { stat } = require('internal/fs/read');
const { toStats } = require('internal/fs/stats');
const { nextTick } = require('internal/loop/ticks');
const { clearTimeout, setTimeout } = require('internal/timers/index');
const { validateFunction, validateInteger } = require('internal/errors/validators');
const EventEmitter = /** @type {any} */ (require('node/events'));
const { resolve } = require('node/path');

/** The statistics that show a change. The access time is left out: a file that is only read has not changed. */
const COMPARED = ['dev', 'ino', 'mode', 'uid', 'gid', 'size', 'mtimeMs', 'ctimeMs', 'mtimeNs', 'ctimeNs'];

const statLater = callbackForm('stat', stat);

/** @type {Map<string, StatWatcher>} By absolute path. */
const watchers = new Map();

/** @type {(file: unknown, options: any, listener?: any) => StatWatcher} */
function watchFile(file, options, listener) {
  const path = toKey(file);
  if (typeof options !== 'object' || options === null) {
    listener = options;
    options = {};
  }
  validateFunction(listener, 'listener');
  const { bigint = false, interval = 5007, persistent = true } = options;
  validateInteger(interval, 'interval', 0, 2 ** 32 - 1);
  return watchers
    .getOrInsertComputed(path, () => new StatWatcher(path, bigint, interval, persistent))
    .on('change', listener);
}

/** @type {(file: unknown, listener?: unknown) => void} */
function unwatchFile(file, listener) {
  const watcher = watchers.get(toKey(file));
  if (typeof listener === 'function') watcher?.off('change', listener);
  else watcher?.removeAllListeners('change');
  if (watcher?.listenerCount('change') === 0) watcher.stop();
}

/** @param {unknown} file */
function toKey(file) {
  return resolve(encode(toPath(file), 'utf8'));
}

class StatWatcher extends EventEmitter {
  #path;
  #bigint;
  #interval;
  #referenced;
  /** @type {any} */
  #timer;
  /** @type {any} The statistics of the file when it was last seen. */
  #previous;
  #wasMissing = false;

  /**
   * @param {string} path
   * @param {boolean} bigint
   * @param {number} interval
   * @param {boolean} persistent
   */
  constructor(path, bigint, interval, persistent) {
    super();
    this.#path = path;
    this.#bigint = bigint;
    this.#interval = Math.min(interval, 2 ** 31 - 1);
    this.#referenced = persistent;
    this.#poll();
  }

  stop() {
    if (!this.#isActive()) return;
    watchers.delete(this.#path);
    clearTimeout(this.#timer);
    nextTick(() => this.emit('stop'));
  }

  ref() {
    this.#referenced = true;
    this.#timer?.ref();
    return this;
  }

  unref() {
    this.#referenced = false;
    this.#timer?.unref();
    return this;
  }

  #isActive() {
    return watchers.get(this.#path) === this;
  }

  #poll() {
    statLater(this.#path, { bigint: this.#bigint }, (/** @type {unknown} */ _, /** @type {any} */ current) => {
      if (!this.#isActive()) return;
      this.#timer = setTimeout(() => this.#poll(), this.#interval);
      if (!this.#referenced) this.#timer.unref();

      const previous = this.#previous;
      const wasMissing = this.#wasMissing;
      this.#previous = current ?? previous;
      this.#wasMissing = !current;
      const changed =
        wasMissing !== !current || (current && previous && COMPARED.some((name) => current[name] !== previous[name]));
      if (changed) this.emit('change', current ?? this.#zeroes(), previous ?? this.#zeroes());
    });
  }

  /** The statistics reported for a missing file: all zeroes. */
  #zeroes() {
    return toStats(Array(18).fill(this.#bigint ? 0n : 0));
  }
}

module.exports = { unwatchFile, watchFile };
