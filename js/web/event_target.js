// EventTarget, and the listener lists behind it. In the snapshot, unlike web/event, which has all that needs an Event.
//
// A list only ever grows at its end, and a removal replaces it, so a dispatch needs no copy.

const { invalidArgType } = require('internal/errors/codes');
const { defaults } = require('internal/events/emitter');
const { SafeMap } = require('internal/language/intrinsics');
const { defineInterface, invalidThis, missingArguments } = require('internal/webidl/common');

/**
 * @typedef {object} Listener
 * @property {any} callback A function, or an object with `handleEvent`.
 * @property {'dom' | 'node' | 'handler' | 'cleanup'} kind A 'node' listener takes a plain value in place
 *   of an event, a 'handler' stands for a property like `onmessage`, and a 'cleanup' cannot be stopped.
 * @property {boolean} capture
 * @property {boolean} once
 * @property {boolean} passive
 * @property {boolean} removed
 * @property {Disposable | undefined} abort The listener's subscription to the signal that removes it.
 */
/** @typedef {{ lists: ListsByType, maxListeners: number | undefined, warned: boolean, hasHadCapture: boolean }} State */

/** The key of an optional method of a target, called with `(type, count)` after a listener is added or removed. */
const onListenersChanged = Symbol('onListenersChanged');

/** @type {(value: unknown) => boolean} */
let isEventTarget;
/** @type {(target: any) => State} */
let stateOf;
/** @type {State | undefined} The listeners of the global object, in a web worker. */
let globalState;

/** A target's lists, by the type of event. Most targets have one list, and are spared the cost of making a Map. */
class ListsByType {
  /** @type {string | undefined} */
  #firstType;
  /** @type {Listener[] | undefined} */
  #firstList;
  /** @type {Map<string, Listener[]> | undefined} */
  #others;

  /** @param {string} type */
  get(type) {
    return type === this.#firstType ? this.#firstList : this.#others?.get(type);
  }

