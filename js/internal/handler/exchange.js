// One request, from the call of the handler until its response and its `waitUntil` work are over.
//
// A handler that answers at once with text or bytes costs no promise, stream or Headers. In the handlers' snapshot.

const { coded, unsupported } = require('internal/errors/codes');
const { getContext, setContext } = require('internal/loop/state');
const { Body } = require('internal/fetch/body');
const { getHeader } = require('internal/fetch/header_list');
const { DEFAULT_OPTIONS } = require('internal/fetch/request_options');
const { SafeMap } = require('internal/language/intrinsics');
const { FROM_STATE, Request } = require('web/request');
const { stateOfResponse, takeText } = require('web/response');

const binding = internalBinding('handler');
const { contextKey } = internalBinding('extras');
const entrypoints = () => require('internal/services/entrypoints');
const streams = () => require('internal/handler/streams');

/** @typedef {import('web/response').ResponseState} ResponseState */

/** A longer response body is streamed. See `MAX_WHOLE_BYTES` in `src/bindings/handler/outgoing.rs`. */
const MAX_WHOLE = 256 << 10;

/** @type {{ fetch(request: unknown, env: object, ctx: object): unknown }} */
let handler;
/** @type {object} */
let env;

/**
 * The exchanges that are still open after `dispatch` has returned, by their request's key.
 * @type {Map<number, Exchange>}
 */
const open = new SafeMap();
/** @type {Exchange | undefined} The exchange for which `dispatch` is running. */
let dispatching;

/** The fields of an `Exchange` that most requests never change. On a prototype they cost those requests nothing. */
const DEFAULT_FIELDS = {
  method: 'GET',
  // `fetch(request)` must not follow redirects: one that a proxy gets is meant for its client, and may set a cookie.
  options: Object.freeze({ ...DEFAULT_OPTIONS, redirect: 'manual' }),
  body: /** @type {InstanceType<typeof Body> | null} */ (null),
  headersView: /** @type {object | undefined} */ (undefined),
  stores: /** @type {Map<object, unknown> | undefined} */ (undefined),
  controller: /** @type {any} */ (undefined),
  /** For a Node server: the request target as the client spelt it. */
  target: /** @type {string | undefined} */ (undefined),
  /** For a Node server: the body of a GET or HEAD request, which a Request cannot have. */
  hiddenBody: /** @type {InstanceType<typeof Body> | undefined} */ (undefined),
  /** The length of the request's body, if known. */
  bodyLength: /** @type {number | undefined} */ (undefined),
  /** The request's body, if it streams. */
  incoming: /** @type {import('internal/fetch/body').Feed | undefined} */ (undefined),
  /** The response's body, if it streams. */
  outgoing: /** @type {import('internal/fetch/body').Feed | undefined} */ (undefined),
  /** For a Node server: called when the response is no longer wanted, or with an exception that nothing caught. */
  onFailure: /** @type {((error: unknown) => void) | undefined} */ (undefined),
  /** Called once the response and all `waitUntil` work are over. */
  cleanups: /** @type {Set<() => void> | undefined} */ (undefined),
  /** The calls to other tenants that are in flight for this request. */
  calls: /** @type {(Set<any> & { abandon(exchange: any): void }) | undefined} */ (undefined),
  /** For a call from another tenant: the `props` of its binding. */
  props: /** @type {object | undefined} */ (undefined),
  /** How many things keep the request open: one for the response, and one for each promise given to `waitUntil`. */
  pending: 1,
  isAnswered: false,
  /** Why the response is no longer wanted, once the request has been aborted. */
  reason: /** @type {unknown} */ (undefined),
};
const ExchangeDefaults = /** @type {new () => typeof DEFAULT_FIELDS} */ (/** @type {unknown} */ (class {}));
Object.assign(ExchangeDefaults.prototype, DEFAULT_FIELDS);

/** One request. An exchange is also the state of its `Request`, and the asynchronous context of its callbacks. */
class Exchange extends ExchangeDefaults {
  /**
   * @param {number} request The key by which the binding knows the request.
   * @param {string} url
   * @param {string} headers A line for each name and each value.
   */
  constructor(request, url, headers) {
    super();
    this.request = request;
    this.url = url;
    /** @type {string | string[]} */
    this.rawHeaders = headers;
  }

  get headers() {
    if (typeof this.rawHeaders === 'string') this.rawHeaders = this.rawHeaders ? this.rawHeaders.split('\n') : [];
    return this.rawHeaders;
  }

  get signal() {
    this.controller ??= new (require('web/abort').AbortController)();
    if (this.reason !== undefined) this.controller.abort(this.reason);
    return this.controller.signal;
  }

