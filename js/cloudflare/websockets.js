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
 * Gives the reply to a handshake its `webSocket`, if the server has accepted.
 * @type {(reply: import('internal/websocket/handshake').HandshakeReply) => import('web/fetch').Reply}
 */
function withWebSocket(reply) {
  if (reply.connection === undefined) return reply;
  const upgrade = createWebSocket(reply.connection);
  upgrade.protocol = getHeader(reply.headers, 'sec-websocket-protocol') ?? '';
  collected.register(upgrade, reply.connection);
  return Object.assign(reply, { upgrade });
}

module.exports = { WebSocketPair, createPair, withWebSocket };
