// `tls.TLSSocket`: a `net.Socket` whose transport is a `TlsTransport`.

const { Buffer } = require('internal/buffer/index');
const { coded, invalidArgType, unsupported } = require('internal/errors/codes');
const { refuse } = require('internal/errors/unsupported');
const { validateFunction, validateInteger, validateObject, validateString } = require('internal/errors/validators');
const { inherit, isInstance } = require('internal/language/inherit');
const { nextTick } = require('internal/loop/ticks');
const { link } = require('internal/net/link');
const { Socket, wrapTransport } = require('internal/net/socket');
const { optionValue } = require('internal/process/options');
const { GROUPS, SUITES } = require('internal/tls/algorithms');
const { borrowTransport } = require('internal/tls/borrow');
const { describeChain } = require('internal/tls/certificate');
const { ClientHandshake } = require('internal/tls/client_handshake');
const { createState, expectState, stateOf } = require('internal/tls/context');
const { ServerHandshake } = require('internal/tls/server_handshake');
const { TlsTransport } = require('internal/tls/transport');

const binding = internalBinding('tls');

/** The key, on a TLSSocket, of its `Handshake`. */
const secure = Symbol('secure');

const keyLogFile = optionValue('--tls-keylog');
let hasWarned = false;

/**
 * @this {any}
 * @param {any} [stream]
 * @param {Record<string, any>} [given]
 * @returns {any}
 */
function TLSSocket(stream, given) {
  if (!isInstance(this, TLSSocket)) return Reflect.construct(TLSSocket, [stream, given]);
  const options = { ...given };
  if (stream && typeof stream.write !== 'function') throw invalidArgType('socket', 'an instance of Duplex', stream);
  refuseOptions(options);
  const context = options.secureContext ? expectState(options.secureContext) : createState(options);
  const handshake = new (options.isServer ? ServerHandshake : ClientHandshake)(this, options, context);
  // Not enumerable, so that logging a socket shows no key or passphrase.
  Object.defineProperty(this, secure, { value: handshake });
  // Packages wrap a plain stream just to look at the result, and expect no handshake on it.
  if (stream && !stream[link] && options.socket !== stream) handshake.beginsAtOnce = false;
  Socket.call(this, { ...options, allowHalfOpen: stream ? stream.allowHalfOpen : options.allowHalfOpen });
  this.encrypted = true;
  this.authorized = false;
  this.authorizationError = null;
  this.secureConnecting = true;
  this._secureEstablished = false;
  this.alpnProtocol = null;
  this.servername = (!options.isServer && options.servername) || false;
  if (options.isServer) {
    this.server = options.server;
    // Any client can make a handshake fail, so that is never an uncaught exception.
    reportAsTlsError(this);
  }
  if (keyLogFile !== undefined) this.on('keylog', logKey);
  if (stream) borrowTransport(this, stream);
}

/** @param {Record<string, any>} options */
function refuseOptions(options) {
  const refused = ['enableTrace', 'pskCallback'].find((name) => options[name]);
  if (refused) throw unsupported(`The TLS option ${refused}`);
}

/** @param {Uint8Array} line */
function logKey(line) {
  const { emitWarning } = require('internal/errors/warnings');
  if (!hasWarned) emitWarning('--tls-keylog writes out the keys that decrypt TLS connections.');
  hasWarned = true;
  /** @type {any} */ (require('node/fs')).appendFileSync(keyLogFile, line, { mode: 0o600 });
}

/** @param {any} socket Packages that upgrade a connection to TLS listen for this undocumented event. */
function reportAsTlsError(socket) {
  const report = (/** @type {Error} */ error) => socket.emit('_tlsError', error);
  socket.on('error', report).once('secure', () => socket.removeListener('error', report));
}