  /** No other Request has this exchange's signal as its own, so the Request needs no signal derived from it. */
  get ownSignal() {
    return this.signal;
  }

  /** @param {unknown} response */
  respond(response) {
    const state = stateOfResponse(response);
    if (state === undefined || state.status === 0) throw notAResponse(response);
    if (state.status === 101) {
      require('internal/handler/websocket').sendUpgrade(this, state);
      return;
    }
    const mayNeedCoding = namesCoding(state) && !state.isEncoded;
    let content = state.body?.take();
    if (isFeed(content) && !mayNeedCoding && !content.isDecoded) content = content.takeWhole?.() ?? content;
    if (isFeed(content) || (content !== undefined && (mayNeedCoding || content.length > MAX_WHOLE))) {
      streams().send(this, state, content, mayNeedCoding);
    } else {
      this.sendWhole(state, state.headerLines ?? toLines(state.headers), content);
    }
  }

  /** @type {(state: ResponseState, headerLines: string, content: string | Uint8Array | undefined) => void} */
  sendWhole(state, headerLines, content) {
    // Cancel the request's body before responding, so that the server knows that it may read the rest of the body and
    // keep the connection.
    if (this.pending === 1) this.incoming?.cancel(undefined);
    const isLast = this.pending === 1 && this.cleanups === undefined && !this.isAnswered;
    this.sendHead(state, headerLines, content, isLast);
    this.endWholeResponse(isLast);
  }

  /** @param {boolean} isClosed Whether the binding closed the request as it sent the response. */
  endWholeResponse(isClosed) {
    if (!isClosed) return this.endResponse();
    this.pending = 0;
    open.delete(this.request);
  }

  /**
   * Returns false if the response is no longer wanted.
   * @param {ResponseState} state
   * @param {string} headerLines
   * @param {string | Uint8Array | NativeUpload | undefined} body
   * @param {boolean} isLast Whether to close the request too.
   */
  sendHead({ status, statusText }, headerLines, body, isLast) {
    return binding.respond(this.request, status, statusText || undefined, headerLines, body, isLast);
  }

  /** @param {unknown} error */
  fail(error) {
    if (this.reason === undefined || error !== this.reason) {
      const { limitOf, log } = require('internal/handler/errors');
      log(error);
      if (!this.isAnswered) binding.fail(this.request, limitOf(error));
    }
    this.endResponse();
  }

  /** @param {unknown} reason */
  abort(reason) {
    this.reason ??= reason;
    this.outgoing?.cancel(reason);
    this.onFailure?.(this.reason);
    this.controller?.abort(reason);
    this.calls?.abandon(this);
  }

  /** @param {unknown} promise */
  waitUntil(promise) {
    if (this.pending <= 0) {
      throw coded(TypeError, 'ERR_INVALID_STATE', 'waitUntil was called after its request had ended');
    }
    void keepOpen(this, promise);
  }

  endResponse() {
    if (this.isAnswered) return;
    this.isAnswered = true;
    this.release();
  }

  /** Takes one off `pending`, and closes the request when nothing keeps it open. */
  release() {
    if (--this.pending !== 0) return;
    this.end();
    binding.close(this.request);
  }

  end() {
    open.delete(this.request);
    this.incoming?.cancel(undefined);
    this.cleanups?.forEach((cleanup) => cleanup());
  }

  /** @param {unknown} promise */
  async settle(promise) {
    try {
      this.respond(await promise);
    } catch (error) {
      this.fail(error);
    }
  }
}

class ExecutionContext {
  /** @param {Exchange} exchange */
  constructor(exchange) {
    /** @type {any} */ (this)[contextKey] = exchange;
  }

  /** @param {unknown} promise */
  waitUntil(promise) {
    /** @type {any} */ (this)[contextKey].waitUntil(promise);
  }

  get props() {
    const exchange = /** @type {any} */ (this)[contextKey];
    return (exchange.props ??= {});
  }

  passThroughOnException() {
    throw unsupported('ctx.passThroughOnException');
  }
}

/** @type {(content: unknown) => content is import('internal/fetch/body').Feed} */
function isFeed(content) {
  return typeof content === 'object' && !(content instanceof Uint8Array);
}

/** @param {ResponseState} state */
function namesCoding(state) {
  if (state.headerLines?.includes('content-encoding') === false) return false;
  return getHeader(state.headers, 'content-encoding') !== null;
}

/** @param {string[]} headers */
function toLines(headers) {
  return headers.length === 2 ? `${headers[0]}\n${headers[1]}` : headers.join('\n');
}

