// The state that a `MessagePort` or a `BroadcastChannel` keeps for its native port. In the snapshot.

const { hooks, messaging } = require('internal/messaging/clone');
const { KeepAlive, enterContext, getContext, runInContext } = require('internal/loop/state');
const { setImmediate } = require('internal/timers/immediate');
const { emitValue, invoke, stateOf } = require('web/event_target');

const binding = internalBinding('messaging');

/**
 * The open endpoints, indexed by their native ports' ids, which the binding keeps small.
 * @type {(Endpoint | undefined)[]}
 */
const open = [];

/** @type {object[] | undefined} The ports that came with the last message that was delivered or received. */
let arrivedPorts;

class Endpoint extends KeepAlive {
  /**
   * The 'message' listener, if there is just one and it takes plain values. It is called directly: an isolate that
   * wakes for one message is cold in the CPU's cache, so each function on the way to the listener is costly.
   * @type {import('web/event_target').Listener | undefined}
   */
  soleListener;
  /** Events have the async context in which the port was made or received. */
  context = getContext();
  /** @type {number | undefined} The native port's id, from `closeSoon` until the `close` event. */
  closingId;

  /**
   * @param {any} target The object that gets the events.
   * @param {number} id
   */
  constructor(target, id) {
    super(true);
    messaging();
    this.target = target;
    /** @type {number | undefined} The native port's id. Undefined once the port is closed or transferred. */
    this.id = id;
    this.setReferenced(false);
    this.setActive(true);
    open[id] = this;
  }

  /** @param {boolean} started */
  listen(started) {
    const id = this.id ?? this.closingId;
    if (id !== undefined) binding.listen(id, started);
  }

  /** Takes a message that is waiting, whether or not the port has been started. */
  receive() {
    const id = this.id ?? this.closingId;
    const received = id === undefined ? undefined : binding.receive(id);
    arrivedPorts = received?.[1];
    return received && { message: received[0] };
  }

  listenersChanged() {
    const listeners = stateOf(this.target).lists.get('message');
    this.soleListener = listeners?.length === 1 && listeners[0].kind === 'node' ? listeners[0] : undefined;
  }

  /** Forgets the native port and returns its id. The caller closes the port or passes it on. */
  release() {
    const id = this.id ?? this.closingId;
    if (id !== undefined) open[id] = undefined;
    this.id = undefined;
    this.closingId = undefined;
    this.setActive(false);
    return id;
  }

  /** Closes the native port. Returns whether the port was open. */
  close() {
    const id = this.release();
    if (id !== undefined) binding.close(id);
    return id !== undefined;
  }

  /** Stops sending at once. Messages that have arrived can be received until the `close` event. */
  closeSoon() {
    if (this.id === undefined) return;
    binding.beginClose(this.id);
    this.closingId = this.id;
    this.id = undefined;
    this.setActive(false);
    this.#soon(() => {
      if (this.close()) this.#emitClose();
    });
  }

  emitCloseSoon() {
    this.#soon(() => this.#emitClose());
  }

  #emitClose() {
    emitValue(this.target, 'close', undefined, createEvent);
  }

  /** @param {() => unknown} callback */
  #soon(callback) {
    runInContext(this.context, () => setImmediate(callback));
  }
}

/**
 * @param {string} type
 * @param {unknown} data
 */
function createEvent(type, data) {
  const { Event, MessageEvent } = require('web/event');
  return type === 'close' ? new Event(type) : new MessageEvent(type, { data, ports: arrivedPorts?.filter(Boolean) });
}

const EVENTS = ['message', 'messageerror', 'close'];
const MESSAGE = 0;

Object.assign(hooks, {
  /** @type {(id: number, event: number, value: unknown, ports?: object[]) => void} */
  onPortEvent(id, event, value, ports) {
    const endpoint = /** @type {Endpoint} */ (open[id]);
    if (endpoint.context !== undefined) enterContext(endpoint.context);
    arrivedPorts = ports;
    if (event === MESSAGE && endpoint.soleListener !== undefined) {
      return invoke(endpoint.target, 'message', endpoint.soleListener, value);
    }
    if (EVENTS[event] === 'close') endpoint.release();
    emitValue(endpoint.target, EVENTS[event], value, createEvent);
  },
});

module.exports = { Endpoint, createEvent };
