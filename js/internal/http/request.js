// `http.ClientRequest`: from options to a head, and on to an agent for a socket.

const { watched } = require('internal/diagnostics/builtin');
const { Buffer } = require('internal/buffer/index');
const { coded, invalidArgType } = require('internal/errors/codes');
const { getContext, setContext } = require('internal/loop/state');
const { globalAgents, obtainSocket } = require('internal/http/agent');
const { Exchange, abandon } = require('internal/http/exchange');
const { checkUnsent, fields } = require('internal/http/fields');
const { state } = require('internal/http/framing');
const { nameSet, uniqueHeaders } = require('internal/http/head');
const { checkParserOptions } = require('internal/http/options');
const { OutgoingMessage, withSocket } = require('internal/http/outgoing');
const { validateHeaderName } = require('internal/http/syntax');
const { checkDuration } = require('internal/net/idle_timer');
const { inherit } = require('internal/language/inherit');
const { nextTick } = require('internal/loop/ticks');
const { validateString } = require('internal/errors/validators');

const USUALLY_BODILESS = new Set(['GET', 'HEAD', 'DELETE', 'OPTIONS', 'TRACE', 'CONNECT']);
const path = Symbol('path');
const context = Symbol('context');

/**
 * @this {any}
 * @param {...any} args `[url][, options][, callback]`
 */
function ClientRequest(...args) {
  const { options, callback } = requestArguments(args);
  OutgoingMessage.call(this, { highWaterMark: options.highWaterMark });
  const agent = chooseAgent(options);
  this.agent = agent;
  const usual = (options._defaultAgent ?? globalAgents.http).protocol;
  const expected = agent?.protocol || usual;
  this.protocol = options.protocol || usual;
  this.path = options.path || '/';
  if (this.protocol !== expected) {
    throw coded(TypeError, 'ERR_INVALID_PROTOCOL', `Protocol "${this.protocol}" not supported. Expected "${expected}"`);
  }

  const defaultPort = options.defaultPort || agent?.defaultPort;
  options.port ||= defaultPort || 80;
  options.host = hostOption(options, 'hostname') || hostOption(options, 'host') || 'localhost';
  this.host = options.host;
  if (options.method != null) validateString(options.method, 'options.method');
  if (options.method) validateHeaderName(options.method, 'Method');
  this.method = options.method?.toUpperCase() || 'GET';
  checkParserOptions(options);
  this.maxHeaderSize = options.maxHeaderSize;
  this.joinDuplicateHeaders = options.joinDuplicateHeaders;
  this.socketPath = options.socketPath;
  this.timeout = options.timeout === undefined ? undefined : checkDuration(options.timeout, 'timeout');
  this.useChunkedEncodingByDefault = !USUALLY_BODILESS.has(this.method);
  this.shouldKeepAlive = Boolean(agent && (agent.keepAlive || Number.isFinite(agent.maxSockets)));
  this._last = !this.shouldKeepAlive;
  this.res = null;
  this.aborted = false;
  this.reusedSocket = false;
  this.upgradeOrConnect = false;
  this.maxHeadersCount = null;
  this[uniqueHeaders] = nameSet(options.uniqueHeaders);
  this[context] = getContext();

  if (callback) this.once('response', callback);
  if (options.signal) require('node/stream').addAbortSignal(options.signal, this);
  // The signal must not reach the socket: it aborts this request alone, and the socket may serve other requests.
  delete options.signal;
  setHeaders(this, options, defaultPort);
  if (agent) agent.addRequest(this, options);
  else connectAlone(this, options);
  watched['http.client.request.created']?.publish({ request: this });
}