/** @type {(exchange: Exchange, promise: unknown) => Promise<void>} */
async function keepOpen(exchange, promise) {
  exchange.pending++;
  try {
    await promise;
  } catch (error) {
    require('internal/handler/errors').log(error);
  }
  exchange.release();
}

/**
 * The server calls this for each request. A plain text response that ends the request is returned, not sent.
 * @type {Dispatch}
 */
function dispatch(key, method, url, headers, body, target, call) {
  const exchange = new Exchange(key, url, headers);
  if (method !== undefined) exchange.method = method;
  if (target !== undefined) exchange.target = target;
  setContext(exchange);
  dispatching = exchange;
  try {
    if (body !== undefined) attachBody(exchange, body);
    const receiver = call === undefined ? handler : entrypoints().handlerFor(exchange, call, handler);
    const result = /** @type {any} */ (
      receiver.fetch(new Request(FROM_STATE, exchange), env, new ExecutionContext(exchange))
    );
    const endsWithResponse = exchange.pending === 1 && body === undefined && exchange.cleanups === undefined;
    const text = endsWithResponse ? takeText(result) : undefined;
    if (text !== undefined) {
      exchange.pending = 0;
      return text;
    }
    if (typeof result?.then === 'function') void exchange.settle(result);
    else exchange.respond(result);
  } catch (error) {
    exchange.fail(error);
  } finally {
    dispatching = undefined;
  }
  if (exchange.pending > 0) open.set(key, exchange);
  return undefined;
}

/**
 * Runs an event that is not a request in the context of `exchange`, which responds with what `run` resolves to.
 * @type {(exchange: Exchange, run: () => Promise<unknown>) => void}
 */
function dispatchCall(exchange, run) {
  setContext(exchange);
  open.set(exchange.request, exchange);
  void exchange.settle(run());
}

/** @type {(exchange: Exchange, body: Uint8Array | NativeRequestBody) => void} */
function attachBody(exchange, body) {
  if (body instanceof Uint8Array) {
    exchange.bodyLength = body.length;
  } else {
    exchange.incoming = new (streams().RequestFeed)(body, exchange);
    exchange.bodyLength = exchange.incoming.length;
  }
  const made = body instanceof Uint8Array ? new Body(body) : new Body(undefined, exchange.incoming);
  // A GET or HEAD Request cannot have a body, and `new Request(request)` would throw for one that did.
  if (exchange.method === 'GET' || exchange.method === 'HEAD') exchange.hiddenBody = made;
  else exchange.body = made;
}

/**
 * The server calls this when a request's client has left, or its response has not started in time.
 * @type {(key: number, timedOut: boolean) => void}
 */
function abort(key, timedOut) {
  const exchange = open.get(key);
  if (exchange === undefined) return;
  const { DOMException } = require('web/dom_exception');
  setContext(exchange);
  exchange.abort(
    timedOut
      ? new DOMException('The response did not start in time', 'TimeoutError')
      : new DOMException('The client has left', 'AbortError'),
  );
  if (timedOut) exchange.endResponse();
}

/**
 * The server calls this for a request that it has closed itself.
 * @param {number} key
 */
function forget(key) {
  open.get(key)?.end();
}

/**
 * Returns the exchange in whose asynchronous context the caller runs, or undefined if there is none or it has ended.
 */
function currentExchange() {
  const key = getContext()?.request;
  if (key === undefined) return undefined;
  return key === dispatching?.request ? dispatching : open.get(key);
}

function incomingLength() {
  return currentExchange()?.bodyLength?.toString() ?? null;
}

/** @param {unknown} value */
function notAResponse(value) {
  let got;
  if (stateOfResponse(value)) got = 'Response.error()';
  else if (value === null || value === undefined) got = value;
  else got = `a value of type ${typeof value}`;
  return coded(TypeError, 'ERR_INVALID_RETURN_VALUE', `The fetch handler must return a Response, but returned ${got}`);
}

/**
 * The export that has a `fetch` method, if any does.
 * @type {(namespace: any) => any}
 */
function handlerOf(namespace) {
  // CommonJS that was compiled from an ES module has its default export one level down.
  return [namespace.default, namespace.default?.default].find((value) => typeof value?.fetch === 'function');
}

/** @type {(exported: typeof handler, variables: object) => void} */
function serve(exported, variables) {
  handler = exported;
  env = variables;
}

module.exports = {
  Exchange,
  ExecutionContext,
  abort,
  currentExchange,
  dispatch,
  dispatchCall,
  forget,
  handlerOf,
  incomingLength,
  serve,
};
