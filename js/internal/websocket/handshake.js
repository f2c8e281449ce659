// The client's side of the opening handshake, for `new WebSocket` and for a `fetch` that asks for an upgrade.

const { coded, unsupported } = require('internal/errors/codes');
const { exchange } = require('internal/fetch/exchange');
const { deleteHeader, getHeader, setHeader } = require('internal/fetch/header_list');
const { Connection } = require('internal/websocket/connection');
const current = require('internal/worker/current');

const binding = internalBinding('websocket');

/** @typedef {import('web/request').RequestState} RequestState */
/** @typedef {import('web/fetch').Reply & { connection?: InstanceType<typeof Connection> }} HandshakeReply */

const UPGRADE_HEADERS = ['connection', 'upgrade', 'upgrade', 'websocket'];

/**
 * Asks a server on the network for a WebSocket. The reply has a connection if the server has accepted.
 * @type {(request: RequestState, url: import('web/fetch').Url) => Promise<HandshakeReply>}
 */
async function askForWebSocket(request, url) {
  if (current.app?.findOwnServer?.(url) !== undefined) throw unsupported("A WebSocket to the app's own server");
  const key = binding.newKey();
  const reply = await exchange(withHandshake(request, key), url, UPGRADE_HEADERS);
  const mistake = reply.status === 101 ? mistakeIn(reply.headers, key) : undefined;
  if (mistake === undefined) return withConnection(reply);
  reply.body.feed?.cancel(undefined);
  throw coded(Error, 'ERR_WEBSOCKET_HANDSHAKE', `The server's WebSocket handshake ${mistake}`);
}

/**
 * Asks another tenant for a WebSocket.
 * @type {(request: RequestState, send: (request: RequestState) => Promise<HandshakeReply>) => Promise<HandshakeReply>}
 */
async function askServiceForWebSocket(request, send) {
  const asking = withHandshake(request, binding.newKey());
  asking.headers.push(...UPGRADE_HEADERS);
  return withConnection(await send(asking));
}

/** @type {(request: RequestState, key: string) => RequestState} */
function withHandshake({ method, url, headers: given, body, options, signal }, key) {
  const headers = given.slice();
  // A proxy passes on its client's headers, and that client may offer extensions that the decoder does not know.
  for (const name of ['connection', 'upgrade', 'sec-websocket-extensions']) deleteHeader(headers, name);
  setHeader(headers, 'sec-websocket-key', key);
  setHeader(headers, 'sec-websocket-version', '13');
  return { method, url, headers, body, options, signal };
}

/** @param {HandshakeReply} reply */
function withConnection(reply) {
  if (reply.status !== 101) return reply;
  const feed = /** @type {any} */ (reply.body.feed);
  reply.connection = new Connection((onArrival) => binding.adopt(feed.nativeBody, onArrival));
  feed.cancel(undefined);
  return reply;
}

/** @type {(headers: string[], key: string) => string | undefined} */
function mistakeIn(headers, key) {
  const isUpgrade =
    getHeader(headers, 'upgrade')?.toLowerCase() === 'websocket' &&
    /(?:^|,)\s*upgrade\s*(?:,|$)/i.test(getHeader(headers, 'connection') ?? '');
  if (!isUpgrade) return 'does not upgrade the connection to websocket';
  if (getHeader(headers, 'sec-websocket-accept') !== binding.acceptKey(key)) {
    return 'has the wrong Sec-WebSocket-Accept';
  }
  return getHeader(headers, 'sec-websocket-extensions') ? 'names an extension that was not offered' : undefined;
}

module.exports = { askForWebSocket, askServiceForWebSocket };
