// `cluster.Worker`, and the messages that a primary and its workers exchange.

const { inherit, isInstance } = require('internal/language/inherit');
const EventEmitter = require('node/events');

/** The `cmd` of the cluster's own messages, whose `act` says what each is. No script's listener sees them. */
const COMMAND = 'NODE_CLUSTER';

/** `isMember` is set in the main isolate of a worker process, before any script runs. */
const role = { isMember: false };

/**
 * Each side adds its own `disconnect` and `destroy`.
 * @this {any}
 * @param {{ id?: number, process?: any, state?: string }} [options]
 * @returns {any}
 */
function Worker(options) {
  if (!isInstance(this, Worker)) return Reflect.construct(Worker, [options]);
  EventEmitter.call(this);
  this.exitedAfterDisconnect = undefined;
  this.state = options?.state ?? 'none';
  this.id = options?.id ?? 0;
  this.process = options?.process;
  this.process?.on('error', (/** @type {Error} */ error) => this.emit('error', error));
  this.process?.on('message', (/** @type {unknown[]} */ ...args) => this.emit('message', ...args));
}

/** @type {ThisType<any> & Record<string, unknown>} */
const members = {
  /** @param {string} [signal] */
  kill(signal) {
    this.destroy(signal);
  },
  /** @param {...unknown} args */
  send(...args) {
    return this.process.send(...args);
  },
  isConnected() {
    return this.process.connected;
  },
  isDead() {
    return this.process.exitCode != null || this.process.signalCode != null;
  },
};
inherit(Worker, EventEmitter, members);

/**
 * Sends one of the cluster's messages. If the peer has gone, its `disconnect` event will say so.
 * @type {(peer: any, message: object, handle?: unknown) => void}
 */
function tell(peer, message, handle) {
  peer.send({ cmd: COMMAND, ...message }, handle, () => {});
}

/** @type {(peer: any, handlers: Record<string, (message: any, handle: any) => void>) => void} */
function listenTo(peer, handlers) {
  peer.on('internalMessage', (/** @type {any} */ message, /** @type {unknown} */ handle) => {
    if (message.cmd === COMMAND && Object.hasOwn(handlers, message.act)) handlers[message.act](message, handle);
  });
}

module.exports = { Worker: /** @type {any} */ (Worker), listenTo, role, tell };
