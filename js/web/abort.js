// AbortController and AbortSignal, as the DOM standard defines them.

const { invalidArgType } = require('internal/errors/codes');
const { getContext, setContext } = require('internal/loop/state');
const { inspectMembers } = require('internal/inspect/members');
const { domException, illegalConstructor } = require('internal/webidl/interfaces');
const { clearTimeout, setTimeout } = require('internal/timers/index');
const { validateInteger } = require('internal/errors/validators');
const { defineInterface, invalidThis } = require('internal/webidl/common');
const { EventTarget, defineEventHandler, emitValue, onListenersChanged, stateOf } = require('web/event_target');

const { hostKey } = internalBinding('extras');

const FROM_INSIDE = Symbol('FROM_INSIDE');
const FIRST_SWEEP = 64;
/** A timeout shorter than this always has a timer, so that it never seems to pass in the middle of a callback. */
const MIN_LAZY_DELAY = 100;
const MAX_TIMER_DELAY = 2 ** 31 - 1;

/** @type {[string]} */
const CLONED_BY = ['internal/messaging/signals'];

const clock = internalBinding('event_loop');

/** @type {(value: any) => value is AbortSignal} */
let isAbortSignal;
/** @type {(signal: AbortSignal, reason: unknown, isTimeout?: boolean) => void} */
let abort;
/**
 * Makes a signal that is aborted from outside the isolate. `create` is given the function that aborts the signal.
 * @type {(create: (abort: (reason: unknown) => void) => DeadlineLike) => AbortSignal}
 */
let signalWithDeadline;

/** @typedef {Pick<Deadline, 'missedAt' | 'setListening' | 'expire'>} DeadlineLike */

/**
 * The time at which an `AbortSignal.timeout` aborts. Apps make such a signal for each request and cannot cancel it, so
 * a deadline has a timer only while the signal has a listener. At other times, reading the signal checks the clock.
 */
class Deadline {
  #signal;
  #due;
  #context = getContext();
  /** @type {unknown} */
  #timer;
  /** @type {Set<AbortSignal> | undefined} The signals that have listeners, among the signal and its dependents. */
  #listenedTo;

  /** @param {AbortSignal} signal @param {number} delay */
  constructor(signal, delay) {
    this.#signal = signal;
    this.#due = clock.now() + delay;
  }

  /** The deadline's time, if that has passed with no timer set. Otherwise Infinity. */
  get missedAt() {
    return this.#timer === undefined && this.#due <= clock.now() ? this.#due : Infinity;
  }

