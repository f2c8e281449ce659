// EventEmitter without its statics, which node/events adds. In the snapshot.
//
// Packages read `_events`, so it has Node's shape: a function for one listener, an array for several.
// An array only ever grows at its end, and any other change replaces it, so `emit` needs no copy.

const { apply } = require('internal/language/intrinsics');
const { validateBoolean, validateFunction, validateNumber } = require('internal/errors/validators');

/** @typedef {((...args: any[]) => any) & { listener?: Function }} Listener */
/** @typedef {string | symbol} Type */

const errorMonitor = Symbol('events.errorMonitor');
const capturesRejections = Symbol('capturesRejections');
const NO_EVENTS = {};
const defaults = { maxListeners: 10, captureRejections: false };

/**
 * A plain function, because old code inherits with `EventEmitter.call(this)`.
 * @this {any}
 * @param {{ captureRejections?: boolean }} [options]
 */
function EventEmitter(options) {
  if (this._events === undefined || this._events === Object.getPrototypeOf(this)._events) clear(this);
  this._maxListeners ||= undefined;
  if (options?.captureRejections || defaults.captureRejections) {
    validateBoolean(options?.captureRejections || true, 'options.captureRejections');
    this[capturesRejections] = true;
  }
}

/** @type {ThisType<any> & Record<string, unknown>} */
const members = {
  _events: undefined,
  _eventsCount: 0,
  _maxListeners: undefined,

  /** @type {(type: Type, ...args: unknown[]) => boolean} */
  emit(type, ...args) {
    if (type === 'error' && this._events?.[errorMonitor] !== undefined) this.emit(errorMonitor, ...args);
    const entry = this._events?.[type];
    if (entry === undefined) {
      if (type === 'error') throw require('internal/events/failures').unhandledError(args[0]);
      return false;
    }
    if (typeof entry === 'function') {
      const result = apply(entry, this, args);
      if (result !== undefined) watchResult(this, result, type, args);
      return true;
    }
    for (let index = 0, count = entry.length; index < count; index++) {
      const result = apply(entry[index], this, args);
      if (result !== undefined) watchResult(this, result, type, args);
    }
    return true;
  },

  /** @type {(type: Type, listener: Listener) => unknown} */
  addListener(type, listener) {
    return add(this, type, listener, 'last');
  },

  /** @type {(type: Type, listener: Listener) => unknown} */
  prependListener(type, listener) {
    return add(this, type, listener, 'first');
  },

  /** @type {(type: Type, listener: Listener) => unknown} */
  once(type, listener) {
    this.on(type, firingOnce(this, type, listener));
    return this;
  },

  /** @type {(type: Type, listener: Listener) => unknown} */
  prependOnceListener(type, listener) {
    this.prependListener(type, firingOnce(this, type, listener));
    return this;
  },

  /** @type {(type: Type, listener: Listener) => unknown} */
  removeListener(type, listener) {
    validateFunction(listener, 'listener');
    const all = listOf(this, type);
    let index = all.length - 1;
    while (index >= 0 && all[index] !== listener && all[index].listener !== listener) index--;
    if (index < 0) return this;

    if (all.length === 1) deleteEntry(this, type);
    else if (all.length === 2) this._events[type] = all[1 - index];
    else this._events[type] = Object.assign(all.toSpliced(index, 1), { warned: all.warned });
    if (this._events.removeListener !== undefined) this.emit('removeListener', type, unwrap(all[index]));
    return this;
  },

  /** @type {(type?: Type) => unknown} */
  removeAllListeners(type) {
    const observed = this._events?.removeListener !== undefined;
    if (arguments.length === 0) {
      if (observed) {
        // The listeners of 'removeListener' are removed last, so that they hear of all the other removals.
        for (const name of Reflect.ownKeys(this._events)) if (name !== 'removeListener') this.removeAllListeners(name);
        this.removeAllListeners('removeListener');
      }
      clear(this);
    } else if (observed) {
      for (const listener of listOf(this, type).toReversed()) this.removeListener(type, listener);
    } else if (listOf(this, type).length > 0) {
      deleteEntry(this, type);
    }
    return this;
  },

  /** @param {Type} type */
  listeners(type) {
    return listOf(this, type).map(unwrap);
  },

  /** @param {Type} type */
  rawListeners(type) {
    return listOf(this, type).slice();
  },

  /** @type {(type: Type, listener?: Listener) => number} */
  listenerCount(type, listener) {
    const all = listOf(this, type);
    return listener == null ? all.length : all.filter((one) => one === listener || one.listener === listener).length;
  },

  eventNames() {
    return this._eventsCount > 0 ? Reflect.ownKeys(this._events) : [];
  },

  /** @param {number} limit */
  setMaxListeners(limit) {
    validateNumber(limit, 'setMaxListeners', 0);
    this._maxListeners = limit;
    return this;
  },

  getMaxListeners() {
    return this._maxListeners ?? defaults.maxListeners;
  },
};
Object.assign(EventEmitter.prototype, members, { on: members.addListener, off: members.removeListener });

/** @type {(emitter: any, type: Type, listener: Listener, place: 'first' | 'last') => unknown} */
function add(emitter, type, listener, place) {
  validateFunction(listener, 'listener');
  if (emitter._events === undefined) clear(emitter);
  else if (emitter._events.newListener !== undefined) emitter.emit('newListener', type, unwrap(listener));

  if (emitter._events[type] === undefined) {
    emitter._events[type] = listener;
    emitter._eventsCount++;
    return emitter;
  }
  let all = listOf(emitter, type);
  if (place === 'last') all.push(listener);
  else all = Object.assign([listener, ...all], { warned: all.warned });
  emitter._events[type] = all;

  const limit = emitter._maxListeners ?? defaults.maxListeners;
  if (limit > 0 && all.length > limit && !all.warned) {
    all.warned = true;
    require('internal/events/failures').warnOfLeak('EventEmitter', emitter, type, all.length, limit);
  }
  return emitter;
}

/** @type {(emitter: any, type: any) => Listener[] & { warned?: boolean }} */
function listOf(emitter, type) {
  const entry = emitter._events?.[type];
  return typeof entry === 'function' ? [entry] : (entry ?? []);
}

/** @type {(emitter: any, type: any) => void} */
function deleteEntry(emitter, type) {
  delete emitter._events[type];
  emitter._eventsCount--;
}

/** @param {any} emitter */
function clear(emitter) {
  // `Object.create(null)` would make a hash table, in which `emit` takes up to three times as long to find a listener.
  emitter._events = { ...NO_EVENTS, __proto__: null };
  emitter._eventsCount = 0;
}

/** @type {(emitter: any, type: Type, listener: Listener) => Listener} */
function firingOnce(emitter, type, listener) {
  validateFunction(listener, 'listener');
  // An outer `emit` may still hold the wrapper after a nested one has run it.
  let fired = false;
  /** @type {Listener} */
  const wrapper = (...args) => {
    if (fired) return undefined;
    fired = true;
    emitter.removeListener(type, wrapper);
    return apply(listener, emitter, args);
  };
  wrapper.listener = listener;
  return wrapper;
}

/** @param {Listener} listener */
function unwrap(listener) {
  return listener.listener ?? listener;
}

/** @type {(emitter: any, result: unknown, type: Type, args: unknown[]) => void} */
function watchResult(emitter, result, type, args) {
  if (emitter[capturesRejections]) require('internal/events/failures').captureRejection(emitter, result, type, args);
}

module.exports = { EventEmitter, capturesRejections, defaults, errorMonitor };
