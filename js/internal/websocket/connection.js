// A WebSocket's connection to another process or machine: the natives of one socket, as an object.

const { KeepAlive } = require('internal/loop/state');

const binding = internalBinding('websocket');

/** @implements {MessageLink} */
class Connection {
  /** Zero once the connection has ended, and if it never opened. */
  id;
  /** @type {(() => void) | undefined} Called after the receiver has heard of the end. */
  afterEnd;
  /** @type {MessageReceiver | undefined} */
  #receiver;
  #alive = new KeepAlive();

  /** @param {(onArrival: OnSocketArrival) => number | undefined} open Calls the native that opens the socket. */
  constructor(open) {
    /** @type {OnSocketArrival} */
    const onArrival = (kind, value, code) => {
      const receiver = /** @type {MessageReceiver} */ (this.#receiver);
      if (kind === 0) receiver.onMessage(value);
      else if (kind === 1) receiver.onClose(code, value);
      else if (kind === 2) receiver.onFlushed?.();
      else this.#end(value, code);
    };
    this.id = open(onArrival) ?? 0;
  }

  /** @param {MessageReceiver} receiver */
  listen(receiver) {
    this.#receiver = receiver;
    if (this.id === 0) require('internal/timers/index').setImmediate(() => receiver.onEnd('the connection was lost'));
    else this.setReading(true);
  }

  /** Whether something takes what arrives. */
  get isInUse() {
    return this.#receiver !== undefined;
  }

  /** @param {boolean} isReading */
  setReading(isReading) {
    this.#alive.setActive(isReading && this.id !== 0);
    binding.setReading(this.id, isReading);
  }

  /** @type {MessageReceiver['onEnd']} */
  #end(fault, code = undefined) {
    this.id = 0;
    this.#alive.setActive(false);
    const receiver = this.#receiver;
    this.#receiver = undefined;
    try {
      receiver?.onEnd(fault, code);
    } finally {
      this.afterEnd?.();
    }
  }

  /** @param {string | Uint8Array} data */
  send(data) {
    binding.send(this.id, data);
  }

  /** @type {MessageLink['close']} */
  close(code, reason) {
    binding.close(this.id, code, reason);
  }

  abandon() {
    binding.abandon(this.id);
  }

  get bufferedAmount() {
    return binding.bufferedAmount(this.id);
  }

  /** @type {MessageLink['joinTo']} */
  joinTo(connection) {
    this.listen(forwarding(this, connection));
    connection.listen(forwarding(connection, this));
  }

  /** Ends the connection now, whatever is still to arrive. */
  discard() {
    if (this.id === 0) return;
    binding.discard(this.id);
    this.#end('the connection was lost');
  }
}

/**
 * The receiver for `from`. Each connection is read only as fast as the other is written.
 * @type {(from: Connection, to: Connection) => MessageReceiver}
 */
function forwarding(from, to) {
  return {
    onMessage(data) {
      to.send(data);
      if (!binding.hasRoom(to.id)) from.setReading(false);
    },
    onFlushed: () => to.setReading(true),
    onClose: (code, reason) => to.close(code, reason),
    onEnd(fault) {
      to.setReading(true);
      if (fault !== undefined) to.abandon();
    },
  };
}

module.exports = { Connection };
