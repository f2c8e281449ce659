// Notices changes to files, for both kinds of watch mode. A file is watched through its folder, since many editors
// save by renaming a new file over the old one.

const { clearTimeout, setTimeout } = require('internal/timers/index');
const fs = require('node/fs');
const { dirname, join } = require('node/path');

/** Changes this close together are reported as one, since a save is several writes, and often of several files. */
const BATCH_TIME = 100;

class ChangeWatcher {
  /** @type {Map<string, { close(): void }>} By folder. */
  #watchers = new Map();
  /** @type {Set<string>} Files, and folders in which every entry counts. */
  #wanted = new Set();
  /** @type {Set<string>} */
  #changed = new Set();
  /** @type {unknown} */
  #timer;
  #hasWarned = false;
  #onChange;

  /** @param {(paths: Set<string>) => void} onChange */
  constructor(onChange) {
    this.#onChange = onChange;
  }

  /** @param {string} path Absolute. The file need not exist. */
  addFile(path) {
    this.#wanted.add(path);
    this.#watch(dirname(path), false);
  }

  /** @type {(path: string, recursive?: boolean) => void} */
  addFolder(path, recursive = false) {
    this.#wanted.add(path);
    this.#watch(path, recursive);
  }

  /** Forgets what has been added. The folders stay watched, since most will be added again. */
  clear() {
    this.#wanted.clear();
  }

  close() {
    clearTimeout(this.#timer);
    for (const watcher of this.#watchers.values()) watcher.close();
  }

  /** @type {(folder: string, recursive: boolean) => void} */
  #watch(folder, recursive) {
    try {
      // With the inode and the time of birth in the key, a folder that is removed and made again is watched again.
      const { ino, birthtimeMs } = fs.statSync(folder);
      const key = `${ino} ${birthtimeMs} ${recursive} ${folder}`;
      if (this.#watchers.has(key)) return;
      const watcher = fs.watch(folder, { recursive }, (/** @type {string} */ _, /** @type {string | null} */ name) => {
        const path = join(folder, name ?? '');
        if (this.#wanted.has(folder) || this.#wanted.has(path)) this.#note(path);
      });
      this.#watchers.set(key, watcher.on('error', this.#warn.bind(this)));
    } catch (error) {
      if (error.code !== 'ENOENT') this.#warn(error);
    }
  }

  /** @param {Error} error */
  #warn(error) {
    if (!this.#hasWarned) process.emitWarning(`Some changes will not be noticed: ${error.message}`);
    this.#hasWarned = true;
  }

  /** @param {string} path */
  #note(path) {
    this.#changed.add(path);
    // A file that changes all the time, such as a log, must not put the report off for good.
    this.#timer ??= setTimeout(() => {
      const changed = this.#changed;
      this.#changed = new Set();
      this.#timer = undefined;
      this.#onChange(changed);
    }, BATCH_TIME);
  }
}

/**
 * Returns a reader of text in which each path ends with a zero byte, as a program lists the modules that it loads.
 * @type {(onPath: (path: string) => void) => (text: string) => void}
 */
function pathReader(onPath) {
  let rest = '';
  return (text) => {
    const paths = (rest + text).split('\0');
    rest = paths.pop() ?? '';
    paths.forEach(onPath);
  };
}

module.exports = { ChangeWatcher, pathReader };
