// The `fetch` of a service binding. Whatever the URL, and wherever a redirect leads, the request goes to the callee.

const { coded } = require('internal/errors/codes');
const { Body } = require('internal/fetch/body');
const { getHeader } = require('internal/fetch/header_list');
const { Call } = require('internal/services/call');
const { fetchBy, isForWebSocket } = require('web/fetch');

/** @typedef {import('web/fetch').Reply & { headerLines?: string, isEncoded?: boolean }} Reply */

/** The formats of `DecompressionStream`, by content coding. */
const FORMATS = new Map([
  ['br', 'brotli'],
  ['deflate', 'deflate'],
  ['gzip', 'gzip'],
  ['x-gzip', 'gzip'],
]);

/** @type {(index: number, input: unknown, init: unknown) => Promise<object>} */
function fetchService(index, input, init) {
  /** @type {Parameters<typeof fetchBy>[0]} */
  const transport = (request, url) => {
    if (!isForWebSocket(request)) return send(index, request, url);
    const { askServiceForWebSocket } = require('internal/websocket/handshake');
    const asking = askServiceForWebSocket(request, (handshake) => send(index, handshake, url));
    return asking.then(require('cloudflare/websockets').withWebSocket);
  };
  return fetchBy(transport, input, init);
}

/** @type {(index: number, request: import('web/request').RequestState, url: import('web/fetch').Url) => Promise<Reply>} */
async function send(index, { method, headers, body, signal }, url) {
  if (url.protocol !== 'http:' && url.protocol !== 'https:') {
    throw coded(TypeError, 'ERR_INVALID_URL_SCHEME', `A service binding does not support ${url.protocol} URLs`);
  }
  const head = `${method}\n${url.href.slice(0, url.hashStart)}\n${headers.join('\n')}`;
  // Known content is not used up, since a redirect may need it again.
  const reply = await new Call(signal).send(index, undefined, head, body?.content ?? body?.take());
  if (reply.headerLines.includes('content-encoding')) decode(reply);
  return reply;
}

/**
 * Undoes the coding of a body that the callee has compressed itself, as the global `fetch` does.
 * @param {Reply} reply
 */
function decode(reply) {
  const format = FORMATS.get(getHeader(reply.headers, 'content-encoding')?.toLowerCase() ?? '');
  if (format === undefined || reply.status === 206 || reply.body.content?.length === 0) {
    reply.isEncoded = true;
    return;
  }
  const decoder = new (require('web/compression').DecompressionStream)(format);
  const feed = require('internal/fetch/body_streams').feedOf(reply.body.stream.pipeThrough(decoder));
  feed.isDecoded = true;
  reply.body = new Body(undefined, feed);
}

module.exports = { fetchService };