/** @type {ThisType<any> & Record<string, unknown>} */
const members = {
  get path() {
    return this[path];
  },
  set path(value) {
    const text = `${value}`;
    if (/[^!-\xff]/.test(text)) {
      throw coded(TypeError, 'ERR_UNESCAPED_CHARACTERS', 'Request path contains unescaped characters');
    }
    this[path] = text;
  },

  _finish() {
    OutgoingMessage.prototype._finish.call(this);
    watched['http.client.request.start']?.publish({ request: this });
  },

  _implicitHeader() {
    checkUnsent(this, 'render');
    this._storeHeader(requestLine(this), this[fields]);
  },

  /**
   * Called by an agent with the socket for this request, or with the error of connecting.
   * @type {(socket: any, error?: Error) => void}
   */
  onSocket(socket, error) {
    const exchange = socket && !error ? new Exchange(this, socket, this[context]) : undefined;
    nextTick(() => {
      setContext(this[context]);
      if (exchange) exchange.start();
      else abandon(this, error);
    });
  },

  /** @param {Error} [error] */
  destroy(error) {
    if (this.destroyed) return this;
    this.destroyed = true;
    this[state].error = error;
    this.res?._dump();
    this.socket?.destroy(error);
    return this;
  },

  abort() {
    if (!this.aborted) nextTick(() => this.emit('abort'));
    this.aborted = true;
    this.destroy();
  },

  /** @type {(milliseconds: number, listener?: Function) => unknown} */
  setTimeout(milliseconds, listener) {
    if (this.res?.readableEnded) return this;
    const duration = checkDuration(milliseconds, 'msecs');
    if (listener) this.once('timeout', listener);
    whenConnected(this, (socket) => socket.setTimeout(duration));
    return this;
  },

  /** @param {Function} [listener] */
  clearTimeout(listener) {
    this.setTimeout(0, listener);
  },

  /** @param {boolean} [enable] */
  setNoDelay(enable) {
    whenConnected(this, (socket) => socket.setNoDelay(enable));
  },

  /** @type {(enable?: boolean, delay?: number) => void} */
  setSocketKeepAlive(enable, delay) {
    whenConnected(this, (socket) => socket.setKeepAlive(enable, delay));
  },
};
inherit(ClientRequest, OutgoingMessage, members);

/** @type {(args: any[]) => { options: Record<string, any>, callback: Function | undefined }} */
function requestArguments(args) {
  const hasUrl =
    typeof args[0] === 'string' ||
    (args[0]?.href && args[0].protocol && args[0].auth === undefined && args[0].path === undefined);
  const [given, callback] = hasUrl ? args.slice(1) : args;
  const fromUrl = hasUrl ? urlOptions(args[0]) : undefined;
  // With `__proto__` first, V8 would make a hash table, which is slower to fill, read and copy.
  return typeof given === 'function'
    ? { options: { ...fromUrl, __proto__: null }, callback: given }
    : { options: { ...fromUrl, ...given, __proto__: null }, callback };
}

/** @param {any} input */
function urlOptions(input) {
  const { URL } = require('web/url');
  return require('node/url').urlToHttpOptions(typeof input === 'string' ? new URL(input) : input);
}

/** @param {Record<string, any>} options */
function chooseAgent({ agent, createConnection, _defaultAgent: fallback = globalAgents.http }) {
  if (agent === false) return new fallback.constructor();
  if (agent == null) return typeof createConnection === 'function' ? undefined : fallback;
  if (typeof agent.addRequest !== 'function') {
    throw invalidArgType('options.agent', 'one of Agent-like Object, undefined, or false', agent);
  }
  return agent;
}

/** @type {(options: Record<string, any>, name: string) => string | undefined} */
function hostOption(options, name) {
  const host = options[name];
  if (host != null && typeof host !== 'string') {
    throw invalidArgType(`options.${name}`, 'of type string or one of undefined or null', host);
  }
  return host;
}

/** @type {(request: any, options: Record<string, any>, defaultPort: unknown) => void} */
function setHeaders(
  request,
  { headers, host, port, auth, setDefaultHeaders = true, setHost = setDefaultHeaders },
  defaultPort,
) {
  if (!setDefaultHeaders) {
    request._removedConnection = true;
    request._removedContLen = true;
    request._removedTE = true;
  }
  if (Array.isArray(headers)) return request._storeHeader(requestLine(request), headers);
  for (const name of Object.keys(headers ?? {})) request.setHeader(name, headers[name]);
  if (setHost && !request.getHeader('host')) {
    const name = /^[^[].*:.*:|^::/.test(host) ? `[${host}]` : host;
    request.setHeader('Host', Number(port) === defaultPort ? name : `${name}:${port}`);
  }
  if (auth && !request.getHeader('authorization')) {
    request.setHeader('Authorization', `Basic ${/** @type {any} */ (Buffer.from(auth)).toString('base64')}`);
  }
  if (request.getHeader('expect')) request._implicitHeader();
}

/** @param {any} request */
function requestLine({ method, path }) {
  validateHeaderName(method, 'Method');
  return `${method} ${path} HTTP/1.1\r\n`;
}

/** @type {(request: any, options: Record<string, any>) => void} */
function connectAlone(request, options) {
  obtainSocket(
    (done) => options.createConnection({ ...options, path: options.socketPath }, done),
    (error, socket) => request.onSocket(socket, error),
  );
}

/** @type {(request: any, use: (socket: any) => void) => void} */
function whenConnected(request, use) {
  withSocket(request, (socket) => (socket.connecting ? socket.once('connect', () => use(socket)) : use(socket)));
}

module.exports = { ClientRequest: /** @type {any} */ (ClientRequest), requestArguments };
