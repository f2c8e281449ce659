// node:events: EventEmitter with its statics.

const { invalidArgType } = require('internal/errors/codes');
const { EventEmitter, defaults, errorMonitor } = require('internal/events/emitter');
const { defineLazily } = require('internal/language/lazy');
const { validateBoolean, validateNumber } = require('internal/errors/validators');
const { isEventTarget, stateOf } = require('web/event_target');

const statics = {
  EventEmitter,
  errorMonitor,
  usingDomains: false,
  captureRejectionSymbol: Symbol.for('nodejs.rejection'),

  get defaultMaxListeners() {
    return defaults.maxListeners;
  },
  set defaultMaxListeners(limit) {
    validateNumber(limit, 'defaultMaxListeners', 0);
    defaults.maxListeners = limit;
  },

  get captureRejections() {
    return defaults.captureRejections;
  },
  set captureRejections(value) {
    validateBoolean(value, 'EventEmitter.captureRejections');
    defaults.captureRejections = value;
  },

  /** @param {object} [options] */
  init(options) {
    EventEmitter.call(this, options);
  },

  /** @type {(source: unknown, type: string | symbol, options?: object) => Promise<unknown[]>} */
  once: (source, type, options) => require('internal/events/awaiting').once(source, type, options),

  /** @type {(source: unknown, type: string | symbol, options?: object) => AsyncIterable<unknown[]>} */
  on: (source, type, options) => require('internal/events/awaiting').on(source, type, options),

  /** @type {(signal: unknown, listener: () => void) => Disposable} */
  addAbortListener: (signal, listener) => require('internal/events/abort').addAbortListener(signal, listener),

  /** @type {(source: any, type: any) => Function[]} */
  getEventListeners(source, type) {
    if (typeof source?.listeners === 'function') return source.listeners(type);
    const list = targetState(source, 'emitter').lists.get(type) ?? [];
    return list.map((/** @type {{ callback: Function }} */ listener) => listener.callback);
  },

  /** @type {(source: any, type: any) => number} */
  listenerCount(source, type) {
    if (typeof source?.listenerCount === 'function') return source.listenerCount(type);
    return targetState(source, 'emitter').lists.get(type)?.length ?? 0;
  },

  /** @type {(source: any) => number} */
  getMaxListeners(source) {
    if (typeof source?.getMaxListeners === 'function') return source.getMaxListeners();
    return targetState(source, 'emitter').maxListeners ?? defaults.maxListeners;
  },

  /** @type {(limit?: number, ...sources: any[]) => void} */
  setMaxListeners(limit = defaults.maxListeners, ...sources) {
    validateNumber(limit, 'setMaxListeners', 0);
    if (sources.length === 0) defaults.maxListeners = limit;
    for (const source of sources) {
      if (typeof source?.setMaxListeners === 'function') source.setMaxListeners(limit);
      else targetState(source, 'eventTargets').maxListeners = limit;
    }
  },
};

/** @type {(source: unknown, name: string) => any} */
function targetState(source, name) {
  if (!isEventTarget(source)) throw invalidArgType(name, 'an instance of EventEmitter or EventTarget', source);
  return stateOf(source);
}

defineLazily(EventEmitter, { 'internal/events/async_resource': ['EventEmitterAsyncResource'] }, true);

module.exports = Object.defineProperties(EventEmitter, Object.getOwnPropertyDescriptors(statics));
