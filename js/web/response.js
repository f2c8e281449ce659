// Response, as the Fetch standard defines it. Its Headers are made when first read.

const { coded, invalidArgValue, outOfRange } = require('internal/errors/codes');
const { Body, extractBody } = require('internal/fetch/body');
const { includeBody } = require('internal/fetch/body_mixin');
const { defaultHeader } = require('internal/fetch/header_list');
const { inspectMembers } = require('internal/inspect/members');
const { defineInterface, invalidThis, missingArguments, toDictionary } = require('internal/webidl/common');
const { toHeaderList, wrapHeaders } = require('web/headers');

const { hostKey, responseKey } = internalBinding('extras');

/**
 * @typedef {object} ResponseState
 * @property {number} status
 * @property {string} statusText
 * @property {string[]} headers
 * @property {string} [headerLines] For a fetched response, `headers` joined by line feeds. It is cheaper to read.
 * @property {import('internal/fetch/body_mixin').Message['body']} body
 * @property {Provenance} provenance
 * @property {boolean} [isEncoded] Workers' `encodeBody: 'manual'`: the body has the coding that the headers name.
 * @property {SocketUpgrade} [upgrade] Present if the status is 101, and there is a WebSocket.
 * @property {object} [headersView] Made when first read.
 */

/** @typedef {{ type: string, url: string, redirected: boolean, immutable: boolean }} Provenance */

/** @type {Provenance} */
const CONSTRUCTED = { type: 'default', url: '', redirected: false, immutable: false };

const FROM_STATE = Symbol('FROM_STATE');
const MAX_PLAIN_TEXT = 64 << 10;
const NULL_BODY_STATUSES = [101, 103, 204, 205, 304];
const REDIRECT_STATUSES = [301, 302, 303, 307, 308];

/**
 * Under `responseKey`, a response has its ResponseState. One that is made from a string alone has just the string, or
 * null once `takeText` has taken that, and its state is built when first needed.
 */
class Response {
  /** @param {unknown} [body] @param {any} [init] */
  constructor(body = null, init = undefined) {
    const self = /** @type {any} */ (this);
    // `markAsUncloneable(this)`, inlined for speed.
    self[hostKey] = '';
    if (body === FROM_STATE) self[responseKey] = init;
    else self[responseKey] = typeof body === 'string' && init === undefined ? body : construct(body, init);
  }

  static error() {
    const provenance = { ...CONSTRUCTED, type: 'error', immutable: true };
    return createResponse({ status: 0, statusText: '', headers: [], body: null, provenance });
  }

  /** @param {unknown} url @param {number} [status] */
  static redirect(url, status = 302) {
    if (arguments.length === 0) throw missingArguments('url');
    const headers = ['location', require('internal/fetch/url').resolveURL(`${url}`).href];
    status = toStatus(status);
    if (!REDIRECT_STATUSES.includes(status)) {
      throw outOfRange('status', `one of ${REDIRECT_STATUSES.join(', ')}`, status);
    }
    return createResponse({
      status,
      statusText: '',
      headers,
      body: null,
      provenance: { ...CONSTRUCTED, immutable: true },
    });
  }

  /** @param {unknown} data @param {unknown} [init] */
  static json(data, init = undefined) {
    const text = JSON.stringify(data);
    if (text === undefined) throw invalidArgValue('data', data, 'is not JSON serializable');
    const state = toResponseState(init, true);
    state.body = new Body(text);
    defaultHeader(state.headers, 'content-type', 'application/json');
    return createResponse(state);
  }

  get type() {
    return stateOf(this).provenance.type;
  }
  get url() {
    return stateOf(this).provenance.url;
  }
  get redirected() {
    return stateOf(this).provenance.redirected;
  }
  get status() {
    return stateOf(this).status;
  }
  get ok() {
    const { status } = stateOf(this);
    return status >= 200 && status <= 299;
  }
  get statusText() {
    return stateOf(this).statusText;
  }
  get headers() {
    const state = stateOf(this);
    state.headersView ??= wrapHeaders(state.headers, state.provenance.immutable);
    return state.headersView;
  }

