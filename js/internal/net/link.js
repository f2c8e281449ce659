// What is behind a `net.Socket`: its transport, its counters, and the settings that wait for a connection.

const { allocate } = require('internal/buffer/allocate');
const { getContext, runInContext } = require('internal/loop/state');
const { IdleTimer } = require('internal/net/idle_timer');

/** @implements {TransportReceiver} */
class Link {
  /** @type {Transport | null} */
  transport = null;
  /** @type {InstanceType<typeof import('internal/net/dialer').Dialer> | null} */
  dialer = null;
  /** @type {InstanceType<typeof IdleTimer> | null} */
  timer = null;
  /** @type {((error?: Error) => void) | null} The write or shutdown that waits for the connection. */
  onConnected = null;
  /** @type {InstanceType<typeof import('internal/net/onread').OnRead> | null} */
  onread = null;
  /** @type {Map<string, number>} */
  #options = new Map();
  /** @type {ReturnType<Transport['address']>} The peer's address. It is kept after the connection closes, for logs. */
  #peer;
  #isReferenced = true;
  #wantsBytes = false;
  /** The async context of the socket's events: that of whoever connected it, or of the request that is using it. */
  context = getContext();
  bytesRead = 0;
  bytesSent = 0;
  /** @type {unknown} */
  blockList;

  /** @param {any} socket */
  constructor(socket) {
    this.socket = socket;
  }

  /** @param {Transport} transport */
  attach(transport) {
    this.transport = transport;
    this.dialer = null;
    this.#peer = undefined;
    transport.receiver = this;
    transport.setContext?.(this.context);
    transport.setReferenced(this.#isReferenced);
    for (const [name, value] of this.#options) transport.setOption(name, value);
    transport.setReading(this.#wantsBytes);
    this.timer?.touch();
  }

  /**
   * Makes `runWaiting` call `callback`, in the async context that is current now.
   * @param {(error?: Error) => unknown} callback
   */
  waitForConnection(callback) {
    const context = getContext();
    this.onConnected = (error) => runInContext(context, () => callback(error));
  }

  /**
   * Runs the write or shutdown that waits for the connection. `error` says why there will be no connection.
   * @param {Error} [error]
   */
  runWaiting(error) {
    const { onConnected } = this;
    this.onConnected = null;
    onConnected?.(error);
  }

  close() {
    const { transport } = this;
    this.timer?.stop();
    this.dialer?.cancel();
    this.dialer = null;
    this.transport = null;
    this.#wantsBytes = false;
    transport?.close();
  }

  get peer() {
    this.#peer ??= this.transport?.address(true);
    return this.#peer;
  }

  /** @param {boolean} reading */
  setReading(reading) {
    if (reading === this.#wantsBytes) return;
    this.#wantsBytes = reading;
    this.transport?.setReading(reading);
  }

  /** @param {boolean} referenced As in Node, a connection that is being made keeps the loop alive regardless. */
  setReferenced(referenced) {
    this.#isReferenced = referenced;
    this.transport?.setReferenced(referenced);
  }

  /** @param {AsyncContext} context */
  setContext(context) {
    this.context = context;
    this.transport?.setContext?.(context);
  }

  /** @param {string} name */
  getOption(name) {
    return this.#options.get(name) ?? 0;
  }

  /** @type {(name: string, value: number) => void} */
  setOption(name, value) {
    if (this.getOption(name) === value) return;
    this.#options.set(name, value);
    this.transport?.setOption(name, value);
  }

  /** @param {number} duration */
  setTimeout(duration) {
    if (duration > 0) this.timer ??= new IdleTimer(() => this.socket._onTimeout());
    this.timer?.set(duration);
  }

  /** @param {Uint8Array} bytes */
  onBytes(bytes) {
    this.bytesRead += bytes.length;
    this.timer?.touch();
    const copy = allocate(bytes.length);
    copy.set(bytes);
    if (this.onread !== null) this.onread.deliver(copy);
    else if (!this.socket.push(copy)) this.setReading(false);
  }

  onEnd() {
    if (this.onread !== null) this.onread.deliver(null);
    else this.endStream();
  }

  endStream() {
    this.socket.push(null);
    // If nothing is left unread, this read emits 'end' even when the socket has no reader.
    this.socket.read(0);
  }

  /** @param {Error} error */
  onError(error) {
    this.socket.destroy(error);
  }

  onProgress() {
    this.timer?.touch();
  }
}

/** The key, on a socket, of its `Link`. */
const link = Symbol('link');

module.exports = { Link, link };
