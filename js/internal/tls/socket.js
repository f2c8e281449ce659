// `tls.TLSSocket`, as a client.

const { coded, invalidArgType, invalidArgValue, unsupported } = require('internal/errors/codes');
const { inherit, isInstance } = require('internal/language/inherit');
const { isIP } = require('internal/net/ip');
const { link } = require('internal/net/link');
const { Socket, wrapTransport } = require('internal/net/socket');
const { nextTick } = require('internal/loop/ticks');
const { checkServerIdentity, describeChain, wrongHost } = require('internal/tls/certificate');
const { SecureContext, clientFor, readProtocols } = require('internal/tls/context');
const { TlsTransport } = require('internal/tls/transport');
const { refuse } = require('internal/errors/unsupported');
const { validateFunction, validateString } = require('internal/errors/validators');

const binding = internalBinding('tls');

/** The key, on a TLSSocket, of its TLS settings and the results of its handshake. */
const secure = Symbol('secure');
/** Given to rustls in place of the host when no server name is to be sent, since it sends none for an IP address. */
const NO_SERVER_NAME = '0.0.0.0';

/**
 * @this {any}
 * @param {any} [stream]
 * @param {Record<string, any>} [options]
 * @returns {any}
 */
function TLSSocket(stream, options = {}) {
  if (!isInstance(this, TLSSocket)) return Reflect.construct(TLSSocket, [stream, options]);
  if (options.isServer) throw unsupported('The server side of TLS');
  if (stream && typeof stream.write !== 'function') throw invalidArgType('socket', 'an instance of Duplex', stream);
  const { servername, secureContext, checkServerIdentity: checkIdentity = checkServerIdentity } = options;
  validateFunction(checkIdentity, 'options.checkServerIdentity');
  if (servername) validateString(servername, 'options.servername');
  if (servername && isIP(servername)) {
    throw invalidArgValue('options.servername', servername, 'must not be an IP address');
  }
  if (secureContext && !(secureContext instanceof SecureContext)) {
    throw coded(TypeError, 'ERR_TLS_INVALID_CONTEXT', 'context must be a SecureContext');
  }
  const client = clientFor(secureContext || new SecureContext(options), readProtocols(options.ALPNProtocols));
  Socket.call(this, { ...options, allowHalfOpen: stream ? stream.allowHalfOpen : options.allowHalfOpen });
  this.encrypted = true;
  this.authorized = false;
  this.authorizationError = null;
  this.secureConnecting = true;
  this.alpnProtocol = null;
  this.servername = servername || false;
  const host = servername || options.host || stream?._host || 'localhost';
  this[secure] = {
    client,
    host,
    sendsName: servername !== '',
    checkIdentity,
    isStrict: isStrict(options),
    handshake: undefined,
  };
  if (stream) wrapStream(this, stream);
}

/** @type {ThisType<any> & Record<string | symbol, unknown>} */
const members = {
  /** @param {Transport} lower */
  [wrapTransport](lower) {
    const own = this[secure];
    if (!this.servername && this._host) own.host = this._host;
    const session = binding.start(own.client, own.sendsName ? own.host : NO_SERVER_NAME);
    const transport = new TlsTransport(lower, session, () => onHandshake(this, session, transport));
    nextTick(() => transport.shakeHands());
    return transport;
  },

  /** @param {boolean} [detailed] */
  getPeerCertificate(detailed) {
    if (this.destroyed) return null;
    const chain = this[secure].handshake?.chain;
    return chain ? describeChain(detailed ? chain : chain.slice(0, 1), detailed) : {};
  },

  getProtocol() {
    return this.destroyed ? null : (this[secure].handshake?.protocol ?? 'unknown');
  },

  getCipher() {
    const { handshake } = this[secure];
    if (handshake === undefined) return undefined;
    const standardName = handshake.cipher.replace('TLS13_', 'TLS_');
    // OpenSSL has names of its own for the suites of TLS 1.2.
    const short = standardName.replace(/^TLS_|WITH_|(?<=AES)_|(?<=POLY1305)_SHA256/g, '').replaceAll('_', '-');
    return { name: handshake.protocol === 'TLSv1.3' ? standardName : short, standardName, version: handshake.protocol };
  },

  isSessionReused() {
    return this[secure].handshake?.resumed ?? false;
  },

  /** rustls never renegotiates. */
  disableRenegotiation() {},
};
const UNSUPPORTED_METHODS = [
  'enableTrace',
  'exportKeyingMaterial',
  'getCertificate',
  'getEphemeralKeyInfo',
  'getFinished',
  'getPeerFinished',
  'getPeerX509Certificate',
  'getSession',
  'getSharedSigalgs',
  'getTLSTicket',
  'getX509Certificate',
  'renegotiate',
  'setKeyCert',
  'setMaxSendFragment',
  'setServername',
  'setSession',
];
inherit(TLSSocket, Socket, members, refuse({}, 'TLSSocket', UNSUPPORTED_METHODS));

/** @type {(socket: any, stream: any) => void} */
function wrapStream(socket, stream) {
  const wasConnecting = stream.connecting;
  socket.connecting = true;
  socket._parent = stream;
  stream
    .on('error', (/** @type {Error} */ error) => socket.destroy(error))
    .on('close', () => (socket[link].transport ? socket[link].transport.onEnd() : socket.destroy()));
  socket.on('close', () => stream.destroy());
  require('internal/tls/borrow').borrowTransport(stream, socket[link], (/** @type {Transport} */ lower) => {
    if (socket.destroyed) return;
    socket.connecting = false;
    socket[link].attach(socket[wrapTransport](lower));
    socket[link].runWaiting();
    if (wasConnecting) socket.emit('connect');
    socket.read(0);
  });
}

/** @type {(socket: any, session: TlsSession, transport: InstanceType<typeof TlsTransport>) => void} */
function onHandshake(socket, session, transport) {
  const own = socket[secure];
  own.handshake = binding.describe(session);
  socket.alpnProtocol = own.handshake.alpn ?? false;
  const error = verifyPeer(socket, session);
  socket.authorized = !error;
  socket.authorizationError = error ? error.code || error.message : null;
  if (error && own.isStrict) return void socket.destroy(error);
  socket.secureConnecting = false;
  transport.open();
  socket.emit('secure');
  socket.emit('secureConnect');
}

/** @type {(socket: any, session: TlsSession) => any} Returns what is wrong with the server's certificate. */
function verifyPeer(socket, session) {
  const { client, host, checkIdentity } = socket[secure];
  let isForHost = true;
  try {
    binding.verify(client, session, host);
  } catch (error) {
    if (error.code !== 'ERR_TLS_CERT_ALTNAME_INVALID') return error;
    isForHost = false;
  }
  if (checkIdentity === checkServerIdentity) {
    return isForHost ? undefined : wrongHost(host, socket.getPeerCertificate(true));
  }
  try {
    return checkIdentity(host, socket.getPeerCertificate(true));
  } catch (error) {
    return error ?? new Error('checkServerIdentity has thrown');
  }
}

let hasWarned = false;

/** @param {Record<string, unknown>} options */
function isStrict({ rejectUnauthorized }) {
  if (rejectUnauthorized !== undefined || process.env.NODE_TLS_REJECT_UNAUTHORIZED !== '0') {
    return rejectUnauthorized !== false;
  }
  if (!hasWarned) {
    require('internal/errors/warnings').emitWarning(
      'NODE_TLS_REJECT_UNAUTHORIZED is 0, so the certificates of TLS servers are not verified.',
    );
  }
  hasWarned = true;
  return false;
}

module.exports = { TLSSocket: /** @type {any} */ (TLSSocket) };