  /** @param {AbortSignal} signal @param {boolean} listens */
  setListening(signal, listens) {
    this.#listenedTo ??= new Set();
    if (listens) this.#listenedTo.add(signal);
    else this.#listenedTo.delete(signal);
    if (this.#listenedTo.size === 0) {
      clearTimeout(this.#timer);
      this.#timer = undefined;
    } else if (this.#timer === undefined) {
      const outer = getContext();
      setContext(this.#context);
      try {
        this.#timer = setTimeout(timeOut, Math.ceil(this.#due - clock.now()), this.#signal).unref();
      } finally {
        setContext(outer);
      }
    }
  }

  expire() {
    timeOut(this.#signal);
  }
}

/**
 * The signals that `AbortSignal.any` has derived from one source. A source can outlive millions of derived signals, so
 * it keeps alive only the signals that have listeners.
 */
class Dependents {
  /** @type {Map<WeakRef<AbortSignal>, AbortSignal | undefined>} */
  links = new Map();
  #nextSweep = FIRST_SWEEP;

  /** @param {WeakRef<AbortSignal>} link */
  add(link) {
    this.links.set(link, undefined);
    if (this.links.size < this.#nextSweep) return;
    for (const other of this.links.keys()) {
      if (other.deref() === undefined) this.links.delete(other);
    }
    this.#nextSweep = FIRST_SWEEP + 2 * this.links.size;
  }
}

class AbortSignal extends EventTarget {
  /** @type {unknown} Undefined until the signal aborts. */
  #reason;
  /** @type {Dependents | undefined} */
  #dependents;
  /** @type {{ link: WeakRef<AbortSignal>, sources: Set<Dependents> } | undefined} Set by `any`. */
  #derivation;
  /** @type {DeadlineLike[] | undefined} This signal's own deadline, or the deadlines of its sources. */
  #deadlines;

  /** @param {symbol} [key] */
  constructor(key = undefined) {
    if (key !== FROM_INSIDE) throw illegalConstructor();
    super();
    // One signal often cancels many operations, which is no leak.
    stateOf(this).maxListeners = 0;
    // `markCloneable`, inlined for speed.
    /** @type {any} */ (this)[hostKey] = CLONED_BY;
  }

  static {
    isAbortSignal = /** @returns {value is AbortSignal} */ (value) => Object(value) === value && #reason in value;
    abort = (signal, reason, isTimeout) => {
      if (signal.#reason !== undefined) return;
      const affected = [signal];
      for (const link of signal.#dependents?.links.keys() ?? []) {
        const dependent = link.deref();
        if (dependent !== undefined) affected.push(dependent);
      }
      // A deadline of one of these signals may have passed unnoticed. If so, that timeout is the signal's reason.
      if (!isTimeout) for (const one of affected) one.#checkDeadlines();
      const unsettled = affected.filter((one) => one.#reason === undefined);
      for (const one of unsettled) one.#settle(reason);
      for (const one of unsettled) emitValue(one, 'abort', undefined, createEvent);
    };
    signalWithDeadline = (create) => {
      const signal = new AbortSignal(FROM_INSIDE);
      signal.#deadlines = [create((reason) => abort(signal, reason, true))];
      signal.#checkDeadlines();
      return signal;
    };
  }

  /** @param {unknown} [reason] */
  static abort(reason = abortError()) {
    const signal = new AbortSignal(FROM_INSIDE);
    signal.#reason = reason;
    return signal;
  }

  /**
   * Returns a signal that aborts after `delay` milliseconds. Its timer does not keep the program alive.
   * @param {number} delay
   */
  static timeout(delay) {
    validateInteger(delay, 'delay', 0, 2 ** 32 - 1);
    const signal = new AbortSignal(FROM_INSIDE);
    if (delay < MIN_LAZY_DELAY || delay > MAX_TIMER_DELAY) setTimeout(timeOut, delay, signal).unref();
    else signal.#deadlines = [new Deadline(signal, delay)];
    return signal;
  }

  /** @param {Iterable<AbortSignal>} signals */
  static any(signals) {
    if (typeof signals !== 'object' || typeof signals?.[Symbol.iterator] !== 'function') {
      throw invalidArgType('signals', 'an iterable', signals);
    }
    const list = Array.from(signals, (signal, index) => {
      if (!isAbortSignal(signal)) throw invalidArgType(`signals[${index}]`, 'an instance of AbortSignal', signal);
      return signal;
    });
    const result = new AbortSignal(FROM_INSIDE);
    result.#reason = list.map((signal) => signal.#checkDeadlines()).find((reason) => reason !== undefined);
    if (result.#reason !== undefined) return result;

    // A derived signal passes on its own sources, so that there are no chains.
    const sources = new Set(
      list.flatMap((signal) => {
        if (signal.#derivation !== undefined) return [...signal.#derivation.sources];
        signal.#dependents ??= new Dependents();
        return [signal.#dependents];
      }),
    );
    const link = new WeakRef(result);
    for (const source of sources) source.add(link);
    result.#derivation = { link, sources };
    const deadlines = new Set(list.flatMap((signal) => signal.#deadlines ?? []));
    if (deadlines.size > 0) result.#deadlines = [...deadlines];
    return result;
  }

  get aborted() {
    return checked(this).#checkDeadlines() !== undefined;
  }
  get reason() {
    return checked(this).#checkDeadlines();
  }

  throwIfAborted() {
    if (checked(this).#checkDeadlines() !== undefined) throw this.#reason;
  }

  /**
   * Aborts the signal if one of its deadlines has passed with no timer set. Returns the reason, if the signal has
   * aborted.
   */
  #checkDeadlines() {
    const first = this.#deadlines?.reduce((one, other) => (other.missedAt < one.missedAt ? other : one));
    if (first !== undefined && first.missedAt < Infinity) first.expire();
    return this.#reason;
  }

  /** @param {unknown} reason */
  #settle(reason) {
    this.#reason = reason;
    this.#deadlines?.forEach((deadline) => deadline.setListening(this, false));
    const derivation = this.#derivation;
    derivation?.sources.forEach((source) => source.links.delete(derivation.link));
    this.#dependents = undefined;
    this.#derivation = undefined;
    this.#deadlines = undefined;
  }

  /** @type {(type: string, count: number) => void} */
  [onListenersChanged](type, count) {
    if (type !== 'abort') return;
    this.#deadlines?.forEach((deadline) => deadline.setListening(this, count > 0));
    if (this.#derivation === undefined) return;
    const { link, sources } = this.#derivation;
    for (const source of sources) source.links.set(link, count > 0 ? this : undefined);
  }
}

class AbortController {
  /** @type {AbortSignal | undefined} */
  #signal;

  get signal() {
    this.#signal ??= new AbortSignal(FROM_INSIDE);
    return this.#signal;
  }

  /** @param {unknown} [reason] */
  abort(reason = abortError()) {
    this.#signal ??= new AbortSignal(FROM_INSIDE);
    abort(this.#signal, reason);
  }
}

/** @param {AbortSignal} signal */
function checked(signal) {
  if (!isAbortSignal(signal)) throw invalidThis('AbortSignal');
  return signal;
}

/** @param {AbortSignal} signal */
function timeOut(signal) {
  abort(signal, domException('The operation was aborted due to timeout', 'TimeoutError'), true);
}

/** @returns {unknown} */
function abortError() {
  return domException('This operation was aborted', 'AbortError');
}

/** @param {string} type */
function createEvent(type) {
  return new (require('web/event').Event)(type);
}

defineEventHandler(AbortSignal.prototype, 'abort');
defineInterface(AbortSignal);
defineInterface(AbortController);
inspectMembers(AbortSignal, ['aborted']);
inspectMembers(AbortController, ['signal']);

module.exports = { AbortController, AbortSignal, isAbortSignal, signalWithDeadline };
