// `MessagePort` and `MessageChannel`. In the snapshot.

const { markCloneable, sortTransfers, throwCloneError } = require('internal/messaging/clone');
const { coded } = require('internal/errors/codes');
const { NodeEventTarget } = require('internal/events/node_target');
const { Endpoint } = require('internal/messaging/endpoint');
const { defineEventHandler, onListenersChanged } = require('web/event_target');

const binding = internalBinding('messaging');

/** @type {(value: any) => InstanceType<typeof Endpoint> | undefined} */
let endpointOf;

/** The instances' class, which scripts cannot reach. They see `MessagePort`, which has the same prototype. */
class Port extends NodeEventTarget {
  #endpoint;

  static {
    endpointOf = (value) => (Object(value) === value && #endpoint in value ? value.#endpoint : undefined);
  }

  /** @param {number} id */
  constructor(id) {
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
      transfer = isOptions ? sortTransfers(transferList.transfer) : sortTransfers(transferList, 'transferList');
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

  /** @type {(...args: any[]) => string} */
  [Symbol.for('nodejs.util.inspect.custom')](_, options, inspect) {
    return `MessagePort ${inspect({ active: endpointOf(this)?.active, refed: endpointOf(this)?.referenced }, options)}`;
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
defineEventHandler(Port.prototype, 'message');
defineEventHandler(Port.prototype, 'messageerror');

function MessagePort() {
  throw coded(TypeError, 'ERR_CONSTRUCT_CALL_INVALID', 'Illegal constructor');
}
Object.setPrototypeOf(MessagePort, NodeEventTarget);
MessagePort.prototype = Object.assign(Port.prototype, { constructor: MessagePort });

/** @this {{ port1: Port, port2: Port }} */
function MessageChannel() {
  if (!new.target) throw coded(TypeError, 'ERR_CONSTRUCT_CALL_REQUIRED', 'Cannot call MessageChannel without `new`');
  const ids = binding.channel();
  this.port1 = adoptPort(ids[0]);
  this.port2 = adoptPort(ids[1]);
}

/** @param {number} id A native port that this isolate owns. */
function adoptPort(id) {
  return new Port(id);
}

/**
 * @param {any} port A `MessagePort` or a `BroadcastChannel`.
 * @returns {{ message: any } | undefined}
 */
function receiveMessageOnPort(port) {
  const endpoint = endpointOf(port) ?? require('internal/messaging/broadcast').endpointOf(port);
  if (endpoint === undefined) {
    throw coded(TypeError, 'ERR_INVALID_ARG_TYPE', 'The "port" argument must be a MessagePort instance');
  }
  return endpoint.receive();
}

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
