// The named channels of node:diagnostics_channel.

const { watched } = require('internal/diagnostics/builtin');
const { invalidArgType } = require('internal/errors/codes');
const { nextTick } = require('internal/loop/ticks');
const { validateFunction } = require('internal/errors/validators');

/** @typedef {string | symbol} Name */

/** @type {Map<Name, WeakRef<Channel>>} Channels are held weakly, so that those with generated names do not pile up. */
const byName = new Map();
/** @type {Set<Channel>} Keeps alive each channel that has subscribers, even if no script refers to it. */
const inUse = new Set();
/** @type {FinalizationRegistry<Name>} */
const collected = new FinalizationRegistry((name) => {
  // A new channel may have taken the name since.
  if (byName.get(name)?.deref() === undefined) byName.delete(name);
});

/** @type {(name: Name) => Channel} */
function channel(name) {
  if (typeof name !== 'string' && typeof name !== 'symbol') {
    throw invalidArgType('channel', 'one of type string or symbol', name);
  }
  return byName.get(name)?.deref() ?? new Channel(name);
}

/** @param {Name} name */
function hasSubscribers(name) {
  return byName.get(name)?.deref()?.hasSubscribers ?? false;
}

class Channel {
  /** @type {Function[]} Replaced on each change, so that a subscriber may leave during `publish`. */
  #subscribers = [];
  /** @type {Map<any, Function | undefined>} Each `AsyncLocalStorage`, with what turns a message into its value. */
  #stores = new Map();

  /** @param {Name} name */
  constructor(name) {
    this.name = name;
    byName.set(name, new WeakRef(this));
    collected.register(this, name);
  }

  get hasSubscribers() {
    return this.#subscribers.length > 0 || this.#stores.size > 0;
  }

  /** @param {Function} onMessage */
  subscribe(onMessage) {
    validateFunction(onMessage, 'subscription');
    this.#subscribers = [...this.#subscribers, onMessage];
    this.#noteChange();
  }

  /** @param {Function} onMessage */
  unsubscribe(onMessage) {
    const index = this.#subscribers.indexOf(onMessage);
    if (index !== -1) this.#subscribers = this.#subscribers.toSpliced(index, 1);
    this.#noteChange();
    return index !== -1;
  }

  /** @type {(store: object, transform?: Function) => void} */
  bindStore(store, transform) {
    this.#stores.set(store, transform);
    this.#noteChange();
  }

  /** @param {object} store */
  unbindStore(store) {
    const wasBound = this.#stores.delete(store);
    this.#noteChange();
    return wasBound;
  }

  #noteChange() {
    const { name, hasSubscribers: isUsed } = this;
    if (isUsed) inUse.add(this);
    else inUse.delete(this);
    if (typeof name === 'string' && Object.hasOwn(watched, name)) watched[name] = isUsed ? this : undefined;
  }

  /** @param {unknown} message */
  publish(message) {
    for (const onMessage of this.#subscribers) runSubscriber(() => onMessage(message, this.name));
  }

  /** @type {(message: unknown, fn: Function, thisArg?: unknown, ...args: unknown[]) => any} */
  runStores(message, fn, thisArg, ...args) {
    using _scope = this.withStoreScope(message);
    return Reflect.apply(fn, thisArg, args);
  }

  /**
   * Enters the bound stores and publishes `message`. The stores stay entered until the result is disposed of.
   * @type {(message: unknown) => Disposable}
   */
  withStoreScope(message) {
    const scopes = new DisposableStack();
    for (const [store, transform] of this.#stores) {
      runSubscriber(() => scopes.use(store.withScope(transform ? transform(message) : message)));
    }
    this.publish(message);
    return scopes;
  }
}

/**
 * Runs a subscriber's code. An exception from it is reported as uncaught, and never reaches the publisher.
 * @param {() => unknown} observe
 */
function runSubscriber(observe) {
  try {
    observe();
  } catch (error) {
    nextTick(() => {
      throw error;
    });
  }
}

module.exports = { Channel, channel, hasSubscribers };
