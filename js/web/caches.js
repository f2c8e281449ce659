// `caches`, as Cloudflare Workers has it. The store and HTTP's rules for it are in src/net/cache.

const { coded, invalidArgType, unsupported } = require('internal/errors/codes');
const { Body } = require('internal/fetch/body');
const { toBytes } = require('internal/fetch/body_mixin');
const { deleteHeader, getHeader } = require('internal/fetch/header_list');
const { illegalConstructor } = require('internal/webidl/interfaces');
const { refuse } = require('internal/errors/unsupported');
const { defineInterface, missingArguments, toDictionary } = require('internal/webidl/common');
const { stateOfRequest, toRequestState } = require('web/request');
const { NULL_BODY_STATUSES, createResponse, stateOfResponse } = require('web/response');

const binding = internalBinding('cache');

/** @typedef {import('internal/fetch/body').Feed} Feed */

/** The header by which a stored response keeps its `encodeBody: 'manual'`. */
const ENCODED = 'isoproc-encoded';
const FROM_INSIDE = Symbol('FROM_INSIDE');
const FROM_CACHE = { type: 'default', url: '', redirected: false, immutable: true };

class Cache {
  #name;

  /** @param {symbol} [key] @param {string} [name] */
  constructor(key = undefined, name = undefined) {
    if (key !== FROM_INSIDE) throw illegalConstructor();
    this.#name = name;
  }

  /** @param {unknown} request @param {unknown} [options] */
  async match(request, options = undefined) {
    const { url, headers, isGet } = toQuery(request, options);
    const answer = isGet ? binding.find(this.#name, url, headers) : undefined;
    if (answer === undefined) return undefined;
    const { status, statusText } = answer;
    const body = NULL_BODY_STATUSES.includes(status) ? null : bodyOf(answer);
    const isEncoded = getHeader(answer.headers, ENCODED) !== null;
    deleteHeader(answer.headers, ENCODED);
    return createResponse({ status, statusText, headers: answer.headers, body, provenance: FROM_CACHE, isEncoded });
  }

  /**
   * Consumes the response's body, and resolves whether or not the response was stored.
   * @param {unknown} request @param {unknown} response
   */
  async put(request, response) {
    const { url, headers, isGet } = toQuery(request, undefined);
    const state = stateOfResponse(response);
    if (state === undefined) throw invalidArgType('response', 'an instance of Response', response);
    if (!isGet) throw cannotCache('the response to a request that is not a GET');
    if (state.status === 206) throw cannotCache('a 206 Partial Content response');
    if (getHeader(state.headers, 'vary')?.includes('*')) throw cannotCache("a response with 'Vary: *'");

    const content = state.body?.take() ?? '';
    const isWhole = typeof content === 'string' || content instanceof Uint8Array;
    const stored = state.headers.slice();
    if (!isWhole && content.isDecoded) deleteHeader(stored, 'content-encoding');
    if (state.isEncoded) stored.push(ENCODED, '');
    const put = binding.beginPut(this.#name, url, headers, state.status, state.statusText, stored);
    if (put === undefined) {
      if (!isWhole) content.cancel(undefined);
    } else if (isWhole) {
      binding.endPut(put, binding.append(put, toBytes(content)));
    } else {
      await store(put, content);
    }
  }

  /** @param {unknown} request @param {unknown} [options] */
  async delete(request, options = undefined) {
    const { url, isGet } = toQuery(request, options);
    return isGet && binding.delete(this.#name, url);
  }
}
refuse(Cache.prototype, 'Cache', ['add', 'addAll', 'keys', 'matchAll']);
defineInterface(Cache);

class CacheStorage {
  #default = new Cache(FROM_INSIDE);

  /** @param {symbol} [key] */
  constructor(key = undefined) {
    if (key !== FROM_INSIDE) throw illegalConstructor();
  }

  get default() {
    return this.#default;
  }

  /** @param {unknown} name */
  async open(name) {
    if (arguments.length === 0) throw missingArguments('name');
    return new Cache(FROM_INSIDE, `${name}`);
  }
}
refuse(CacheStorage.prototype, 'CacheStorage', ['delete', 'has', 'keys', 'match']);
defineInterface(CacheStorage);

/** @type {(request: unknown, options: unknown) => { url: string, headers: string[], isGet: boolean }} */
function toQuery(request, options) {
  const {
    method,
    url,
    headers,
    options: { cacheKey },
  } = stateOfRequest(request) ?? toRequestState(request, undefined);
  const given = toDictionary(options, 'options');
  for (const name of ['cacheName', 'ignoreSearch', 'ignoreVary']) {
    if (given[name]) throw unsupported(`The cache option ${name}`);
  }
  const isGet = method === 'GET' || Boolean(given.ignoreMethod);
  return { url: cacheKey || url.split('#', 1)[0], headers, isGet };
}

/**
 * Copies a feed into the cache. Stops reading once the cache has no more room.
 * @type {(put: NativeCachePut, feed: Feed) => Promise<void>}
 */
async function store(put, feed) {
  let isComplete = false;
  try {
    let chunk = await feed.read();
    while (chunk !== undefined && binding.append(put, chunk)) chunk = await feed.read();
    isComplete = chunk === undefined;
  } finally {
    binding.endPut(put, isComplete);
    if (!isComplete) feed.cancel(undefined);
  }
}

/** @param {CacheAnswer} answer */
function bodyOf({ bytes, rest }) {
  if (rest === undefined) return new Body(bytes);
  const first = [bytes];
  return new Body(undefined, {
    read: async () => first.pop() ?? binding.read(rest),
    cancel: () => binding.stopReading(rest),
    onAbort: undefined,
  });
}

/** @param {string} what */
function cannotCache(what) {
  return coded(TypeError, 'ERR_INVALID_ARG_VALUE', `Cannot cache ${what}`);
}

module.exports = { Cache, CacheStorage, caches: new CacheStorage(FROM_INSIDE) };
