// The state that a `MessagePort` or a `BroadcastChannel` keeps for its native port. In the snapshot.

const { hooks, messaging } = require('internal/clone');
const { KeepAlive } = require('internal/event_loop');
const { SafeMap } = require('internal/intrinsics');
const { setImmediate } = require('internal/timers/immediate');
const { emitValue } = require('web/event_target');

const binding = internalBinding('messaging');

/** @type {Map<number, Endpoint>} */
const open = new SafeMap();

/** @type {object[] | undefined} The ports that came with the message being delivered. */
let arrivedPorts;

class Endpoint extends KeepAlive {
  /**
   * @param {any} target The object that gets the events.
   * @param {number} id
   */
  constructor(target, id) {
    super();
    messaging();
    this.target = target;
    /** @type {number | undefined} Undefined once closed or transferred. */
    this.id = id;
    this.setReferenced(false);
    this.setActive(true);
    open.set(id, this);
  }

  /** @param {boolean} started */
  listen(started) {
    if (this.id !== undefined) binding.listen(this.id, started);
  }

  /** Forgets the native port, which somebody else then closes or takes. Returns its number. */
  release() {
    const { id } = this;
    if (id !== undefined) open.delete(id);
    this.id = undefined;
    this.setActive(false);
    return id;
  }

  /** Returns whether it was open. */
  close() {
    const id = this.release();
    if (id !== undefined) binding.close(id);
    return id !== undefined;
  }

  emitCloseSoon() {
    setImmediate(emitValue, this.target, 'close', undefined, createEvent);
  }
}

/**
 * @param {string} type
 * @param {unknown} data
 */
function createEvent(type, data) {
  const { Event, MessageEvent } = require('web/event');
  return type === 'close' ? new Event(type) : new MessageEvent(type, { data, ports: arrivedPorts });
}

const EVENTS = ['message', 'messageerror', 'close'];

Object.assign(hooks, {
  /** @type {(id: number, event: number, value: unknown, ports?: object[]) => void} */
  onPortEvent(id, event, value, ports) {
    const endpoint = /** @type {Endpoint} */ (open.get(id));
    if (EVENTS[event] === 'close') endpoint.release();
    arrivedPorts = ports;
    emitValue(endpoint.target, EVENTS[event], value, createEvent);
    arrivedPorts = undefined;
  },
});

module.exports = { Endpoint };
