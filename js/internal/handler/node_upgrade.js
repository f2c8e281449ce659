// The transport of a socket that a `node:http` server has upgraded to a WebSocket.
//
// A package such as `ws` reads and writes the frames itself. The server still sees where each ends, so it can apply its
// limits, and can close the socket when the app is replaced.

const { clearInterval, setInterval } = require('internal/timers/index');

const binding = internalBinding('websocket');

/** How often the bytes that wait in the socket's own buffer are compared with the limit, in milliseconds. */
const BUFFER_CHECK_PERIOD = 100;

/**
 * @implements {Transport}
 * @implements {SocketUpgrade}
 * @implements {MessageReceiver}
 */
class UpgradedTransport {
  webSocket = null;
  passesFrames = true;
  /** @type {TransportReceiver} */
  receiver = /** @type {any} */ (undefined);
  #socket;
  /** @type {InstanceType<typeof import('internal/websocket/connection').Connection> | undefined} */
  #connection;
  /** @type {Uint8Array[] | undefined} What was written before the response was sent. Undefined from then on. */
  #early = [];
  #isReading = false;
  #isShutDown = false;
  /** @type {{ done: () => void, timer: any } | undefined} The write that waits for a flush. */
  #waiting;

  /** @param {any} socket @param {Transport['address']} address */
  constructor(socket, address) {
    this.#socket = socket;
    this.address = address;
  }

  claim() {
    if (this.#early === undefined) throw new TypeError('The response to an upgrade can be sent only once');
  }

  /** @type {SocketUpgrade['attach']} */
  attach(connection) {
    const early = this.#early ?? [];
    this.#early = undefined;
    this.#connection = connection;
    if (connection === undefined) return void this.#socket.destroy();
    binding.sendFrames(connection.id, early);
    connection.listen(this);
    return this.#isShutDown ? this.shutdown(() => {}) : this.setReading(this.#isReading);
  }

  /** @param {boolean} reading */
  setReading(reading) {
    this.#isReading = reading;
    // The connection's end comes after its frames, so those of a destroyed socket are read and dropped.
    this.#connection?.setReading(reading || this.#socket.destroyed);
  }

  /** @type {Transport['write']} */
  write(chunks, done) {
    this.#early?.push(...chunks.map((chunk) => new Uint8Array(chunk)));
    const id = this.#connection?.id ?? 0;
    binding.sendFrames(id, chunks);
    if (binding.hasRoom(id)) return done();
    const { writableLength: writing } = this.#socket;
    const check = () => binding.failIfOverBuffer(id, this.#socket.writableLength - writing);
    this.#waiting = { done, timer: setInterval(check, BUFFER_CHECK_PERIOD) };
    return undefined;
  }

  onFlushed() {
    const waiting = this.#waiting;
    if (waiting === undefined) return;
    this.#waiting = undefined;
    clearInterval(waiting.timer);
    waiting.done();
  }

  /** @param {string | Uint8Array} frame */
  onMessage(frame) {
    if (this.#socket.destroyed) return;
    try {
      this.receiver.onBytes(/** @type {Uint8Array} */ (frame));
    } catch (error) {
      // The exception has left the package's parser in the middle of a frame, and it would take no more.
      this.#connection?.close(1011, 'the app has failed');
      this.#socket.destroy();
      throw error;
    }
  }

  /** Never called: a Close frame is passed on like any other. */
  onClose() {}

  onEnd() {
    this.onFlushed();
    if (this.#socket.destroyed) return;
    // The connection cannot stay half open.
    this.#socket.allowHalfOpen = false;
    this.receiver.onEnd();
  }

  /** @type {Transport['shutdown']} */
  shutdown(done) {
    this.#isShutDown = true;
    this.#connection?.abandon();
    this.setReading(this.#isReading);
    done();
  }

  close() {
    this.shutdown(() => {});
    this.onFlushed();
  }

  /** Socket options are refused, since the TCP socket is the server's. */
  setOption() {
    return false;
  }

  /** Does nothing: the tenant stays loaded for as long as the socket is open. */
  setReferenced() {}
}

module.exports = { UpgradedTransport };
