// The state behind a `WebSocket` object, which turns what arrives on its link into events.

const { coded } = require('internal/errors/codes');
const { CloseEvent, ErrorEvent, Event, createMessageEvent, dispatch } = require('web/event');

const CONNECTING = 0;
const OPEN = 1;
const CLOSING = 2;
const CLOSED = 3;

/** The codes that are only reported, and never sent: a Close frame had no code, or there was no Close frame. */
const NO_CODE = 1005;
const NO_CLOSE_FRAME = 1006;

/**
 * @implements {MessageReceiver}
 * @implements {SocketUpgrade}
 */
class SocketState {
  readyState = OPEN;
  /** @type {'blob' | 'arraybuffer'} */
  binaryType = 'blob';
  /** @type {string | null} Null for a socket that was not dialled by URL, as on Workers. */
  url = null;
  protocol = '';
  /** @type {MessageLink | undefined} Absent while a client connects. */
  link;
  /** @type {'unclaimed' | 'accepted' | 'returned'} A script may use a socket itself, or return it in a response. */
  use = 'unclaimed';
  /** Whether the script answers the peer's Close frame itself. */
  allowsHalfOpen = false;
  /** The bytes of messages that were sent too late. The standard counts them as buffered. */
  droppedBytes = 0;
  /** @type {(() => void) | undefined} Gives up connecting. */
  cancelDial;
  #origin = '';
  /** @type {{ code: number, reason: string } | undefined} The peer's Close frame. */
  #peerClose;

  /** @param {object} webSocket @param {MessageLink} [link] */
  constructor(webSocket, link) {
    this.webSocket = webSocket;
    this.link = link;
  }

  /** @param {import('internal/websocket/dial').Destination} destination */
  dial(destination) {
    const controller = new (require('web/abort').AbortController)();
    const dialling = require('internal/websocket/dial').dial(destination, controller.signal);
    this.readyState = CONNECTING;
    this.use = 'accepted';
    this.url = destination.url;
    this.#origin = new (require('web/url').URL)(destination.url).origin;
    this.cancelDial = () => controller.abort(new Error('The WebSocket was closed before it had connected'));
    dialling.then(
      ({ connection, protocol }) => {
        this.link = connection;
        this.protocol = protocol;
        connection.listen(this);
        if (this.readyState === CONNECTING) this.open();
        else connection.abandon();
      },
      (error) => this.#end(error),
    );
  }

  open() {
    this.readyState = OPEN;
    this.cancelDial = undefined;
    this.#fire(new Event('open'));
  }

  /** @param {boolean} allowsHalfOpen */
  accept(allowsHalfOpen) {
    if (this.use === 'returned') throw invalidState('A WebSocket that was returned in a response cannot be accepted');
    if (this.use === 'accepted') return;
    this.use = 'accepted';
    this.allowsHalfOpen = allowsHalfOpen;
    this.link?.listen(this);
  }

  /** @type {(code: number | undefined, reason: string) => void} */
  close(code, reason) {
    if (this.readyState === CLOSED || (this.readyState === CLOSING && !this.awaitsOwnClose)) return;
    this.readyState = this.awaitsOwnClose ? CLOSED : CLOSING;
    if (this.link === undefined) this.cancelDial?.();
    else this.link.close(code, reason);
  }

  /** Whether the peer has closed a half-open socket, on which the script may still send. */
  get awaitsOwnClose() {
    return this.allowsHalfOpen && this.readyState === CLOSING && this.#peerClose !== undefined;
  }

  /** @param {string | Uint8Array} message */
  onMessage(message) {
    // The standard drops what arrives after `close()`. Workers does not.
    if (this.readyState !== OPEN && this.url !== null) return;
    /** @type {unknown} */
    let data = message;
    if (typeof message !== 'string') {
      data = this.binaryType === 'blob' ? require('web/blob').createBlob(message, '') : message.buffer;
    }
    const event = createMessageEvent(data, this.#origin);
    dispatch(this.webSocket, event, event, 'runtime');
  }

  /** @type {MessageReceiver['onClose']} */
  onClose(code, reason) {
    this.#peerClose = { code: code ?? NO_CODE, reason };
    if (!this.allowsHalfOpen) return this.close(code, reason);
    this.readyState = this.readyState === OPEN ? CLOSING : CLOSED;
    return this.#fire(new CloseEvent('close', { ...this.#peerClose, wasClean: true }));
  }

  /** @type {MessageReceiver['onEnd']} */
  onEnd(fault, code = undefined) {
    // As on Workers, a client that just goes away is no error to its server.
    const isError = this.#peerClose === undefined && (code !== undefined || this.url !== null);
    this.#end(isError ? new Error(`The WebSocket has failed: ${fault ?? 'it was dropped'}`) : null);
  }

  /** @param {Error | null} error */
  #end(error) {
    this.readyState = CLOSED;
    const wasClean = this.#peerClose !== undefined;
    if (error !== null) this.#fire(new ErrorEvent('error', { error, message: error.message }));
    // A half-open socket had its `close` event when the peer's Close frame came.
    if (wasClean && this.allowsHalfOpen) return;
    this.#fire(new CloseEvent('close', { code: NO_CLOSE_FRAME, ...this.#peerClose, wasClean }));
  }

  /** @param {object} event */
  #fire(event) {
    dispatch(this.webSocket, event, event, 'runtime');
  }

  claim() {
    if (this.use !== 'unclaimed') throw invalidState(`A response cannot have a WebSocket that was already ${this.use}`);
    this.use = 'returned';
  }

  /** @type {SocketUpgrade['attach']} */
  attach(connection) {
    const link = /** @type {MessageLink} */ (this.link);
    if (connection === undefined) link.abandon();
    else link.joinTo(connection);
  }
}

/** @param {string} message */
function invalidState(message) {
  return coded(TypeError, 'ERR_INVALID_STATE', message);
}

module.exports = { CLOSED, CLOSING, CONNECTING, NO_CLOSE_FRAME, NO_CODE, OPEN, SocketState, invalidState };
