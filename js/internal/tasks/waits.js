// Promises that another isolate settles, with their options and their cancellation.

const { invalidArgValue } = require('internal/errors/codes');
const { KeepAlive } = require('internal/loop/state');
const { SafeMap, SavedPromise } = require('internal/language/intrinsics');
const { clearTimeout, setTimeout } = require('internal/timers/index');
const {
  validateAbortSignal,
  validateBoolean,
  validateInteger,
  validateNumber,
  validateObject,
} = require('internal/errors/validators');

const binding = internalBinding('deadlock');

/** @type {Waits[]} */
const tables = [];

/** How many milliseconds a task gets to clean up, unless its `grace` option says otherwise. */
const DEFAULT_GRACE = 1000;

/**
 * `onWait` is called for each new wait, `onLastWait` when none is left, and `onSignalSent` when a signal is cloned.
 * @type {{ onWait?: () => void, onLastWait?: () => void, onSignalSent?: (signal: any) => void }}
 */
const hooks = { onWait: undefined, onLastWait: undefined, onSignalSent: undefined };

class Wait {
  /** @type {(value: any) => void} */
  resolve = noop;
  /** @type {(error: unknown) => void} */
  reject = noop;
  /** @type {(() => void) | undefined} */
  cleanUp;
  /** @type {any} Whatever the owner of the table needs in order to settle the wait. */
  detail;

  /**
   * @param {number} id
   * @param {string} reason What is waited for, as a deadlock's report shows it.
   */
  constructor(id, reason) {
    this.id = id;
    this.reason = reason;
    /** @type {Promise<any>} */
    this.promise = new SavedPromise((resolve, reject) => {
      this.resolve = resolve;
      this.reject = reject;
    });
  }
}

function noop() {}

/** How many waits there are, of all kinds. */
let total = 0;

/** How many slots `#recent` has in a `Waits`. A power of two. */
const RECENT_SLOTS = 2048;

/** A table of the waits of one kind, whose ids are consecutive. The table keeps the loop alive while it has any. */
class Waits {
  /**
   * Indexed by the low bits of each wait's id. A map that keeps filling and emptying would be slow.
   * @type {(Wait | undefined)[]}
   */
  #recent = [];
  /** @type {Map<number, Wait>} The waits whose slot in `#recent` a later wait has taken. */
  #older = new SafeMap();
  #count = 0;
  /**
   * The id of the first wait since the table was empty. Slots count from it, so a few waits at a time use few slots.
   */
  #first = 0;
  #alive = new KeepAlive(true);

  constructor() {
    tables.push(this);
    if (tables.length === 1) binding.enlist(describeAll);
  }

  all() {
    return [...this.#older.values(), ...this.#recent.filter((wait) => wait !== undefined)].sort((a, b) => a.id - b.id);
  }

  /** @type {(id: number, reason: string) => Wait} */
  add(id, reason) {
    if (this.#count++ === 0) this.#first = id;
    total++;
    const wait = new Wait(id, reason);
    const place = (id - this.#first) & (RECENT_SLOTS - 1);
    const displaced = this.#recent[place];
    if (displaced !== undefined) this.#older.set(displaced.id, displaced);
    this.#recent[place] = wait;
    this.#alive.setActive(true);
    hooks.onWait?.();
    return wait;
  }

  /** @param {number} id */
  peek(id) {
    const recent = this.#recent[(id - this.#first) & (RECENT_SLOTS - 1)];
    return recent?.id === id ? recent : this.#older.get(id);
  }

  /** @param {number} id */
  take(id) {
    const place = (id - this.#first) & (RECENT_SLOTS - 1);
    const isRecent = this.#recent[place]?.id === id;
    const wait = isRecent ? this.#recent[place] : this.#older.get(id);
    if (wait === undefined) return undefined;
    if (isRecent) this.#recent[place] = undefined;
    else this.#older.delete(id);
    total--;
    this.#count--;
    this.#alive.setActive(this.#count > 0);
    wait.cleanUp?.();
    if (total === 0) hooks.onLastWait?.();
    return wait;
  }
}

function isWaiting() {
  return total > 0;
}

/**
 * @param {Wait} wait
 * @param {{ signal?: any, timeout?: number }} options
 * @param {(timedOut: boolean) => void} abort
 */
function abortWith(wait, { signal, timeout }, abort) {
  const timer = timeout === undefined ? undefined : setTimeout(abort, timeout, true);
  const listener = signal && require('internal/events/abort').addAbortListener(signal, () => abort(false));
  wait.cleanUp = () => {
    clearTimeout(timer);
    listener?.[Symbol.dispose]();
  };
}

/** @type {(value: unknown, name: string) => void} */
const validateDelay = (value, name) => validateNumber(value, name, 0, 2 ** 31 - 1);

const RESOURCE_LIMITS = ['maxOldGenerationSizeMb', 'maxYoungGenerationSizeMb', 'codeRangeSizeMb', 'stackSizeMb'];

/**
 * Checks only the names of the limits. The natives check the numbers.
 * @type {(value: any, name: string) => void}
 */
function validateResourceLimits(value, name) {
  validateObject(value, name);
  const unknown = Object.keys(value).find((key) => !RESOURCE_LIMITS.includes(key));
  if (unknown !== undefined) throw invalidArgValue(name, unknown, `may have only ${RESOURCE_LIMITS.join(', ')}`);
}

/** @type {Record<string, (value: unknown, name: string) => void>} */
const CHECKS = {
  concurrency: (value, name) => validateInteger(value, name, 1),
  default: validateBoolean,
  grace: validateDelay,
  limit: (value, name) => value === Infinity || validateInteger(value, name, 1),
  maxIsolates: (value, name) => validateInteger(value, name, 1, 1024),
  ordered: validateBoolean,
  resourceLimits: validateResourceLimits,
  signal: validateAbortSignal,
  timeout: validateDelay,
  transfer: noop,
};

/**
 * @param {any} options
 * @param {string[]} allowed
 * @returns {Record<string, any>} The options that are not undefined.
 */
function readOptions(options = {}, allowed) {
  validateObject(options, 'options');
  const entries = Object.entries(options).filter(([, value]) => value !== undefined);
  for (const [name, value] of entries) {
    if (!allowed.includes(name)) throw invalidArgValue(`options.${name}`, value, `is not one of ${allowed.join(', ')}`);
    CHECKS[name](value, `options.${name}`);
  }
  return Object.fromEntries(entries);
}

function describeAll() {
  require('internal/tasks/deadlock').describeWaits(tables.flatMap((table) => table.all()));
}

module.exports = { DEFAULT_GRACE, Waits, abortWith, hooks, isWaiting, readOptions };
