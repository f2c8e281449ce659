// An EventTarget that also has EventEmitter's common methods, as MessagePort does. In the snapshot.

const { defaults } = require('internal/events/emitter');
const { validateFunction, validateNumber, validateString } = require('internal/errors/validators');
const {
  EventTarget,
  addListener,
  emitValue,
  findListener,
  newListener,
  removeListener,
  stateOf,
} = require('web/event_target');

class NodeEventTarget extends EventTarget {
  /** @type {(type: string, callback: Function) => this} */
  on(type, callback) {
    listen(this, `${type}`, callback, false);
    return this;
  }

  /** @type {(type: string, callback: Function) => this} */
  once(type, callback) {
    listen(this, `${type}`, callback, true);
    return this;
  }

  /** @type {(type: string, callback: Function, options?: object) => this} */
  off(type, callback, options) {
    super.removeEventListener(type, callback, options);
    return this;
  }

  /** @param {string} [type] */
  removeAllListeners(type) {
    const { lists } = stateOf(this);
    for (const name of type === undefined ? lists.keys() : [`${type}`]) {
      for (const listener of lists.get(name) ?? []) removeListener(this, name, listener);
    }
    return this;
  }

  /** @type {(type: string, value?: unknown) => boolean} */
  emit(type, value) {
    validateString(type, 'type');
    return emitValue(this, type, value, createCustomEvent);
  }

  /** @param {string} type */
  listenerCount(type) {
    return stateOf(this).lists.get(`${type}`)?.length ?? 0;
  }

  eventNames() {
    return stateOf(this).lists.keys();
  }

  /** @param {number} limit */
  setMaxListeners(limit) {
    validateNumber(limit, 'setMaxListeners', 0);
    stateOf(this).maxListeners = limit;
    return this;
  }

  getMaxListeners() {
    return stateOf(this).maxListeners ?? defaults.maxListeners;
  }
}

Object.defineProperties(NodeEventTarget.prototype, {
  addListener: { value: NodeEventTarget.prototype.on, writable: true, configurable: true },
  removeListener: { value: NodeEventTarget.prototype.off, writable: true, configurable: true },
});

/** @type {(target: object, type: string, callback: Function, once: boolean) => void} */
function listen(target, type, callback, once) {
  validateFunction(callback, 'listener');
  if (!findListener(target, type, callback, false)) addListener(target, type, newListener(callback, 'node', once));
}

/** @type {(type: string, detail: unknown) => object} */
function createCustomEvent(type, detail) {
  const { CustomEvent } = require('web/event');
  return new CustomEvent(type, { detail });
}

module.exports = { NodeEventTarget };
