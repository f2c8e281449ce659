// What goes on the wire for a request: where to, and with which headers.

const { coded } = require('internal/errors/codes');
const { defaultHeader, deleteHeader, getHeader, setHeader } = require('internal/fetch/header_list');
const { baseURL, originOf } = require('internal/fetch/url');
const { parseRecord } = require('internal/url/record');
const { rules } = require('web/request');

/** @typedef {import('web/request').RequestState} RequestState */
/** @typedef {import('web/fetch').Url} Url */
/** @typedef {{ host: string, port: number, verifies: boolean | undefined, method: string, path: string }} Target */

/** The standard's list of services, such as mail, that could mistake a request for their own protocol. */
const BAD_PORTS = new Set([
  0, 1, 7, 9, 11, 13, 15, 17, 19, 20, 21, 22, 23, 25, 37, 42, 43, 53, 69, 77, 79, 87, 95, 101, 102, 103, 104, 109, 110,
  111, 113, 115, 117, 119, 123, 135, 137, 139, 143, 161, 179, 389, 427, 465, 512, 513, 514, 515, 526, 530, 531, 532,
  540, 548, 554, 556, 563, 587, 601, 636, 989, 990, 993, 995, 1719, 1720, 1723, 2049, 3659, 4045, 4190, 5060, 5061,
  6000, 6566, 6665, 6666, 6667, 6668, 6669, 6679, 6697, 10080,
]);

/** Headers that a script may not send: they would change the framing or the protocol, which the HTTP client owns. */
const REFUSED_HEADERS = ['expect', 'keep-alive', 'transfer-encoding', 'upgrade'];

/** Headers about the connection that a request came by. They are dropped when a handler forwards the request. */
const HOP_HEADERS = [...REFUSED_HEADERS, 'connection', 'http2-settings', 'proxy-connection', 'te', 'trailer'];

let hasWarned = false;

/** @type {(request: RequestState, url: Url) => Target} */
function targetOf({ method }, url) {
  const { hostname, href } = url;
  const secure = url.protocol === 'https:';
  const port = Number(url.port || (secure ? 443 : 80));
  if (BAD_PORTS.has(port)) throw coded(Error, 'ERR_BAD_PORT', `bad port: the Fetch standard blocks port ${port}`);
  const host = hostname[0] === '[' ? hostname.slice(1, -1) : hostname;
  return {
    host,
    port,
    verifies: secure ? verifiesCertificates() : undefined,
    method,
    path: href.slice(url.pathStart, url.hashStart),
  };
}

function verifiesCertificates() {
  if (process.env.NODE_TLS_REJECT_UNAUTHORIZED !== '0') return true;
  if (!hasWarned) {
    require('internal/errors/warnings').emitWarning(
      'NODE_TLS_REJECT_UNAUTHORIZED=0 makes fetch accept any certificate.',
    );
  }
  hasWarned = true;
  return false;
}

/**
 * The headers to send. `length` is the body's, and is undefined for a stream of unknown length.
 * @type {(request: RequestState, url: Url, length: number | undefined) => string[]}
 */
function headersOf({ method, headers: given, body, options }, url, length) {
  const headers = given.slice();
  if (rules.incomingLength !== undefined) dropInherited(headers, length, rules.incomingLength());
  const refused = REFUSED_HEADERS.find((name) => getHeader(headers, name) !== null);
  if (refused) throw coded(Error, 'UND_ERR_NOT_SUPPORTED', `fetch cannot send the header '${refused}'`);

  // As in Node, the URL decides the host, so a request that is passed on to another server reaches it.
  deleteHeader(headers, 'host');
  headers.unshift('host', url.host);
  // A server may read only one line of cookies.
  const cookie = getHeader(headers, 'cookie');
  if (cookie !== null) setHeader(headers, 'cookie', cookie);

  const stated = getHeader(headers, 'content-length');
  if (body === null) {
    deleteHeader(headers, 'content-length');
  } else if (stated !== null && !(/^\d+$/.test(stated) && (length === undefined || Number(stated) === length))) {
    throw lengthMismatch();
  }
  if (length !== undefined && (body !== null || ['POST', 'PUT', 'PATCH'].includes(method))) {
    defaultHeader(headers, 'content-length', `${length}`);
  }

  defaultHeader(headers, 'accept', '*/*');
  defaultHeader(headers, 'user-agent', 'isoproc');
  // A range of a compressed body could not be decoded, so a range request asks for no compression.
  const encodings = getHeader(given, 'range') === null ? 'gzip, deflate, br, zstd' : 'identity';
  defaultHeader(headers, 'accept-encoding', encodings);
  if (options.cache === 'no-cache') defaultHeader(headers, 'cache-control', 'max-age=0');
  if (options.cache === 'no-store' || options.cache === 'reload') {
    defaultHeader(headers, 'cache-control', 'no-cache');
    defaultHeader(headers, 'pragma', 'no-cache');
  }
  const referrer = referrerOf(options, url);
  if (referrer !== undefined) defaultHeader(headers, 'referer', referrer);
  return headers;
}

/**
 * Drops the headers that a handler may have copied from its incoming request. The handler may have changed the body, so
 * Content-Length stays only for a stream of unknown length, and only if it differs from the incoming one.
 * @type {(headers: string[], length: number | undefined, incomingLength: string | null) => void}
 */
function dropInherited(headers, length, incomingLength) {
  for (const name of HOP_HEADERS) deleteHeader(headers, name);
  if (length !== undefined || getHeader(headers, 'content-length') === incomingLength) {
    deleteHeader(headers, 'content-length');
  }
}

/** @type {(options: RequestState['options'], url: Url) => string | undefined} */
function referrerOf({ referrer, referrerPolicy }, url) {
  const href = referrer === 'about:client' ? baseURL() : referrer;
  const from = href && parseRecord(href);
  if (!from || !from.protocol.startsWith('http')) return undefined;
  const origin = `${originOf(from)}/`;
  const whole = originOf(from) + from.href.slice(from.pathStart, from.hashStart);
  const isSameOrigin = originOf(from) === originOf(url);
  const isDowngrade = from.protocol === 'https:' && url.protocol === 'http:';
  switch (referrerPolicy) {
    case 'no-referrer':
      return undefined;
    case 'unsafe-url':
      return whole;
    case 'origin':
      return origin;
    case 'same-origin':
      return isSameOrigin ? whole : undefined;
    case 'origin-when-cross-origin':
      return isSameOrigin ? whole : origin;
    case 'no-referrer-when-downgrade':
      return isDowngrade ? undefined : whole;
    case 'strict-origin':
      return isDowngrade ? undefined : origin;
    default:
      if (isSameOrigin) return whole;
      return isDowngrade ? undefined : origin;
  }
}

function lengthMismatch() {
  return coded(
    Error,
    'UND_ERR_REQ_CONTENT_LENGTH_MISMATCH',
    'Request body length does not match content-length header',
  );
}

module.exports = { headersOf, lengthMismatch, targetOf };
