// Request, as the Fetch standard defines it. Its Headers and its signal are made when first read.

const { coded, invalidArgType, invalidArgValue } = require('internal/errors/codes');
const { extractBody } = require('internal/fetch/body');
const { includeBody } = require('internal/fetch/body_mixin');
const { DEFAULT_OPTIONS, readOptions } = require('internal/fetch/request_options');
const { inspectMembers } = require('internal/inspect/members');
const { defineInterface, invalidThis, missingArguments, toDictionary } = require('internal/webidl/common');
const { TOKEN, toHeaderList, wrapHeaders } = require('web/headers');

const { hostKey, requestKey } = internalBinding('extras');

/**
 * @typedef {object} RequestState
 * @property {string} method
 * @property {string} url The serialized URL.
 * @property {string[]} headers
 * @property {import('internal/fetch/body_mixin').Message['body']} body
 * @property {any} signal The AbortSignal that the request follows, or null.
 * @property {import('internal/fetch/request_options').Options} options
 * @property {object} [headersView] The request's Headers, made when first read.
 * @property {object} [ownSignal] The request's own AbortSignal, made when first read.
 */

/** `new Request(FROM_STATE, state)` checks nothing and copies nothing. */
const FROM_STATE = Symbol('FROM_STATE');
const USUAL_METHODS = ['GET', 'POST', 'PUT', 'DELETE', 'HEAD', 'OPTIONS'];
const FORBIDDEN_METHODS = ['CONNECT', 'TRACE', 'TRACK'];

/** The rules that `bootstrap/handler` changes, so that a tenant's requests behave as in Workers and not as in Node. */
const rules = {
  /** Whether a stream as the body needs the `duplex` option, as in Node and the standard. */
  needsDuplex: true,
  /**
   * In a handler, returns the `content-length` of the request that is being answered.
   * @type {(() => string | null) | undefined}
   */
  incomingLength: undefined,
};

class Request {
  /** @param {unknown} input @param {any} [init] */
  constructor(input, init = undefined) {
    const self = /** @type {any} */ (this);
    // `markAsUncloneable(this)`, inlined for speed.
    self[hostKey] = '';
    self[requestKey] = input === FROM_STATE ? init : toRequestState(input, init);
  }

  get method() {
    return stateOf(this).method;
  }
  get url() {
    // `stateOf(this)`, inlined since nearly every handler reads this.
    return /** @type {any} */ (this)[requestKey].url;
  }
  get headers() {
    const state = stateOf(this);
    state.headersView ??= wrapHeaders(state.headers, false);
    return state.headersView;
  }
  get destination() {
    return '';
  }
  get referrer() {
    return stateOf(this).options.referrer;
  }
  get referrerPolicy() {
    return stateOf(this).options.referrerPolicy;
  }
  get mode() {
    return stateOf(this).options.mode;
  }
  get credentials() {
    return stateOf(this).options.credentials;
  }
  get cache() {
    return stateOf(this).options.cache;
  }
  get redirect() {
    return stateOf(this).options.redirect;
  }
  get integrity() {
    return stateOf(this).options.integrity;
  }
  get keepalive() {
    return stateOf(this).options.keepalive;
  }
  get isReloadNavigation() {
    return false;
  }
  get isHistoryNavigation() {
    return false;
  }
  get duplex() {
    return 'half';
  }

  get signal() {
    const state = stateOf(this);
    const { signal } = state;
    state.ownSignal ??= require('web/abort').AbortSignal.any(signal === null ? [] : [signal]);
    return state.ownSignal;
  }

  clone() {
    const { method, url, headers, body, signal, options } = stateOf(this);
    return new Request(FROM_STATE, {
      method,
      url,
      headers: headers.slice(),
      body: body?.clone() ?? null,
      signal,
      options,
    });
  }
}
includeBody(Request, stateOf);
defineInterface(Request);
inspectMembers(Request, ['method', 'url', 'headers', 'body', 'bodyUsed', 'redirect', 'signal']);

/** @type {(value: any) => RequestState | undefined} */
function stateOfRequest(value) {
  return value?.[requestKey];
}

/** @type {(request: unknown) => RequestState} */
function stateOf(request) {
  const state = stateOfRequest(request);
  if (state === undefined) throw invalidThis('Request');
  return state;
}

/** @type {(input: unknown, init: unknown) => RequestState} */
function toRequestState(input, dictionary) {
  if (input === undefined) throw missingArguments('input');
  const source = stateOfRequest(input);
  const url = source?.url ?? toURL(`${input}`);
  const init = toDictionary(dictionary, 'init');
  const options = readOptions(init, source?.options ?? DEFAULT_OPTIONS);
  const method = toMethod(init.method) ?? source?.method ?? 'GET';
  if (options.mode === 'no-cors' && !['GET', 'HEAD', 'POST'].includes(method)) {
    throw invalidArgValue('init.method', method, "is not allowed in the mode 'no-cors'");
  }
  const signal = init.signal === undefined ? (source?.signal ?? null) : toSignal(init.signal);
  const headers = init.headers === undefined ? (source?.headers.slice() ?? []) : toHeaderList(init.headers);

  const given = init.body ?? null;
  if ((method === 'GET' || method === 'HEAD') && (given !== null || source?.body)) {
    throw coded(TypeError, 'ERR_INVALID_ARG_VALUE', 'Request with GET/HEAD method cannot have body.');
  }
  if (given === null) return { method, url, headers, body: source?.body?.transfer() ?? null, signal, options };
  const body = extractBody(given, headers);
  if (body.content === undefined) checkStreaming(init, options);
  return { method, url, headers, body, signal, options };
}

/** @param {string} text */
function toURL(text) {
  const url = require('internal/fetch/url').resolveURL(text);
  if (url.hasHost && url.credentials !== '') {
    throw coded(TypeError, 'ERR_INVALID_URL', 'Request cannot be constructed from a URL that includes credentials');
  }
  return url.href;
}

/** @param {unknown} value */
function toMethod(value) {
  if (value === undefined) return undefined;
  const method = `${value}`;
  if (USUAL_METHODS.includes(method)) return method;
  const upper = method.toUpperCase();
  if (!TOKEN.test(method)) throw invalidArgValue('init.method', method, 'is not a valid HTTP method');
  if (FORBIDDEN_METHODS.includes(upper)) throw invalidArgValue('init.method', method, 'is a forbidden HTTP method');
  return USUAL_METHODS.includes(upper) ? upper : method;
}

/** @param {unknown} signal */
function toSignal(signal) {
  if (signal === null || require('web/abort').isAbortSignal(signal)) return signal;
  throw invalidArgType('init.signal', 'an instance of AbortSignal', signal);
}

/** @type {(init: Record<string, any>, options: RequestState['options']) => void} */
function checkStreaming({ duplex }, { keepalive, mode }) {
  if (duplex === undefined && rules.needsDuplex) {
    throw invalidArgValue('init.duplex', duplex, "must be 'half' when the body is a stream");
  }
  if (keepalive) throw invalidArgValue('init.keepalive', keepalive, 'must be false when the body is a stream');
  if (mode === 'no-cors') throw invalidArgValue('init.mode', mode, 'is not allowed when the body is a stream');
}

module.exports = { FROM_STATE, Request, rules, stateOfRequest, toRequestState };
