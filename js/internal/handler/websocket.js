// Answers a request with a WebSocket. The request stays open until the socket has ended.

const { coded, unsupported } = require('internal/errors/codes');
const { getHeader } = require('internal/fetch/header_list');
const { Connection } = require('internal/websocket/connection');
const current = require('internal/worker/current');

const binding = internalBinding('websocket');

/** @param {{ headers: string[] }} request */
function asksForWebSocket({ headers }) {
  return /(?:^|,)\s*websocket\s*(?:,|$)/i.test(getHeader(headers, 'upgrade') ?? '');
}

/**
 * @param {InstanceType<typeof import('internal/handler/exchange').Exchange>} exchange
 * @param {import('web/response').ResponseState} response
 */
function sendUpgrade(exchange, { upgrade, headers }) {
  if (current.app === undefined) throw unsupported("A WebSocket in the response to an embedder's request");
  if (upgrade === undefined) throw cannotSend('its status is 101, and it has no WebSocket');
  upgrade.claim();
  /** @type {InstanceType<typeof Connection> | undefined} */
  let connection;
  try {
    if (!asksForWebSocket(exchange)) {
      throw cannotSend("it has a WebSocket, and the request has no 'Upgrade: websocket'");
    }
    const { passesFrames = false, idleTimeout } = upgrade;
    connection = new Connection((onArrival) =>
      binding.accept(exchange.request, headers.join('\n'), passesFrames, idleTimeout, onArrival),
    );
    if (connection.id !== 0) keepOpen(exchange, connection);
    else exchange.endResponse();
  } finally {
    upgrade.attach(connection?.id ? connection : undefined);
  }
}

/** @type {(exchange: Parameters<typeof sendUpgrade>[0], connection: InstanceType<typeof Connection>) => void} */
function keepOpen(exchange, connection) {
  // From now on, an exception that nothing catches is logged, and leaves the socket open.
  exchange.onFailure = undefined;
  connection.afterEnd = () => exchange.endResponse();
  // The server ends the request itself, some time after the connection, if the script is not reading.
  exchange.cleanups ??= new Set();
  exchange.cleanups.add(() => connection.discard());
}

/** @param {string} reason */
function cannotSend(reason) {
  return coded(TypeError, 'ERR_INVALID_RETURN_VALUE', `Cannot send the response: ${reason}`);
}

module.exports = { asksForWebSocket, sendUpgrade };
