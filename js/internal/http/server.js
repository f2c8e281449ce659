// `http.Server`: its settings, and the set of its connections.

const { outOfRange } = require('internal/errors/codes');
const { Connection, settings } = require('internal/http/connection');
const { nameSet } = require('internal/http/head');
const { IncomingMessage } = require('internal/http/incoming');
const { checkParserOptions } = require('internal/http/options');
const { ServerResponse } = require('internal/http/response');
const { inherit, isInstance } = require('internal/language/inherit');
const { Server: NetServer, whenDenied } = require('internal/net/server');
const { clearInterval, setInterval } = require('internal/timers/index');
const { validateBoolean, validateFunction, validateInteger, validateObject } = require('internal/errors/validators');
const current = require('internal/worker/current');

const clock = internalBinding('event_loop');

/** The key, on a server, of the timer that looks for slow requests. */
const deadlineTimer = Symbol('http.server.connectionsCheckingInterval');

/**
 * @this {any}
 * @param {any} [options]
 * @param {Function} [listener]
 * @returns {any}
 */
function Server(options, listener) {
  if (!isInstance(this, Server)) return Reflect.construct(Server, [options, listener]);
  if (typeof options === 'function') {
    listener = options;
    options = undefined;
  }
  options ??= {};
  validateObject(options, 'options');
  const { noDelay = true, keepAlive, keepAliveInitialDelay, highWaterMark, blockList } = options;
  NetServer.call(this, { allowHalfOpen: true, noDelay, keepAlive, keepAliveInitialDelay, highWaterMark, blockList });
  configure(this, options);
  this.on('connection', connectionListener);
  if (listener) this.on('request', listener);
}

/** @type {(server: any, options: any) => void} */
function configure(server, options) {
  /** @type {(name: string, validate: Function, fallback: unknown) => void} */
  const take = (name, validate, fallback) => {
    if (options[name] !== undefined) validate(options[name], name, 0);
    server[name] = options[name] ?? fallback;
  };
  checkParserOptions(options);
  server.maxHeaderSize = options.maxHeaderSize;
  server.joinDuplicateHeaders = options.joinDuplicateHeaders;
  take('requestTimeout', validateInteger, 300_000);
  take('headersTimeout', validateInteger, Math.min(60_000, server.requestTimeout));
  take('keepAliveTimeout', validateInteger, 5000);
  take('keepAliveTimeoutBuffer', validateInteger, 1000);
  take('connectionsCheckingInterval', validateInteger, 30_000);
  take('requireHostHeader', validateBoolean, true);
  take('rejectNonStandardBodyWrites', validateBoolean, false);
  take('shouldUpgradeCallback', validateFunction, () => server.listenerCount('upgrade') > 0);
  if (server.requestTimeout > 0 && server.headersTimeout > server.requestTimeout) {
    throw outOfRange('headersTimeout', '<= requestTimeout', server.headersTimeout);
  }
  if (options.optimizeEmptyRequests !== undefined) {
    validateBoolean(options.optimizeEmptyRequests, 'options.optimizeEmptyRequests');
  }
  server.httpAllowHalfOpen = false;
  server.timeout = 0;
  server.maxHeadersCount = null;
  server.maxRequestsPerSocket = 0;
  server[settings] = {
    Request: options.IncomingMessage ?? IncomingMessage,
    Response: options.ServerResponse ?? ServerResponse,
    uniqueHeaders: nameSet(options.uniqueHeaders),
    dumpsEmptyRequests: options.optimizeEmptyRequests,
    connections: new Set(),
  };
  server.on('listening', startDeadlineTimer);
}

/** @type {ThisType<any> & Record<string | symbol, unknown>} */
const tenantMembers = {
  /** @param {...unknown} args */
  listen(...args) {
    if (current.app !== undefined) require('internal/handler/node_servers').adopt(this);
    return NetServer.prototype.listen.apply(this, args);
  },

  /**
   * Called when listening is denied. A tenant's server needs no port, so it gets a stand-in for a listener.
   * @type {(denial: Error, address: string, port?: number) => unknown}
   */
  [whenDenied](denial, address, port) {
    return current.app && new (require('internal/handler/node_servers').NoListener)(denial, address, port);
  },
};

/** @type {ThisType<any> & Record<string | symbol, unknown>} What an `https.Server` has too. */
const members = {
  /** @param {Function} [callback] */
  close(callback) {
    this.closeIdleConnections();
    clearInterval(this[deadlineTimer]);
    return NetServer.prototype.close.call(this, callback);
  },

  closeAllConnections() {
    for (const { socket } of this[settings].connections) socket.destroy();
  },

  closeIdleConnections() {
    for (const connection of this[settings].connections) if (connection.isIdle) connection.socket.destroy();
  },

  /** @type {(milliseconds: number, listener?: Function) => unknown} */
  setTimeout(milliseconds, listener) {
    this.timeout = milliseconds;
    if (listener) this.on('timeout', listener);
    return this;
  },

  /** @type {(error: Error, event: string, ...args: any[]) => void} */
  [Symbol.for('nodejs.rejection')](error, event, ...args) {
    if (event !== 'request') {
      return NetServer.prototype[Symbol.for('nodejs.rejection')].call(this, error, event, ...args);
    }
    const response = args[1];
    if (response.headersSent) return response.destroy();
    for (const name of response.getHeaderNames()) response.removeHeader(name);
    response.statusCode = 500;
    response.end('Internal Server Error');
  },
};
inherit(Server, NetServer, members, tenantMembers);

/**
 * @this {any}
 * @param {any} socket Any duplex stream.
 */
function connectionListener(socket) {
  this[settings].connections.add(new Connection(this, socket));
}

/**
 * Starts the one timer that looks for slow requests, so that no request needs a timer of its own.
 * @this {any}
 */
function startDeadlineTimer() {
  const own = this[settings];
  clearInterval(this[deadlineTimer]);
  this[deadlineTimer] = setInterval(() => {
    const now = clock.now();
    for (const connection of own.connections) connection.checkDeadlines(now);
  }, this.connectionsCheckingInterval).unref();
}

module.exports = { Server: /** @type {any} */ (Server), configure, connectionListener, deadlineTimer, members };
