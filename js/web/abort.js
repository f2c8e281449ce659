// AbortController and AbortSignal, as the DOM standard defines them.

const { invalidArgType } = require('internal/errors');
const { inspectMembers } = require('internal/inspect/members');
const { domException, illegalConstructor } = require('internal/interfaces');
const { setTimeout } = require('internal/timers');
const { validateInteger } = require('internal/validators');
const { defineInterface, invalidThis } = require('internal/webidl');
const { EventTarget, defineEventHandler, emitValue, onListenersChanged, stateOf } = require('web/event_target');

const FROM_INSIDE = Symbol('FROM_INSIDE');
const FIRST_SWEEP = 64;

/** @type {(value: any) => value is AbortSignal} */
let isAbortSignal;
/** @type {(signal: AbortSignal, reason: unknown) => void} */
let abort;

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

  /** @param {symbol} [key] */
  constructor(key = undefined) {
    if (key !== FROM_INSIDE) throw illegalConstructor();
    super();
    // One signal often cancels many operations, which is no leak.
    stateOf(this).maxListeners = 0;
  }

  static {
    isAbortSignal = /** @returns {value is AbortSignal} */ (value) => Object(value) === value && #reason in value;
    abort = (signal, reason) => {
      if (signal.#reason !== undefined) return;
      const affected = [signal];
      for (const link of signal.#dependents?.links.keys() ?? []) {
        const dependent = link.deref();
        if (dependent !== undefined) affected.push(dependent);
      }
      for (const one of affected) one.#settle(reason);
      for (const one of affected) emitValue(one, 'abort', undefined, createEvent);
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
    setTimeout(timeOut, delay, signal).unref();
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
    result.#reason = list.map((signal) => signal.#reason).find((reason) => reason !== undefined);
    if (result.#reason !== undefined) return result;

    // A derived signal passes on its own sources, so that there are no chains.
    const sources = new Set(list.flatMap((signal) => [...(signal.#derivation?.sources ?? [(signal.#dependents ??= new Dependents())])]));
    const link = new WeakRef(result);
    for (const source of sources) source.add(link);
    result.#derivation = { link, sources };
    return result;
  }

  get aborted() { return checked(this).#reason !== undefined; }
  get reason() { return checked(this).#reason; }

  throwIfAborted() {
    if (checked(this).#reason !== undefined) throw this.#reason;
  }

  /** @param {unknown} reason */
  #settle(reason) {
    this.#reason = reason;
    const derivation = this.#derivation;
    derivation?.sources.forEach((source) => source.links.delete(derivation.link));
    this.#dependents = this.#derivation = undefined;
  }

  /** @type {(type: string, count: number) => void} */
  [onListenersChanged](type, count) {
    if (type !== 'abort' || this.#derivation === undefined) return;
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
  abort(signal, domException('The operation was aborted due to timeout', 'TimeoutError'));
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

module.exports = { AbortController, AbortSignal, isAbortSignal };
