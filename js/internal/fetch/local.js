// The URLs that `fetch` answers without the network.

const { coded } = require('internal/errors/codes');
const { Body } = require('internal/fetch/body');
const { deleteHeader, getHeader } = require('internal/fetch/header_list');

/** @typedef {import('web/fetch').Reply} Reply */
/** @typedef {import('web/fetch').Url} Url */

/** @type {(url: Url) => Reply} */
function fetchData(url) {
  const [type, bytes] = internalBinding('fetch').parseDataURL(url.href);
  return { status: 200, statusText: 'OK', headers: ['content-type', type], body: new Body(bytes) };
}

/** @type {(request: import('web/request').RequestState, url: Url) => Reply} */
function fetchBlob(request, url) {
  const { bytesOf, resolveObjectURL } = require('web/blob');
  const blob = resolveObjectURL(url.href);
  if (blob === undefined) throw coded(Error, 'ERR_INVALID_URL', `No blob is registered as ${url.href}`);
  if (request.method !== 'GET') throw coded(Error, 'ERR_INVALID_ARG_VALUE', 'A blob: URL can only be fetched with GET');

  const range = getHeader(request.headers, 'range');
  const [start, end] = range === null ? [0, blob.size] : parseRange(range, blob.size);
  const headers = ['content-length', `${end - start}`, 'content-type', blob.type];
  const body = new Body(bytesOf(blob).subarray(start, end));
  if (range === null) return { status: 200, statusText: 'OK', headers, body };
  headers.push('content-range', `bytes ${start}-${end - 1}/${blob.size}`);
  return { status: 206, statusText: 'Partial Content', headers, body };
}

/**
 * @type {(
 *   server: { fetch(request: object): unknown },
 *   request: import('web/request').RequestState,
 *   url: Url,
 * ) => Promise<Reply>}
 */
async function fetchOwnServer(server, request, url) {
  const { FROM_STATE, Request } = require('web/request');
  const headers = request.headers.slice();
  // The response skips the HTTP client, so nothing would decompress it: do not ask for compression.
  for (const name of ['accept-encoding', 'host']) deleteHeader(headers, name);
  // Known content is not used up, since a redirect may need it again.
  const body = request.body?.content === undefined ? request.body : request.body.clone();
  const response = await server.fetch(new Request(FROM_STATE, { ...request, url: url.href, headers, body }));
  const state = /** @type {import('web/response').ResponseState} */ (require('web/response').stateOfResponse(response));
  return {
    status: state.status,
    statusText: state.statusText,
    headers: state.headers,
    body: state.body ?? new Body(''),
  };
}

/** @type {(range: string, size: number) => [start: number, end: number]} */
function parseRange(range, size) {
  const [, first = '', last = ''] = /^bytes=(\d*)-(\d*)$/.exec(range.replace(/[\t ]/g, '')) ?? [];
  const start = first === '' ? Math.max(size - Number(last), 0) : Number(first);
  const end = first === '' || last === '' ? size : Math.min(Number(last) + 1, size);
  if (start >= end) {
    throw coded(Error, 'ERR_OUT_OF_RANGE', `The range '${range}' is not within a blob of ${size} bytes`);
  }
  return [start, end];
}

module.exports = { fetchBlob, fetchData, fetchOwnServer };
