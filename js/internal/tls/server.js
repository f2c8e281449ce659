// `tls.Server`: a `net.Server` that puts a `TLSSocket` on each connection.

const { coded, invalidArgType, unsupported } = require('internal/errors/codes');
const { validateNumber, validateObject } = require('internal/errors/validators');
const { inherit, isInstance } = require('internal/language/inherit');
const { connectionReset } = require('internal/net/errors');
const { Server: NetServer } = require('internal/net/server');
const { clearTimeout, setTimeout } = require('internal/timers/index');
const { checkCallbacks, convertALPNProtocols } = require('internal/tls/alpn');
const { createState, expectState, stateOf } = require('internal/tls/context');
const { TLSSocket, refuseOptions } = require('internal/tls/socket');

/** The key, on a server, of its contexts and of the settings that Node keeps private. */
const secure = Symbol('secure');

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
  if (typeof options !== 'object') throw invalidArgType('options', 'of type object', options);
  refuseOptions(options);
  checkCallbacks(options);
  const handshakeTimeout = options.handshakeTimeout || 120_000;
  validateNumber(handshakeTimeout, 'options.handshakeTimeout');
  NetServer.call(this, options);
  this.requestCert = options.requestCert === true;
  this.rejectUnauthorized = options.rejectUnauthorized !== false;
  this.ALPNCallback = options.ALPNCallback;
  convertALPNProtocols(options.ALPNProtocols, this);
  this._SNICallback = options.SNICallback;
  this[secure] = { handshakeTimeout, context: undefined, named: new Map() };
  this.setSecureContext(options);
  this.on('connection', onConnection).on('newListener', refuseSessionEvents);
  if (listener) this.on('secureConnection', listener);
}

/** @type {ThisType<any> & Record<string, unknown>} */
const members = {
  /** @param {Record<string, any>} options */
  setSecureContext(options) {
    validateObject(options, 'options');
    const isReady = options.secureContext && !options.cert && !options.pfx;
    this[secure].context = isReady
      ? expectState(options.secureContext)
      : createState({ ...options, honorCipherOrder: options.honorCipherOrder ?? true });
  },

  /** @type {(hostname: string, context: object) => void} A `*` in `hostname` stands for any part of one label. */
  addContext(hostname, context) {
    if (!hostname) {
      throw coded(Error, 'ERR_TLS_REQUIRED_SERVER_NAME', '"servername" is required parameter for Server.addContext');
    }
    const pattern = new RegExp(`^${hostname.split('*').map(RegExp.escape).join('[^.]*')}$`, 'i');
    const entry = { pattern, context: stateOf(context) ?? createState(context) };
    this[secure].named.delete(hostname);
    this[secure].named.set(hostname, entry);
  },

  getTicketKeys() {
    return this[secure].context.getTicketKeys();
  },

  /** @param {unknown} keys */
  setTicketKeys(keys) {
    this[secure].context.setTicketKeys(keys);
  },
};
inherit(Server, NetServer, members);

/** @param {string | symbol} event Sessions resume by tickets alone, so a program cannot store them itself. */
function refuseSessionEvents(event) {
  if (event === 'newSession' || event === 'resumeSession') throw unsupported(`The event ${event} of a TLS server`);
}

/** @this {any} @param {any} stream Any duplex stream. */
function onConnection(stream) {
  const { context, handshakeTimeout, named } = this[secure];
  /** @type {(servername: string, callback: Function) => void} The context that was added last is preferred. */
  const findContext = (servername, callback) =>
    callback(null, [...named.values()].findLast(({ pattern }) => pattern.test(servername))?.context);
  const socket = new TLSSocket(stream, {
    isServer: true,
    server: this,
    secureContext: context,
    requestCert: this.requestCert,
    rejectUnauthorized: this.rejectUnauthorized,
    ALPNProtocols: this.ALPNProtocols,
    ALPNCallback: this.ALPNCallback,
    SNICallback: this._SNICallback || findContext,
    highWaterMark: this.highWaterMark,
  });
  if (this.pauseOnConnect) socket.pause();
  if (this.listenerCount('keylog') > 0) {
    socket.on('keylog', (/** @type {unknown} */ line) => this.emit('keylog', line, socket));
  }
  watchHandshake(this, socket, handshakeTimeout);
}

/** @type {(server: any, socket: any, timeout: number) => void} Emits either `secureConnection` or `tlsClientError`. */
function watchHandshake(server, socket, timeout) {
  // The time is for the whole handshake, so that a client cannot hold a connection by sending a byte now and then.
  const expire = () => socket.destroy(coded(Error, 'ERR_TLS_HANDSHAKE_TIMEOUT', 'TLS handshake timeout'));
  const timer = setTimeout(expire, Math.min(timeout, 2 ** 31 - 1)).unref();
  const stopWatching = () => {
    clearTimeout(timer);
    socket.removeListener('_tlsError', onFailure).removeListener('close', onClose);
  };
  /** @param {Error} error */
  const onFailure = (error) => {
    stopWatching();
    server.emit('tlsClientError', error, socket);
  };
  const onClose = () => onFailure(connectionReset('socket hang up'));
  socket.on('_tlsError', onFailure).on('close', onClose);
  socket.once('secure', () => {
    stopWatching();
    server.emit('secureConnection', socket);
  });
}

module.exports = { Server: /** @type {any} */ (Server) };
