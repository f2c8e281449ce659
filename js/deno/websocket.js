// `Deno.upgradeWebSocket`.

const { createPair } = require('cloudflare/websockets');
const { coded, invalidArgType } = require('internal/errors/codes');
const { validateNumber } = require('internal/errors/validators');
const { getHeader } = require('internal/fetch/header_list');
const { asksForWebSocket } = require('internal/handler/websocket');
const { CONNECTING } = require('internal/websocket/state');
const { stateOfRequest } = require('web/request');
const { Response, stateOfResponse } = require('web/response');

/** @type {(request: unknown, options?: any) => { socket: object, response: object }} */
function upgradeWebSocket(request, options = undefined) {
  const { protocol, idleTimeout } = options ?? {};
  const asking = stateOfRequest(request);
  if (asking === undefined) throw invalidArgType('request', 'an instance of Request', request);
  if (!asksForWebSocket(asking)) throw invalid("The request has no 'Upgrade: websocket' header");
  const offered = (getHeader(asking.headers, 'sec-websocket-protocol') ?? '').split(',').map((name) => name.trim());
  if (protocol && !offered.includes(protocol)) throw invalid(`The request does not offer the protocol '${protocol}'`);
  if (idleTimeout !== undefined) validateNumber(idleTimeout, 'options.idleTimeout', 0, 2 ** 31);

  const [client, server] = createPair();
  server.readyState = CONNECTING;
  server.binaryType = 'arraybuffer';
  server.protocol = protocol ?? '';
  server.accept(false);
  const headers = protocol ? { 'sec-websocket-protocol': protocol } : undefined;
  const response = new Response(null, { status: 101, headers, webSocket: client.webSocket });
  /** @type {import('web/response').ResponseState} */ (stateOfResponse(response)).upgrade = {
    webSocket: client.webSocket,
    idleTimeout: idleTimeout && Math.ceil(idleTimeout),
    claim: () => client.claim(),
    attach(connection) {
      client.attach(connection);
      if (connection !== undefined && server.readyState === CONNECTING) server.open();
    },
  };
  return { socket: server.webSocket, response };
}

/** @param {string} message */
function invalid(message) {
  return coded(TypeError, 'ERR_INVALID_ARG_VALUE', message);
}

module.exports = { upgradeWebSocket };
