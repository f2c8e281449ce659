// `env.ASSETS.fetch`: an app's static files, as the server would answer for them.

const { Body } = require('internal/fetch/body');
const { getHeader } = require('internal/fetch/header_list');
const { toRequestState } = require('web/request');
const { NULL_BODY_STATUSES, createResponse } = require('web/response');

const binding = internalBinding('app');

const MAX_REDIRECTS = 20;

/** @type {(input: unknown, init: unknown) => Promise<object>} */
async function fetchAsset(input, init) {
  const request = toRequestState(input, init);
  let { url } = request;
  for (let redirects = 0; ; redirects++) {
    /** @type {AssetResponse} */
    const { status, statusText, headers, bytes, file } = await callNative((done) =>
      binding.fetchAsset(request.method, url, request.headers, done),
    );
    const next = status >= 300 && status < 400 ? locationToFollow(request, url, headers) : undefined;
    if (next !== undefined && redirects < MAX_REDIRECTS) {
      url = next;
      continue;
    }
    const hasBody = request.method !== 'HEAD' && !NULL_BODY_STATUSES.includes(status);
    const body =
      file === undefined
        ? new Body(bytes)
        : new Body(undefined, feedOf(file, Number(getHeader(headers, 'content-length'))));
    const provenance = { type: 'default', url, redirected: redirects > 0, immutable: true };
    // `isEncoded`: the bytes already match any `content-encoding`, and must not be compressed again.
    return createResponse({ status, statusText, headers, body: hasBody ? body : null, provenance, isEncoded: true });
  }
}

/** @type {(request: import('web/request').RequestState, url: string, headers: string[]) => string | undefined} */
function locationToFollow({ options }, url, headers) {
  const location = getHeader(headers, 'location');
  // Only redirects within the app's own files are followed. A redirect to another site is left to the client.
  // `src/assets/` never gives a location that starts with two slashes.
  if (options.redirect !== 'follow' || !location?.startsWith('/')) return undefined;
  return new (require('web/url').URL)(location, url).href;
}

/** @type {(file: NativeAsset, length: number) => import('internal/fetch/body').Feed} */
function feedOf(file, length) {
  const read = () => callNative((done) => binding.readAsset(file, done));
  return { read, cancel: () => binding.closeAsset(file), onAbort: undefined, length };
}

/** @type {(start: (done: (error: Error | null, value: any) => void) => void) => Promise<any>} */
function callNative(start) {
  return new Promise((resolve, reject) => start((error, value) => (error ? reject(error) : resolve(value))));
}

module.exports = { fetchAsset };
