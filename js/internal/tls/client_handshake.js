// The client's side of a handshake: whom to ask for, whether to trust the answer, and the sessions to resume later.

const { Buffer } = require('internal/buffer/index');
const { invalidArgType, invalidArgValue } = require('internal/errors/codes');
const { validateFunction, validateNumber, validateString } = require('internal/errors/validators');
const { connectionReset } = require('internal/net/errors');
const { isIP } = require('internal/net/ip');
const { readProtocols } = require('internal/tls/alpn');
const { Handshake } = require('internal/tls/handshake');
const { checkServerIdentity } = require('internal/tls/identity');

const binding = internalBinding('tls');

/**
 * The session that each Buffer stands for. rustls cannot serialise sessions, so a Buffer holds only random bytes, and a
 * copy of it leads to a full handshake, as any session does that a server has forgotten.
 * @type {WeakMap<object, SavedTlsSession>}
 */
const savedSessions = new WeakMap();

class ClientHandshake extends Handshake {
  /** @type {Uint8Array | undefined} What stands for the latest session: at first, the one to offer. */
  #sessionBuffer;
  #alpn;

  /** @param {ConstructorParameters<typeof Handshake>} args */
  constructor(...args) {
    super(...args);
    const { servername, session, minDHSize, checkServerIdentity: check = checkServerIdentity } = this.options;
    validateFunction(check, 'options.checkServerIdentity');
    if (minDHSize !== undefined) validateNumber(minDHSize, 'options.minDHSize', 1);
    if (servername) validateString(servername, 'options.servername');
    if (servername && isIP(servername)) {
      throw invalidArgValue('options.servername', servername, 'must not be an IP address');
    }
    if (session) this.setSession(session);
    this.checkIdentity = check;
    this.isStrict = isStrict(this.options);
    this.#alpn = readProtocols(this.options.ALPNProtocols);
  }

  /** The name that the server's certificate must have. */
  get #host() {
    const { socket, options } = this;
    return socket.servername || socket._host || options.host || socket._parent?._host || 'localhost';
  }

  /** @override */
  start() {
    const { socket, options } = this;
    const host = this.#host;
    const sendsName = socket.servername || (options.servername !== '' && /^[\w.-]+$/.test(host));
    this.logsKeys = socket.listenerCount('keylog') > 0;
    this.session = binding.connect(this.context.native, {
      serverName: sendsName ? host : undefined,
      alpn: this.#alpn,
      session: this.#sessionBuffer && savedSessions.get(this.#sessionBuffer),
      logsKeys: this.logsKeys,
      wantsOcsp: Boolean(options.requestOCSP),
    });
    return this.session;
  }

  /** @override A resumed session has the certificates of its first handshake, and they are judged again. */
  acceptPeer() {
    const { socket, agreement } = this;
    const failure = this.judgeChain() ?? this.#checkHost();
    if (this.options.requestOCSP) {
      socket.emit('OCSPResponse', agreement?.ocspResponse ? Buffer.from(agreement.ocspResponse) : null);
    }
    this.setVerdict(failure);
    if (!agreement?.resumed) this.#sessionBuffer = undefined;
    if (super.acceptPeer() && failure && this.isStrict) socket.destroy(failure);
    return !socket.destroyed;
  }

  #checkHost() {
    try {
      return this.checkIdentity(this.#host, this.socket.getPeerCertificate(true)) || undefined;
    } catch (error) {
      return error || new Error('checkServerIdentity has thrown');
    }
  }

  /** @override */
  announce() {
    this.socket.secureConnecting = false;
    this.socket.emit('secureConnect');
    super.announce();
  }

  /** @override */
  reportSessions() {
    if (this.socket.listenerCount('session') === 0) return;
    for (const buffer of this.#takeSessions()) this.socket.emit('session', buffer);
  }

  /** @type {Uint8Array[]} Sessions that `getSession` has taken before they could be reported. */
  #unreported = [];

  #takeSessions() {
    const { session, agreement } = this;
    const issued = session && !this.socket.destroyed ? binding.takeSessions(session) : [];
    // A resumed session of TLS 1.2 is still the same session.
    for (const saved of agreement?.resumed && agreement.protocol === 'TLSv1.2' ? [] : issued) {
      this.#sessionBuffer = randomName();
      savedSessions.set(this.#sessionBuffer, saved);
      this.#unreported.push(this.#sessionBuffer);
    }
    return this.#unreported.splice(0);
  }

  /** As in Node, the session of a connection that has been given no ticket yet cannot be resumed. */
  getSession() {
    if (this.agreement === undefined) return this.#sessionBuffer;
    this.#unreported = this.#takeSessions().slice(-2);
    this.#sessionBuffer ??= randomName();
    return this.#sessionBuffer;
  }

  /** @param {unknown} session */
  setSession(session) {
    if (typeof session === 'string') this.#sessionBuffer = Buffer.from(session, 'latin1');
    else if (session instanceof Uint8Array) this.#sessionBuffer = session;
    else throw invalidArgType('session', 'of type string or an instance of Buffer', session);
  }

  /** @override */
  disconnection() {
    const { path, host, port, localAddress } = this.options;
    const error = connectionReset('Client network socket disconnected before secure TLS connection was established');
    return Object.assign(error, { path, host, port, localAddress });
  }
}

/** @type {() => Uint8Array} */
const randomName = () => Buffer.from(internalBinding('crypto').randomBytes(32));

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

module.exports = { ClientHandshake };
