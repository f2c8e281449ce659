// What both sides of a handshake do. A `TlsTransport` calls `start`, then `advance` whenever records arrive, and at the
// end `acceptPeer` and `announce`.

const { Buffer } = require('internal/buffer/index');
const { connectionReset } = require('internal/net/errors');

const binding = internalBinding('tls');

/** @typedef {InstanceType<typeof import('internal/tls/context').ContextState>} ContextState */
/** @typedef {{ process(): void }} Driver The transport, for a handshake to resume after it has waited for the program. */

/** @abstract */
class Handshake {
  /** @type {NativeTlsSession | undefined} */
  session;
  /** @type {TlsAgreement | undefined} Known once the handshake is complete. */
  agreement;
  /** @type {Uint8Array[]} The peer's certificate and its issuers. */
  chain = [];
  /** @type {(Error & { code?: string }) | undefined} Why the peer's chain is not trusted. */
  chainFailure;
  /** Whether the handshake waits for a callback of the program's. Nothing is read meanwhile. */
  isWaiting = false;
  /** If false, the handshake waits for a write, or for the socket's `_start`. */
  beginsAtOnce = true;
  logsKeys = false;

  /**
   * @param {any} socket
   * @param {Record<string, any>} options
   * @param {ContextState} context
   */
  constructor(socket, options, context) {
    this.socket = socket;
    this.options = options;
    this.context = context;
  }

  /** @type {(driver: Driver) => NativeTlsSession} */
  start(_driver) {
    return binding.serve();
  }

  /** Returns whether the handshake is complete. */
  advance() {
    const session = /** @type {NativeTlsSession} */ (this.session);
    if (!binding.handshake(session)) return false;
    this.agreement = binding.describe(session);
    this.socket.alpnProtocol = this.agreement.alpn ?? false;
    return true;
  }

  /** Judges the peer, and returns whether bytes may pass. If they may not, the socket has been destroyed. */
  acceptPeer() {
    const session = /** @type {NativeTlsSession} */ (this.session);
    if (this.logsKeys) for (const line of binding.takeKeyLines(session)) this.socket.emit('keylog', Buffer.from(line));
    this.socket._secureEstablished = true;
    return !this.socket.destroyed;
  }

  judgeChain() {
    [this.chain, this.chainFailure] = binding.judgePeer(/** @type {NativeTlsSession} */ (this.session));
    return this.chainFailure;
  }

  /** @param {(Error & { code?: string }) | undefined} failure */
  setVerdict(failure) {
    this.socket.authorized = !failure;
    this.socket.authorizationError = failure ? failure.code || failure.message : null;
  }

  announce() {
    this.socket.secureConnecting = false;
    this.socket.emit('secure');
  }

  /** Called after each read, since a server may issue a session at any time. */
  reportSessions() {}

  /** The error for a peer that leaves before the handshake is complete. */
  disconnection() {
    return connectionReset('socket hang up');
  }
}

module.exports = { Handshake };
