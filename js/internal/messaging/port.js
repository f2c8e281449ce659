// `MessagePort` and `MessageChannel`. In the snapshot.

const { hooks, markCloneable, sortTransfers, throwCloneError } = require('internal/messaging/clone');
const { coded, invalidArgType } = require('internal/errors/codes');
const { NodeEventTarget } = require('internal/events/node_target');
const { Endpoint } = require('internal/messaging/endpoint');
const { defineEventHandler, onListenersChanged } = require('web/event_target');

const binding = internalBinding('messaging');

const FROM_INSIDE = Symbol('FROM_INSIDE');

/** @type {(value: any) => InstanceType<typeof Endpoint> | undefined} */
let endpointOf;

class MessagePort extends NodeEventTarget {
  #endpoint;

  static {
    endpointOf = (value) => (Object(value) === value && #endpoint in value ? value.#endpoint : undefined);
  }

  /**
   * @param {symbol} key
   * @param {number} id
   */
  constructor(key, id) {
    if (key !== FROM_INSIDE) throw coded(TypeError, 'ERR_CONSTRUCT_CALL_INVALID', 'Illegal constructor');
    super();
    this.#endpoint = new Endpoint(this, id);
    markCloneable(this, 'internal/messaging/port');
  }

  /**
   * @param {unknown} value
   * @param {any} [transferList] An iterable, or `{ transfer }`.
   */
  postMessage(value, transferList = undefined) {
    if (arguments.length === 0) {
      throw coded(TypeError, 'ERR_MISSING_ARGS', 'Not enough arguments to MessagePort.postMessage');
    }
    let transfer;
    if (transferList != null) {
      const isOptions = typeof transferList === 'object' && !(Symbol.iterator in transferList);
      transfer = sortTransfers(isOptions ? transferList.transfer : transferList);
      if (transfer?.ports.includes(this)) throwCloneError('Transfer list contains source port');
    }
    binding.post(this.#endpoint.id, value, transfer);
  }

  start() {
    this.#endpoint.listen(true);
  }

  /** @param {() => void} [callback] */
  close(callback) {
    if (typeof callback === 'function') this.once('close', callback);
    this.#endpoint.closeSoon();
  }

  ref() {
    this.#endpoint.setReferenced(true);
  }

  unref() {
    this.#endpoint.setReferenced(false);
  }

  hasRef() {
    return this.#endpoint.active && this.#endpoint.referenced;
  }

  #listening = false;

  /**
   * A port delivers messages, and keeps the loop alive, for as long as it has a listener for them.
   * @param {string} type
   * @param {number} count
   */
  [onListenersChanged](type, count) {
    if (type !== 'message') return;
    this.#endpoint.listenersChanged();
    const hasListeners = count > 0;
    if (this.#listening === hasListeners) return;
    this.#listening = hasListeners;
    this.#endpoint.setReferenced(this.#listening);
    this.#endpoint.listen(this.#listening);
  }
}
defineEventHandler(MessagePort.prototype, 'message');
defineEventHandler(MessagePort.prototype, 'messageerror');

class MessageChannel {
  constructor() {
    const ids = binding.channel();
    this.port1 = adoptPort(ids[0]);
    this.port2 = adoptPort(ids[1]);
  }
}

/** @param {number} id A native port that this isolate owns. */
function adoptPort(id) {
  return new MessagePort(FROM_INSIDE, id);
}

/**
 * @param {any} port A `MessagePort` or a `BroadcastChannel`.
 * @returns {{ message: any } | undefined}
 */
function receiveMessageOnPort(port) {
  const endpoint = endpointOf(port) ?? require('internal/messaging/broadcast').endpointOf(port);
  if (endpoint === undefined) throw invalidArgType('port', 'a MessagePort instance', port);
  const id = endpoint.id ?? endpoint.closingId;
  const received = id === undefined ? undefined : binding.receive(id);
  return received && { message: received[0] };
}

Object.assign(hooks, {
  /** @param {TransferList} transfer */
  releasePorts({ ports }) {
    const endpoints = /** @type {InstanceType<typeof Endpoint>[]} */ (ports.map(endpointOf));
    if (endpoints.some(({ id }) => id === undefined)) {
      throwCloneError('MessagePort in transfer list is already detached');
    }
    for (const endpoint of endpoints) endpoint.emitCloseSoon();
    return endpoints.map((endpoint) => endpoint.release());
  },
});

/**
 * Serializes a port as its index in the transfer list.
 * @param {object} port
 * @param {TransferList} [transfer]
 */
function serialize(port, transfer) {
  const index = transfer?.ports.indexOf(port) ?? -1;
  if (index < 0) throwCloneError('Object that needs transfer was found in message but not listed in transferList');
  return index;
}

/** @type {(index: number, ports: object[]) => object} */
const deserialize = (index, ports) => ports[index];

module.exports = { MessageChannel, MessagePort, adoptPort, deserialize, endpointOf, receiveMessageOnPort, serialize };