/** @type {ThisType<any> & Record<string | symbol, unknown>} */
const members = {
  /** @param {Transport} lower */
  [wrapTransport](lower) {
    return new TlsTransport(lower, this[secure]);
  },

  /** @type {(error: Error | null, done: (error: Error | null) => void) => void} */
  _destroy(error, done) {
    // Closing the transport comes first, so that the stream below reports nothing more to it.
    Socket.prototype._destroy.call(this, error, done);
    this._parent?.destroy();
  },

  /** @param {boolean} [detailed] */
  getPeerCertificate(detailed) {
    if (this.destroyed) return null;
    const { chain } = this[secure];
    return chain.length > 0 ? describeChain(detailed ? chain : chain.slice(0, 1), detailed) : {};
  },

  getCertificate() {
    if (this.destroyed) return null;
    const der = ownCertificate(this);
    return der ? describeChain([der]) : {};
  },

  getPeerX509Certificate() {
    return this.destroyed ? undefined : toX509(this[secure].chain);
  },

  getX509Certificate() {
    const der = this.destroyed ? undefined : ownCertificate(this);
    return der && toX509([der]);
  },

  getProtocol() {
    return this.destroyed ? null : (this[secure].agreement?.protocol ?? 'unknown');
  },

  getCipher() {
    const { agreement } = this[secure];
    const suite = SUITES.find(({ id }) => id === agreement?.suite);
    return suite && { name: suite.name, standardName: suite.standardName, version: agreement.protocol };
  },

  getEphemeralKeyInfo() {
    if (this[secure] instanceof ServerHandshake) return null;
    const group = GROUPS.find(({ id }) => id === this[secure].agreement?.group);
    if (group === undefined) return {};
    return group.size
      ? { type: 'ECDH', name: group.names[0], size: group.size }
      : { type: 'TLSGroup', name: group.names[0] };
  },

  isSessionReused() {
    return this[secure].agreement?.resumed ?? false;
  },

  getSession() {
    return this[secure].getSession?.();
  },

  /** @param {unknown} session */
  setSession(session) {
    this[secure].setSession?.(session);
  },

  /** @param {string} name */
  setServername(name) {
    validateString(name, 'name');
    if (this[secure] instanceof ServerHandshake) {
      throw coded(Error, 'ERR_TLS_SNI_FROM_SERVER', 'Cannot issue SNI from a TLS server-side socket');
    }
    this.servername = name;
  },

  /** @param {object} context A `SecureContext`, or the options for one. */
  setKeyCert(context) {
    if (!(this[secure] instanceof ServerHandshake)) throw unsupported("setKeyCert on a client's socket");
    this[secure].named = stateOf(context) ?? createState(context);
  },

  /** @param {number} size */
  setMaxSendFragment(size) {
    validateInteger(size, 'size', -(2 ** 31), 2 ** 31 - 1);
    const { transport } = this[link];
    if (transport === null || size < 512 || size > 16_384) return false;
    transport.maxFragment = size;
    return true;
  },

  /** @type {(length: number, label: string, context?: ArrayBufferView) => Uint8Array} */
  exportKeyingMaterial(length, label, context) {
    validateInteger(length, 'length', 1, 2 ** 32 - 1);
    validateString(label, 'label');
    if (context !== undefined && !ArrayBuffer.isView(context)) {
      throw invalidArgType('context', 'an instance of Buffer, TypedArray, or DataView', context);
    }
    if (!this._secureEstablished) {
      throw coded(Error, 'ERR_TLS_INVALID_STATE', 'TLS socket connection must be securely established');
    }
    return Buffer.from(binding.exportKeyingMaterial(this[secure].session, length, label, context));
  },

  /** @type {(options: object, callback?: Function) => boolean} Always fails, since rustls never renegotiates. */
  renegotiate(options, callback) {
    validateObject(options, 'options');
    if (callback === undefined) throw unsupported('TLS renegotiation');
    validateFunction(callback, 'callback');
    nextTick(callback, unsupported('TLS renegotiation'));
    return false;
  },

  /** Has nothing to do, since rustls never renegotiates. */
  disableRenegotiation() {},

  /** Undocumented, but database drivers call it to begin a handshake, and then await `secure` or `_tlsError`. */
  _start() {
    reportAsTlsError(this);
    nextTick(() => this[link].transport?.process());
  },

  /** Undocumented, but those drivers read the verdict from it. */
  get ssl() {
    return this.destroyed ? null : { verifyError: () => this[secure].chainFailure ?? null };
  },
};
const UNSUPPORTED_METHODS = ['enableTrace', 'getFinished', 'getPeerFinished', 'getSharedSigalgs', 'getTLSTicket'];
inherit(TLSSocket, Socket, members, refuse({}, 'TLSSocket', UNSUPPORTED_METHODS));

/** @type {(socket: any) => Uint8Array | undefined} */
function ownCertificate(socket) {
  const { session, named, context } = socket[secure];
  return (session && binding.ownCertificate(session)) ?? binding.chainOf((named ?? context).native)[0];
}

/** @type {(chain: Uint8Array[]) => object | undefined} */
function toX509([leaf, ...issuers]) {
  if (leaf === undefined) return undefined;
  const certificate = new /** @type {any} */ (require('node/crypto')).X509Certificate(Buffer.from(leaf));
  return Object.defineProperty(certificate, 'issuerCertificate', { value: toX509(issuers), configurable: true });
}

module.exports = { TLSSocket: /** @type {any} */ (TLSSocket), refuseOptions };
