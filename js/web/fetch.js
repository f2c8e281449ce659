// fetch: picks the scheme, follows redirects and checks integrity. One exchange is in internal/fetch/exchange.

const { coded } = require('internal/errors/codes');
const { Body } = require('internal/fetch/body');
const { collect } = require('internal/fetch/body_mixin');
const { deleteHeader, getHeader } = require('internal/fetch/header_list');
const { baseURL, originOf } = require('internal/fetch/url');
const { UrlRecord, parseRecord } = require('internal/url/record');
const current = require('internal/worker/current');
const { toRequestState } = require('web/request');
const { NULL_BODY_STATUSES, REDIRECT_STATUSES, createResponse } = require('web/response');

/** @typedef {import('web/request').RequestState} RequestState */
/** @typedef {InstanceType<typeof UrlRecord>} Url */
/** @typedef {{ status: number, statusText: string, headers: string[], body: InstanceType<typeof Body> }} Reply */

const MAX_REDIRECTS = 20;
const BODY_HEADERS = ['content-encoding', 'content-language', 'content-length', 'content-location', 'content-type'];
const CREDENTIAL_HEADERS = ['authorization', 'cookie', 'proxy-authorization'];

/** @param {unknown} input @param {unknown} [init] */
function fetch(input, init = undefined) {
  return fetchBy(send, input, init);
}

/**
 * `transport` sends the request, and each one that a redirect leads to.
 * @type {(transport: typeof send, input: unknown, init: unknown) => Promise<object>}
 */
async function fetchBy(transport, input, init) {
  const request = toRequestState(input, init);
  try {
    let url = new UrlRecord(request.url);
    for (let redirects = 0; ; redirects++) {
      request.signal?.throwIfAborted();
      const reply = await transport(request, url);
      const next = followRedirect(request, reply, url, redirects);
      if (next === undefined) {
        const { integrity } = request.options;
        if (integrity !== '') reply.body = await verified(reply.body, integrity);
        return toResponse(request, reply, url, redirects > 0);
      }
      url = next;
    }
  } catch (cause) {
    // The standard has one error for all that can go wrong on the network. A service binding's errors name their cause.
    const failure = transport === send ? new TypeError('fetch failed', { cause }) : cause;
    const error = request.signal?.aborted ? request.signal.reason : failure;
    if (request.body?.content === undefined && request.body?.used === false) {
      request.body.stream.cancel(error).catch(() => {});
    }
    throw error;
  }
}

/**
 * If `reply` is a redirect that is to be followed, changes `request` for it and returns its target. `redirects` have
 * been followed already.
 * @type {(request: RequestState, reply: Reply, url: Url, redirects: number) => Url | undefined}
 */
function followRedirect(request, reply, url, redirects) {
  const { redirect } = request.options;
  if (!REDIRECT_STATUSES.includes(reply.status) || redirect === 'manual') return undefined;
  const location = getHeader(reply.headers, 'location');
  if (redirect === 'follow' && location === null) return undefined;
  reply.body.feed?.cancel(undefined);
  if (redirect === 'error' || location === null) throw coded(Error, 'ERR_UNEXPECTED_REDIRECT', 'unexpected redirect');
  if (redirects === MAX_REDIRECTS) {
    throw coded(Error, 'ERR_TOO_MANY_REDIRECTS', `redirect count exceeded: more than ${MAX_REDIRECTS}`);
  }
  const next = targetOf(location, url);
  redirectRequest(request, reply.status, originOf(next) !== originOf(url));
  return next;
}

/**
 * Makes `reply` the state of a Response.
 * @type {(request: RequestState, reply: Reply, url: Url, redirected: boolean) => object}
 */
function toResponse({ method }, reply, url, redirected) {
  const state = /** @type {import('web/response').ResponseState} */ (reply);
  state.provenance = { type: 'basic', url: url.href.slice(0, url.hashStart), redirected, immutable: true };
  if (method === 'HEAD' || NULL_BODY_STATUSES.includes(reply.status)) {
    reply.body.feed?.cancel(undefined);
    state.body = null;
  }
  return createResponse(state);
}