  /** @type {(type: string, list: Listener[]) => void} */
  set(type, list) {
    if (this.#others === undefined) this.#firstType ??= type;
    if (type === this.#firstType) this.#firstList = list;
    else (this.#others ??= new SafeMap()).set(type, list);
  }

  /** @param {string} type */
  delete(type) {
    if (type === this.#firstType) this.#firstType = this.#firstList = undefined;
    else this.#others?.delete(type);
  }

  /** The types, in the order in which their lists were made. */
  keys() {
    const others = [...(this.#others?.keys() ?? [])];
    return this.#firstType === undefined ? others : [this.#firstType, ...others];
  }
}

class EventTarget {
  /** @type {State | undefined} */
  #state;

  static {
    isEventTarget = (value) => typeof value === 'object' && value !== null && #state in value;
    stateOf = (target) => {
      // `isEventTarget`, inlined for speed.
      if (typeof target !== 'object' || target === null || !(#state in target)) {
        if (target === globalThis && globalState !== undefined) return globalState;
        throw invalidThis('EventTarget');
      }
      target.#state ??= { lists: new ListsByType(), maxListeners: undefined, warned: false, hasHadCapture: false };
      return target.#state;
    };
  }

  /** @type {(type: string, callback: unknown, options?: any) => void} */
  addEventListener(type, callback, options = undefined) {
    stateOf(this);
    if (arguments.length < 2) throw missingArguments('type', 'listener');
    const name = `${type}`;
    const { capture, once, passive, signal } = toOptions(options);
    if (signal !== undefined && !(Object(signal) === signal && 'aborted' in signal)) {
      throw invalidArgType('options.signal', 'an instance of AbortSignal', signal);
    }
    if (!isCallback(callback) || signal?.aborted || findListener(this, name, callback, Boolean(capture))) return;

    const listener = newListener(callback, 'dom', Boolean(once), Boolean(capture), Boolean(passive));
    if (signal) {
      listener.abort = require('internal/events/abort').addAbortListener(signal, () =>
        removeListener(this, name, listener),
      );
    }
    addListener(this, name, listener);
  }

  /** @type {(type: string, callback: unknown, options?: any) => void} */
  removeEventListener(type, callback, options = undefined) {
    stateOf(this);
    if (arguments.length < 2) throw missingArguments('type', 'listener');
    const name = `${type}`;
    const capture = Boolean(toOptions(options).capture);
    const listener = isCallback(callback) && findListener(this, name, callback, capture);
    if (listener) removeListener(this, name, listener);
  }

  /** @type {(event: unknown) => boolean} */
  dispatchEvent(event) {
    stateOf(this);
    if (arguments.length < 1) throw missingArguments('event');
    return require('web/event').dispatch(this, event, event, 'script');
  }
}
defineInterface(EventTarget);

function makeGlobalTarget() {
  globalState = stateOf(new EventTarget());
}

/**
 * Delivers a value that the runtime produced. An event is made only if some listener takes events.
 * @param {object} target
 * @param {string} type
 * @param {unknown} value
 * @param {(type: string, value: any) => object} createEvent
 * @returns {boolean} Whether there was a listener.
 */
function emitValue(target, type, value, createEvent) {
  const list = stateOf(target).lists.get(type);
  if (list === undefined) return false;
  const count = list.length;
  let plain = 0;
  while (plain < count && list[plain].kind === 'node') plain++;
  if (plain < count) require('web/event').dispatch(target, createEvent(type, value), value, 'runtime');
  else for (let index = 0; index < count; index++) invoke(target, type, list[index], value);
  return true;
}

/**
 * Calls a listener. An error from the listener is reported as uncaught, and does not stop the dispatch.
 * @type {(target: object, type: string, listener: Listener, argument: unknown) => void}
 */
function invoke(target, type, listener, argument) {
  if (listener.removed) return;
  if (listener.once) removeListener(target, type, listener);
  const { callback } = listener;
  try {
    const result = typeof callback === 'function' ? callback.call(target, argument) : callback.handleEvent?.(argument);
    if (typeof result?.then === 'function') result.then(undefined, report);
  } catch (error) {
    report(error);
  }
}

/** @param {unknown} error */
function report(error) {
  require('internal/errors/uncaught').reportUncaught(error);
}

/**
 * Defines a property like `onmessage`.
 * @param {object} prototype
 * @param {string} type The event's type, without "on".
 */
function defineEventHandler(prototype, type) {
  const name = `on${type}`;
  const accessors = {
    /** @returns {unknown} */
    get [name]() {
      return handlerOf(this, type)?.callback ?? null;
    },
    set [name](/** @type {unknown} */ callback) {
      const handler = handlerOf(this, type);
      if (typeof callback !== 'function') {
        if (handler) removeListener(this, type, handler);
      } else if (handler) {
        handler.callback = callback;
      } else {
        addListener(this, type, newListener(callback, 'handler', false));
      }
    },
  };
  Object.defineProperties(prototype, Object.getOwnPropertyDescriptors(accessors));
}

/** @type {(target: object, type: string) => Listener | undefined} */
function handlerOf(target, type) {
  return stateOf(target)
    .lists.get(type)
    ?.find((listener) => listener.kind === 'handler');
}

/**
 * @type {(callback: unknown, kind: Listener['kind'], once: boolean, capture?: boolean, passive?: boolean) => Listener}
 */
function newListener(callback, kind, once, capture = false, passive = false) {
  return { callback, kind, capture, once, passive, removed: false, abort: undefined };
}

/** @type {(target: object, type: string, callback: unknown, capture: boolean) => Listener | undefined} */
function findListener(target, type, callback, capture) {
  const list = stateOf(target).lists.get(type);
  return list?.find((one) => one.callback === callback && one.capture === capture && one.kind !== 'handler');
}

/** @type {(target: any, type: string, listener: Listener) => void} */
function addListener(target, type, listener) {
  const state = stateOf(target);
  const list = state.lists.get(type);
  state.hasHadCapture ||= listener.capture;
  let count = 1;
  if (list) count = list.push(listener);
  else state.lists.set(type, [listener]);

  const limit = state.maxListeners ?? defaults.maxListeners;
  if (limit > 0 && count > limit && !state.warned) {
    state.warned = true;
    require('internal/events/failures').warnOfLeak('EventTarget', target, type, count, limit);
  }
  target[onListenersChanged]?.(type, count);
}

/** @type {(target: any, type: string, listener: Listener) => void} */
function removeListener(target, type, listener) {
  if (listener.removed) return;
  listener.removed = true;
  listener.abort?.[Symbol.dispose]();
  const { lists } = stateOf(target);
  const rest = lists.get(type)?.filter((other) => other !== listener) ?? [];
  if (rest.length > 0) lists.set(type, rest);
  else lists.delete(type);
  target[onListenersChanged]?.(type, rest.length);
}

/** @param {any} options An object, or else the value of `capture`. */
function toOptions(options) {
  const isObject = typeof options === 'object' ? options !== null : typeof options === 'function';
  return isObject ? options : { capture: options, once: false, passive: false, signal: undefined };
}

/**
 * Returns false for a null or undefined listener, and throws for any other primitive.
 * @param {unknown} callback
 */
function isCallback(callback) {
  if (typeof callback === 'function') return true;
  if (callback === undefined || callback === null) return false;
  if (typeof callback !== 'object') throw invalidArgType('listener', 'an instance of EventListener', callback);
  return true;
}

module.exports = {
  EventTarget,
  addListener,
  defineEventHandler,
  emitValue,
  findListener,
  invoke,
  isEventTarget,
  makeGlobalTarget,
  newListener,
  onListenersChanged,
  removeListener,
  stateOf,
};
