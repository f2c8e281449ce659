// `setImmediate`. In the snapshot.

const { BUDGETED, IMMEDIATES, KeepAlive, enterContext, fields, getContext } = require('internal/loop/state');
const { apply } = require('internal/language/intrinsics');
const { afterCallback } = require('internal/loop/ticks');
const { validateFunction } = require('internal/errors/validators');

const budget = internalBinding('budget');

/** @type {Immediate[]} The immediates for the loop's next pass. */
let queued = [];
/** @type {Immediate[]} The immediates of the present pass. Those before `position` have run. */
let running = [];
let position = 0;

/**
 * Ends an immediate, and calls its callback if `run` is set. Does nothing to an immediate that has already ended.
 * @type {(immediate: unknown, run: boolean) => void}
 */
let end;

class Immediate {
  #alive = new KeepAlive();
  #context = getContext();
  #callback;
  #args;

  static {
    end = (immediate, run) => {
      if (typeof immediate !== 'object' || immediate === null || !(#alive in immediate) || !immediate.#alive.active) {
        return;
      }
      immediate.#alive.setActive(false);
      if (fields[BUDGETED] > 0) budget.removeTimer();
      if (!run) return;
      enterContext(immediate.#context);
      apply(immediate.#callback, immediate, immediate.#args);
    };
  }

  /**
   * @param {Function} callback
   * @param {unknown[]} args
   */
  constructor(callback, args) {
    if (fields[BUDGETED] > 0) budget.addTimer();
    this.#callback = callback;
    this.#args = args;
    this.#alive.setActive(true);
  }

  ref() {
    this.#alive.setReferenced(true);
    return this;
  }

  unref() {
    this.#alive.setReferenced(false);
    return this;
  }

  hasRef() {
    return this.#alive.active && this.#alive.referenced;
  }

  /** As on a `Timeout`. */
  get _destroyed() {
    return !this.#alive.active;
  }

  [Symbol.dispose]() {
    end(this, false);
  }
}

/** @type {(callback: Function, ...args: unknown[]) => Immediate} */
function setImmediate(callback, ...args) {
  validateFunction(callback, 'callback');
  fields[IMMEDIATES] = 1;
  const immediate = new Immediate(callback, args);
  queued[queued.length] = immediate;
  return immediate;
}

/** @param {unknown} immediate */
function clearImmediate(immediate) {
  end(immediate, false);
}

/** @param {boolean} resuming Whether the engine is continuing this phase after a callback has thrown. */
function runImmediates(resuming) {
  if (!resuming) {
    running = queued;
    queued = [];
    position = 0;
    fields[IMMEDIATES] = 0;
  }
  while (position < running.length) {
    end(running[position++], true);
    afterCallback();
  }
  running.length = 0;
}

function pendingImmediates() {
  return [...running, ...queued];
}

module.exports = { clearImmediate, pendingImmediates, runImmediates, setImmediate };
