// The client's side of the opening handshake, for `new WebSocket` and for a `fetch` that asks for an upgrade.

const { coded, unsupported } = require('internal/errors/codes');
const { exchange } = require('internal/fetch/exchange');
const { deleteHeader, getHeader, setHeader } = require('internal/fetch/header_list');
const { Connection } = require('internal/websocket/connection');
const current = require('internal/worker/current');

const binding = internalBinding('websocket');

/**
 * Sends a request with the headers of a handshake. The reply has a connection if the server has accepted.
 * @param {import('web/request').RequestState} request
 * @param {import('web/fetch').Url} url
 * @returns {Promise<import('web/fetch').Reply & { connection?: InstanceType<typeof Connection> }>}
 */
async function askForWebSocket(request, url) {
  if (current.app?.findOwnServer?.(url) !== undefined) throw unsupported("A WebSocket to the app's own server");
  const key = binding.newKey();
  const headers = request.headers.slice();
  // A proxy passes on its client's headers, and that client may offer extensions that the decoder does not know.
  for (const name of ['connection', 'upgrade', 'sec-websocket-extensions']) deleteHeader(headers, name);
  setHeader(headers, 'sec-websocket-key', key);
  setHeader(headers, 'sec-websocket-version', '13');
  const { method, body, options, signal } = request;
  const asking = { method, body, options, signal, headers, url: request.url };
  const reply = await exchange(asking, url, ['connection', 'upgrade', 'upgrade', 'websocket']);
  if (reply.status !== 101) return reply;

  const feed = /** @type {any} */ (reply.body.feed);
  const mistake = mistakeIn(reply.headers, key);
  const connection = mistake ? undefined : new Connection((onArrival) => binding.adopt(feed.download, onArrival));
  feed.cancel(undefined);
  if (mistake) throw coded(Error, 'ERR_WEBSOCKET_HANDSHAKE', `The server's WebSocket handshake ${mistake}`);
  return Object.assign(reply, { connection });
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

module.exports = { askForWebSocket };