/** @type {(request: RequestState, url: Url) => Reply | Promise<Reply>} */
function send(request, url) {
  const { protocol } = url;
  if (protocol === 'data:') return require('internal/fetch/local').fetchData(url);
  if (protocol === 'blob:') return require('internal/fetch/local').fetchBlob(request, url);
  if (!isHTTP(url)) throw coded(Error, 'ERR_INVALID_URL_SCHEME', `fetch does not support ${protocol} URLs`);
  const home = request.options.mode === 'same-origin' && parseRecord(baseURL() ?? request.url);
  if (home && originOf(home) !== originOf(url)) {
    throw coded(Error, 'ERR_CROSS_ORIGIN', `The mode 'same-origin' does not allow a request to ${originOf(url)}`);
  }
  if (request.options.cache === 'only-if-cached') {
    throw coded(Error, 'ENOTCACHED', "There is no HTTP cache for 'only-if-cached' to use");
  }
  if (current.app !== undefined && isForWebSocket(request)) {
    const { askForWebSocket } = require('internal/websocket/handshake');
    return askForWebSocket(request, url).then(require('cloudflare/websockets').withWebSocket);
  }
  const ownServer = current.app?.findOwnServer?.(url);
  if (ownServer !== undefined) return require('internal/fetch/local').fetchOwnServer(ownServer, request, url);
  return require('internal/fetch/exchange').exchange(request, url);
}

/** @param {RequestState} request */
function isForWebSocket({ headers }) {
  return getHeader(headers, 'upgrade')?.toLowerCase() === 'websocket';
}

/** @param {Url} url */
function isHTTP({ protocol }) {
  return protocol === 'http:' || protocol === 'https:';
}

/** @type {(location: string, base: Url) => Url} */
function targetOf(location, base) {
  // Servers send raw UTF-8 in `location`, and a header's value has one character for each byte, so escape the bytes.
  const url = parseRecord(
    location.replace(/[\x80-\xff]/g, (byte) => `%${byte.charCodeAt(0).toString(16).toUpperCase()}`),
    base.href,
  );
  if (url !== undefined && isHTTP(url) && url.credentials === '') return url;
  throw coded(
    Error,
    'ERR_INVALID_REDIRECT',
    `A redirect must lead to an HTTP(S) URL without credentials, not to ${location}`,
  );
}

/** @type {(request: RequestState, status: number, crossesOrigins: boolean) => void} */
function redirectRequest(request, status, crossesOrigins) {
  const { method, headers, body } = request;
  if (status !== 303 && body !== null && body.content === undefined) {
    throw coded(
      Error,
      'ERR_INVALID_REDIRECT',
      `A ${status} redirect cannot be followed once the request's body has been streamed`,
    );
  }
  const becomesGet = status === 303 ? method !== 'GET' && method !== 'HEAD' : status < 303 && method === 'POST';
  if (becomesGet) {
    request.method = 'GET';
    request.body = null;
    for (const name of BODY_HEADERS) deleteHeader(headers, name);
  }
  if (crossesOrigins) for (const name of CREDENTIAL_HEADERS) deleteHeader(headers, name);
}

/**
 * Reads a whole body and checks it against `integrity`. No byte is released before all are checked.
 * @type {(body: Reply['body'], integrity: string) => Promise<Reply['body']>}
 */
async function verified(body, integrity) {
  const bytes = body.feed ? await collect(body.feed) : /** @type {Uint8Array} */ (body.content);
  const hashes = Array.from(integrity.matchAll(/(?:^|\s)sha(256|384|512)-([^\s?=]*)/gi), ([, bits, digest]) => {
    return { bits: Number(bits), digest: digest.replaceAll('+', '-').replaceAll('/', '_') };
  });
  // Only the strongest algorithm counts. By the standard, metadata that names no known algorithm passes.
  const bits = hashes.reduce((most, hash) => Math.max(most, hash.bits), 0);
  const actual = bits > 0 && internalBinding('fetch').digest(bits, bytes);
  if (actual && !hashes.some((hash) => hash.bits === bits && hash.digest === actual)) {
    throw coded(Error, 'EINTEGRITY', 'integrity mismatch');
  }
  return new Body(bytes);
}

module.exports = { fetch, fetchBy, isForWebSocket };
