// What Workers adds to WebSockets: `WebSocketPair`, and the `webSocket` of a response to `fetch`.

const { getHeader } = require('internal/fetch/header_list');
const { currentExchange } = require('internal/handler/exchange');
const { PairLink } = require('internal/websocket/pair');
const { createWebSocket } = require('web/websocket');

/** @type {FinalizationRegistry<{ isInUse: boolean, discard(): void }>} Closes the connection of a socket that nobody has taken. */
const collected = new FinalizationRegistry((connection) => connection.isInUse || connection.discard());

class WebSocketPair {
  constructor() {
    const [first, second] = createPair();
    this[0] = first.webSocket;
    this[1] = second.webSocket;
  }

  *[Symbol.iterator]() {
    yield this[0];
    yield this[1];
  }
}

/**
 * Makes the states of two sockets. If the request ends with one unused, as when its handler throws, both are closed.
 * The other may have joined a chat room, and would otherwise collect messages for ever.
 */
function createPair() {
  const links = PairLink.create();
  const exchange = currentExchange();
  if (exchange !== undefined) {
    exchange.cleanups ??= new Set();
    exchange.cleanups.add(() => links.find((link) => !link.isInUse)?.abandon());
  }
  return links.map(createWebSocket);
}

/**
 * Sends a request that has `Upgrade: websocket`. If the server accepts, the reply has a socket.
 * @type {(request: import('web/request').RequestState, url: import('web/fetch').Url) => Promise<import('web/fetch').Reply>}
 */
async function fetchWebSocket(request, url) {
  const reply = await require('internal/websocket/handshake').askForWebSocket(request, url);
  return reply.connection === undefined
    ? reply
    : Object.assign(reply, { upgrade: socketOf(reply.connection, reply.headers) });
}

/**
 * The state of `response.webSocket`, for a connection that a server has accepted with these headers.
 * @param {InstanceType<typeof import('internal/websocket/connection').Connection>} connection
 * @param {string[]} headers
 */
function socketOf(connection, headers) {
  const state = createWebSocket(connection);
  state.protocol = getHeader(headers, 'sec-websocket-protocol') ?? '';
  collected.register(state, connection);
  return state;
}

module.exports = { WebSocketPair, createPair, fetchWebSocket, socketOf };
