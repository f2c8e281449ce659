// WebSocket, as the standard defines it. The sockets of a `WebSocketPair` and of a `fetch` are of this class too, and
// follow Workers where that differs.

const { invalidArgType } = require('internal/errors/codes');
const { inspectMembers } = require('internal/inspect/members');
const { defineInterface, invalidThis, missingArguments, toDictionary } = require('internal/webidl/common');
const sockets = require('internal/websocket/state');
const current = require('internal/worker/current');
const { EventTarget, defineEventHandler } = require('web/event_target');

const { CLOSED, CLOSING, CONNECTING, NO_CLOSE_FRAME, NO_CODE, OPEN, SocketState, invalidState } = sockets;
const { utf8Length } = internalBinding('buffer');
const types = internalBinding('types');

const FROM_LINK = Symbol('FROM_LINK');
const MAX_REASON_BYTES = 123;

/** @type {(value: unknown) => InstanceType<typeof SocketState> | undefined} */
let stateOfWebSocket;

class WebSocket extends EventTarget {
  #state;

  static {
    stateOfWebSocket = (/** @type {any} */ value) =>
      Object(value) === value && #state in value ? value.#state : undefined;
  }

  /** @param {unknown} url @param {any} [protocols] */
  constructor(url, protocols = undefined) {
    if (arguments.length === 0) throw missingArguments('url');
    super();
    this.#state = new SocketState(this, url === FROM_LINK ? protocols : undefined);
    if (url === FROM_LINK) {
      this.#state.binaryType = current.app?.binaryType ?? 'arraybuffer';
    } else {
      this.#state.binaryType = current.app?.binaryType ?? 'blob';
      this.#state.dial(require('internal/websocket/dial').toDestination(url, protocols));
    }
  }

  get url() {
    return stateOf(this).url;
  }
  get readyState() {
    return stateOf(this).readyState;
  }
  get bufferedAmount() {
    const { link, droppedBytes } = stateOf(this);
    return (link?.bufferedAmount ?? 0) + droppedBytes;
  }
  get extensions() {
    stateOf(this);
    return '';
  }
  get protocol() {
    return stateOf(this).protocol;
  }
  get binaryType() {
    return stateOf(this).binaryType;
  }
  set binaryType(type) {
    const state = stateOf(this);
    const name = `${type}`;
    if (name === 'blob' || name === 'arraybuffer') state.binaryType = name;
  }

  /** @param {unknown} data */
  send(data) {
    const state = this.#state;
    if (arguments.length === 0) throw missingArguments('data');
    const message = typeof data === 'string' ? data : toMessage(data);
    if (state.readyState === CONNECTING) throw domException('The WebSocket has not connected yet', 'InvalidStateError');
    if (state.use !== 'accepted') throw invalidState('A WebSocket must be accepted before it can send');
    if (state.readyState === OPEN || state.awaitsOwnClose) state.link?.send(message);
    else state.droppedBytes += typeof message === 'string' ? utf8Length(message) : message.length;
  }

  /** @param {unknown} [code] @param {unknown} [reason] */
  close(code = undefined, reason = undefined) {
    const state = stateOf(this);
    const number = code === undefined ? undefined : Math.round(Number(code));
    const text = reason === undefined ? '' : `${reason}`.toWellFormed();
    if (number !== undefined && !mayCloseWith(number, state.url === null)) {
      throw domException(`A WebSocket cannot be closed with the code ${number}`, 'InvalidAccessError');
    }
    if (utf8Length(text) > MAX_REASON_BYTES) {
      throw domException(`The reason for closing is over ${MAX_REASON_BYTES} bytes`, 'SyntaxError');
    }
    if (state.use !== 'accepted') throw invalidState('A WebSocket must be accepted before it can be closed');
    const isOnlyReported = number === NO_CODE || number === NO_CLOSE_FRAME;
    state.close(isOnlyReported ? undefined : (number ?? (text === '' ? undefined : 1000)), text);
  }
}

/**
 * Workers' method, which only an app has.
 * @this {unknown}
 * @param {unknown} [options]
 */
function accept(options = undefined) {
  stateOf(this).accept(Boolean(toDictionary(options, 'options').allowHalfOpen));
}

for (const type of ['open', 'error', 'close', 'message']) defineEventHandler(WebSocket.prototype, type);
defineInterface(WebSocket, { CONNECTING, OPEN, CLOSING, CLOSED });
inspectMembers(WebSocket, ['url', 'readyState', 'protocol', 'binaryType', 'bufferedAmount']);
if (current.app !== undefined) {
  Object.assign(WebSocket.prototype, { accept });
  Object.assign(WebSocket, {
    READY_STATE_CONNECTING: CONNECTING,
    READY_STATE_OPEN: OPEN,
    READY_STATE_CLOSING: CLOSING,
    READY_STATE_CLOSED: CLOSED,
  });
}

/** @param {unknown} value */
function stateOf(value) {
  const state = stateOfWebSocket(value);
  if (state === undefined) throw invalidThis('WebSocket');
  return state;
}

/**
 * The standard lets a client use few codes. An app may use all, and so can pass on the code of another socket's
 * `close` event.
 * @type {(code: number, isServerSide: boolean) => boolean}
 */
function mayCloseWith(code, isServerSide) {
  if (code === 1000 || (code >= 3000 && code <= 4999)) return true;
  return (isServerSide || current.app !== undefined) && code > 1000 && code <= 1014 && code !== 1004;
}

/** @type {(data: any) => string | Uint8Array} */
function toMessage(data) {
  if (ArrayBuffer.isView(data)) return new Uint8Array(data.buffer, data.byteOffset, data.byteLength);
  if (types.isArrayBuffer(data)) return new Uint8Array(data);
  const { bytesOf, isBlob } = require('web/blob');
  return isBlob(data) ? bytesOf(data) : `${data}`;
}

/** @type {(message: string, name: string) => Error} */
function domException(message, name) {
  return new (require('web/dom_exception').DOMException)(message, name);
}

/**
 * Makes a WebSocket that is open, and that a script has yet to accept or to return in a response.
 * @param {MessageLink} link
 */
function createWebSocket(link) {
  return stateOf(new WebSocket(FROM_LINK, link));
}

/** @type {(webSocket: unknown) => SocketUpgrade} */
function upgradeOf(webSocket) {
  const state = stateOfWebSocket(webSocket);
  if (state === undefined) throw invalidArgType('init.webSocket', 'an instance of WebSocket', webSocket);
  return state;
}

module.exports = { WebSocket, createWebSocket, upgradeOf };
