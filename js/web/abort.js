// AbortController and AbortSignal, as the DOM standard defines them.

const { markCloneable } = require('internal/messaging/clone');
const { invalidArgType } = require('internal/errors/codes');
const { getContext, setContext } = require('internal/loop/state');
const { inspectMembers } = require('internal/inspect/members');
const { domException, illegalConstructor } = require('internal/webidl/interfaces');
const { clearTimeout, setTimeout } = require('internal/timers/index');
const { validateInteger } = require('internal/errors/validators');
const { defineInterface, invalidThis } = require('internal/webidl/common');
const { EventTarget, defineEventHandler, emitValue, onListenersChanged, stateOf } = require('web/event_target');

const FROM_INSIDE = Symbol('FROM_INSIDE');
const FIRST_SWEEP = 64;
/** A shorter timeout always has a timer, so that it never seems to pass in the middle of a callback. */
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
 * Makes a signal that aborts when something outside the isolate says so. `create` gets the function that aborts it.
 * @type {(create: (abort: (reason: unknown) => void) => DeadlineLike) => AbortSignal}
 */
let signalWithDeadline;

/** @typedef {Pick<Deadline, 'missedAt' | 'setListening' | 'expire'>} DeadlineLike */

/**
 * When a signal times out. Apps make one for each request and cannot cancel it, so it has a timer only while
 * somebody listens. At other times, whoever looks at the signal looks at the clock.
 */
class Deadline {
  #signal;
  #due;
  #context = getContext();
  /** @type {unknown} */
  #timer;
  /** @type {Set<AbortSignal> | undefined} Those with listeners, among the signal and its dependents. */
  #audience;

  /** @param {AbortSignal} signal @param {number} delay */
  constructor(signal, delay) {
    this.#signal = signal;
    this.#due = clock.now() + delay;
  }

  /** Infinity unless it has passed without a timer to say so. */
  get missedAt() {
    return this.#timer === undefined && this.#due <= clock.now() ? this.#due : Infinity;
  }

  /** @param {AbortSignal} signal @param {boolean} listens */
  setListening(signal, listens) {
    const audience = (this.#audience ??= new Set());
    if (listens) audience.add(signal);
    else audience.delete(signal);
    if (audience.size === 0) {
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
 * The signals that `AbortSignal.any` derived from one source. A source can outlive millions of them,
 * so it keeps alive only those that somebody listens to.
 */
class Dependents {
  /** @type {Map<WeakRef<AbortSignal>, AbortSignal | undefined>} */
  links = new Map();
  #nextSweep = FIRST_SWEEP;

  /** @param {WeakRef<AbortSignal>} link */
  add(link) {
    if (this.links.set(link, undefined).size < this.#nextSweep) return;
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
  /** @type {DeadlineLike[] | undefined} Its own, or those of its sources. */
  #deadlines;

  /** @param {symbol} [key] */
  constructor(key = undefined) {
    if (key !== FROM_INSIDE) throw illegalConstructor();
    super();
    // One signal often cancels many operations, which is no leak.
    stateOf(this).maxListeners = 0;
    markCloneable(this, CLONED_BY);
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
      // A dependent's timeout may have come first.
      if (!isTimeout) for (const one of affected) one.#catchUp();
      const unsettled = affected.filter((one) => one.#reason === undefined);
      for (const one of unsettled) one.#settle(reason);
      for (const one of unsettled) emitValue(one, 'abort', undefined, createEvent);
    };
    signalWithDeadline = (create) => {
      const signal = new AbortSignal(FROM_INSIDE);
      signal.#deadlines = [create((reason) => abort(signal, reason, true))];
      signal.#catchUp();
      return signal;
    };
  }

  /** @param {unknown} [reason] */
  static abort(reason = abortError()) {
    const signal = new AbortSignal(FROM_INSIDE);
    signal.#reason = reason;
    return signal;
  }

  /** @param {number} delay The timer does not keep the program alive. */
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
    result.#reason = list.map((signal) => signal.#catchUp()).find((reason) => reason !== undefined);
    if (result.#reason !== undefined) return result;

    // A derived signal passes on its own sources, so that there are no chains.
    const sources = new Set(
      list.flatMap((signal) => [...(signal.#derivation?.sources ?? [(signal.#dependents ??= new Dependents())])]),
    );
    const link = new WeakRef(result);
    for (const source of sources) source.add(link);
    result.#derivation = { link, sources };
    const deadlines = new Set(list.flatMap((signal) => signal.#deadlines ?? []));
    if (deadlines.size > 0) result.#deadlines = [...deadlines];
    return result;
  }

  get aborted() {
    return checked(this).#catchUp() !== undefined;
  }
  get reason() {
    return checked(this).#catchUp();
  }

  throwIfAborted() {
    if (checked(this).#catchUp() !== undefined) throw this.#reason;
  }

  /** Applies the first timeout that has passed unheard, and returns the reason. */
  #catchUp() {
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
    this.#dependents = this.#derivation = this.#deadlines = undefined;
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
    return (this.#signal ??= new AbortSignal(FROM_INSIDE));
  }

  /** @param {unknown} [reason] */
  abort(reason = abortError()) {
    abort((this.#signal ??= new AbortSignal(FROM_INSIDE)), reason);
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