  clone() {
    const state = stateOf(this);
    if (state.upgrade) throw coded(TypeError, 'ERR_INVALID_STATE', 'A response with a WebSocket cannot be cloned');
    return createResponse({
      ...state,
      headersView: undefined,
      headers: state.headers.slice(),
      body: state.body?.clone() ?? null,
    });
  }
}
includeBody(Response, stateOf);
defineInterface(Response);
inspectMembers(Response, ['status', 'statusText', 'headers', 'body', 'bodyUsed', 'ok', 'redirected', 'type', 'url']);

/** @type {(value: any) => ResponseState | undefined} */
function stateOfResponse(value) {
  const kept = value?.[responseKey];
  if (kept !== null && typeof kept !== 'string') return kept;
  const state = construct(kept ?? '', undefined);
  if (kept === null) state.body?.take();
  value[responseKey] = state;
  return state;
}

/** @type {(response: unknown) => ResponseState} */
function stateOf(response) {
  const state = stateOfResponse(response);
  if (state === undefined) throw invalidThis('Response');
  return state;
}

/**
 * If a response is nothing but short plain text, consumes the response and returns the text. Otherwise returns
 * undefined.
 * @type {(value: any) => string | undefined}
 */
function takeText(value) {
  const kept = value?.[responseKey];
  if (typeof kept !== 'string' || kept.length > MAX_PLAIN_TEXT) return undefined;
  value[responseKey] = null;
  return kept;
}

/**
 * Makes a Response from a state, which is neither checked nor copied.
 * @type {(state: ResponseState) => Response}
 */
function createResponse(state) {
  return new Response(FROM_STATE, state);
}

/** @type {(body: unknown, init: unknown) => ResponseState} */
function construct(body, init) {
  const state = toResponseState(init, body !== null);
  if (body !== null) state.body = extractBody(body, state.headers);
  return state;
}

/** @type {(init: unknown, hasBody: boolean) => ResponseState} */
function toResponseState(init, hasBody) {
  /** @type {ResponseState} */
  const state = {
    status: 200,
    statusText: '',
    headers: [],
    body: null,
    provenance: CONSTRUCTED,
    headersView: undefined,
    isEncoded: false,
  };
  if (init === undefined) return state;
  const { encodeBody, headers, status, statusText, webSocket } = toDictionary(init, 'init');
  if (encodeBody !== undefined && encodeBody !== 'manual' && encodeBody !== 'automatic') {
    throw invalidArgValue('init.encodeBody', encodeBody, "must be 'manual' or 'automatic'");
  }
  state.isEncoded = encodeBody === 'manual' || stateOfResponse(init)?.isEncoded === true;
  if (headers !== undefined) state.headers = toHeaderList(headers);
  if (status !== undefined) state.status = toStatus(status);
  if (state.status === 101 || (webSocket !== undefined && webSocket !== null)) {
    state.upgrade = toUpgrade(init, state.status, webSocket);
  } else if (state.status < 200 || state.status > 599) {
    throw outOfRange('init.status', '>= 200 && <= 599', status);
  }
  if (statusText !== undefined) {
    state.statusText = `${statusText}`;
    if (!/^[\t -~\x80-\xff]*$/.test(state.statusText)) throw invalidArgValue('init.statusText', statusText);
  }
  if (hasBody && NULL_BODY_STATUSES.includes(state.status)) {
    throw coded(TypeError, 'ERR_INVALID_ARG_VALUE', `A response with the status ${state.status} cannot have a body`);
  }
  return state;
}

/**
 * Checks Workers' `webSocket`, which goes with the status 101 and no other.
 * @type {(init: unknown, status: number, webSocket: unknown) => SocketUpgrade}
 */
function toUpgrade(init, status, webSocket) {
  if (status !== 101) throw outOfRange('init.status', '101 in a response with a WebSocket', status);
  const copied = stateOfResponse(init)?.upgrade;
  if (copied !== undefined) return copied;
  if (webSocket === undefined || webSocket === null) throw outOfRange('init.status', '>= 200 && <= 599', status);
  return require('web/websocket').upgradeOf(webSocket);
}

/**
 * Converts a value to Web IDL's `unsigned short`.
 * @param {any} value
 */
function toStatus(value) {
  return +value & 0xffff;
}

module.exports = { NULL_BODY_STATUSES, REDIRECT_STATUSES, Response, createResponse, stateOfResponse, takeText };
