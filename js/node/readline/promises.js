// node:readline/promises: the promise form of the line editor in `internal/readline/`.

const { invalidArgType } = require('internal/errors/codes');
const { escapes } = require('internal/readline/cursor');
const { InterfaceBase, askForPromise } = require('internal/readline/interface');
const { nextTick } = require('internal/loop/ticks');
const { validateBoolean, validateInteger } = require('internal/errors/validators');

class Interface extends /** @type {any} */ (InterfaceBase) {
  /** @param {unknown[]} args */
  constructor(...args) {
    super(args, complete);
  }

  /** @type {(query: string, options?: object) => Promise<string>} */
  question(query, options) {
    return askForPromise(this, query, options);
  }
}

/** @type {import('internal/readline/interface').Complete} */
function complete(rl, text, done) {
  try {
    Promise.resolve(rl.completer(text)).then((answer) => done(null, answer), done);
  } catch (error) {
    done(error);
  }
}

/** Collects movements of the cursor, to write them at once. */
class Readline {
  #stream;
  #autoCommit;
  #pending = '';

  /**
   * @param {any} stream
   * @param {{ autoCommit?: boolean }} [options]
   */
  constructor(stream, options) {
    if (typeof stream?.write !== 'function' || stream.writable === false) {
      throw invalidArgType('stream', 'an instance of Writable', stream);
    }
    this.#stream = stream;
    this.#autoCommit = options?.autoCommit ?? false;
    validateBoolean(this.#autoCommit, 'options.autoCommit');
  }

  /** @type {(x: number, y?: number) => this} */
  cursorTo(x, y) {
    validateInteger(x, 'x');
    if (y != null) validateInteger(y, 'y');
    return this.#add(escapes.cursorTo(x, y));
  }

  /** @type {(dx: number, dy: number) => this} */
  moveCursor(dx, dy) {
    if (!dx && !dy) return this;
    validateInteger(dx, 'dx');
    validateInteger(dy, 'dy');
    return this.#add(escapes.moveCursor(dx, dy));
  }

  /** @param {-1 | 0 | 1} direction */
  clearLine(direction) {
    validateInteger(direction, 'dir', -1, 1);
    return this.#add(escapes.clearLine(direction));
  }

  clearScreenDown() {
    return this.#add(escapes.clearScreenDown());
  }

  commit() {
    const text = this.#pending;
    this.rollback();
    return new Promise((resolve) => this.#stream.write(text, resolve));
  }

  rollback() {
    this.#pending = '';
    return this;
  }

  /** @param {string} text */
  #add(text) {
    if (this.#autoCommit) nextTick(() => this.#stream.write(text));
    else this.#pending += text;
    return this;
  }
}

/** @param {unknown[]} args */
function createInterface(...args) {
  return new Interface(...args);
}

module.exports = { Interface, Readline, createInterface };
