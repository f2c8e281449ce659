// What `new WebSocket` does: checking its arguments, and connecting.

const { getHeader } = require('internal/fetch/header_list');
const { baseURL } = require('internal/fetch/url');
const { parseRecord } = require('internal/url/record');
const { askForWebSocket } = require('internal/websocket/handshake');
const { DOMException } = require('web/dom_exception');
const { toRequestState } = require('web/request');

const TOKEN = /^[!#$%&'*+\-.^_`|~0-9A-Za-z]+$/;

/** @typedef {{ url: string, protocols: string[], headers: unknown }} Destination */

/**
 * `second` is a protocol or a list of them. As in Node, it may also be an object with `protocols` and `headers`.
 * @type {(url: unknown, second: any) => Destination}
 */
function toDestination(url, second) {
  const text = `${url}`;
  const isOptions = typeof second === 'object' && second !== null && !(Symbol.iterator in second);
  const {
    protocols: given = [],
    headers,
    dispatcher,
  } = isOptions ? second : /** @type {any} */ ({ protocols: second });
  if (dispatcher !== undefined) throw require('internal/errors/codes').unsupported("The option 'dispatcher'");
  const protocols = Object(given) === given && Symbol.iterator in given ? Array.from(given, String) : [`${given}`];

  const href = parseRecord(text, baseURL())?.href.replace(/^http(s?):/, 'ws$1:');
  if (href === undefined) throw new DOMException(`'${text}' is not a valid URL`, 'SyntaxError');
  if (!/^wss?:/.test(href)) throw new DOMException("A WebSocket's URL must be ws, wss, http or https", 'SyntaxError');
  if (href.includes('#')) throw new DOMException("A WebSocket's URL cannot have a fragment", 'SyntaxError');
  const distinct = new Set(protocols.map((protocol) => protocol.toLowerCase()));
  if (distinct.size < protocols.length || !protocols.every((protocol) => TOKEN.test(protocol))) {
    throw new DOMException('The protocols must be distinct, and each must be a token', 'SyntaxError');
  }
  return { url: href, protocols, headers };
}

/**
 * Throws at once for headers that are not valid.
 * @type {(destination: Destination, signal: unknown) => Promise<{ connection: MessageLink, protocol: string }>}
 */
function dial({ url, protocols, headers }, signal) {
  const target = new (require('web/url').URL)(`http${url.slice('ws'.length)}`);
  const credentials = target.username || target.password ? `${target.username}:${target.password}` : undefined;
  target.username = '';
  target.password = '';
  const request = toRequestState(target.href, { headers, signal, cache: 'no-store', referrer: '' });
  if (protocols.length > 0) request.headers.push('sec-websocket-protocol', protocols.join(', '));
  if (credentials !== undefined && getHeader(request.headers, 'authorization') === null) {
    request.headers.push('authorization', `Basic ${require('node/buffer').btoa(unescape(credentials))}`);
  }
  return connect(request, protocols);
}

/** @type {(request: import('web/request').RequestState, protocols: string[]) => ReturnType<typeof dial>} */
async function connect(request, protocols) {
  const reply = await askForWebSocket(request, /** @type {import('web/fetch').Url} */ (parseRecord(request.url)));
  const { connection } = reply;
  if (connection === undefined) {
    reply.body.feed?.cancel(undefined);
    throw new Error(`The server answered with the status ${reply.status}, and not with a WebSocket`);
  }
  const protocol = getHeader(reply.headers, 'sec-websocket-protocol');
  if (protocol === null ? protocols.length > 0 : !protocols.includes(protocol)) {
    connection.discard();
    throw new Error('The server did not choose one of the protocols that were offered');
  }
  return { connection, protocol: protocol ?? '' };
}

module.exports = { dial, toDestination };
