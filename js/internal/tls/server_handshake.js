// The server's side of a handshake: the program's answers to a ClientHello, and whether to trust the client.

const { Buffer } = require('internal/buffer/index');
const { coded, invalidArgType } = require('internal/errors/codes');
const { checkCallbacks, readProtocols } = require('internal/tls/alpn');
const { stateOf } = require('internal/tls/context');
const { Handshake } = require('internal/tls/handshake');

const binding = internalBinding('tls');

class ServerHandshake extends Handshake {
  /** @type {'hello' | 'name' | 'status' | 'answer' | 'rest'} What `advance` does next. */
  #step = 'hello';
  /** @type {import('internal/tls/handshake').Driver | undefined} */
  #driver;
  /** @type {Uint8Array[]} */
  #offered = [];
  /** @type {ArrayBufferView | undefined} */
  #ocspResponse;
  #alpn;

  /** @param {ConstructorParameters<typeof Handshake>} args */
  constructor(...args) {
    super(...args);
    checkCallbacks(this.options);
    /** The context whose certificate is shown. `SNICallback` and `setKeyCert` replace it. */
    this.named = this.context;
    this.requestsCertificate = Boolean(this.options.requestCert);
    this.isStrict = this.requestsCertificate && this.options.rejectUnauthorized !== false;
    this.#alpn = readProtocols(this.options.ALPNProtocols);
  }

  /** @override @param {import('internal/tls/handshake').Driver} driver */
  start(driver) {
    this.#driver = driver;
    this.session = binding.serve();
    return this.session;
  }

  /** @override */
  advance() {
    const session = /** @type {NativeTlsSession} */ (this.session);
    while (this.#step !== 'rest') {
      if (this.isWaiting || this.socket.destroyed) return false;
      if (this.#step === 'name') this.#askForContext();
      else if (this.#step === 'status') this.#askForStatus();
      else if (this.#step === 'answer') this.#answer(session);
      else if (!this.#readHello(session)) return false;
    }
    return super.advance();
  }

  /** @param {NativeTlsSession} session */
  #readHello(session) {
    const hello = binding.readHello(session);
    if (hello === undefined) return false;
    this.socket.servername = hello[0] ?? false;
    this.#offered = hello[1];
    this.#step = 'name';
    return true;
  }

  #askForContext() {
    const { socket, options } = this;
    this.#step = 'status';
    if (!socket.servername || !options.SNICallback) return;
    const callback = this.#wait((given) => {
      const named = stateOf(given);
      if (named === undefined) socket.destroy(coded(TypeError, 'ERR_TLS_INVALID_CONTEXT', 'Invalid SNI context'));
      else this.named = named;
    });
    options.SNICallback.call(socket, socket.servername, callback);
  }

  /** rustls does not tell whether the client has asked for the status, and staples it only if the client has. */
  #askForStatus() {
    const { server } = this.options;
    this.#step = 'answer';
    if (!(server?.listenerCount('OCSPRequest') > 0)) return;
    const [certificate, issuer] = binding.chainOf(this.named.native).map((der) => Buffer.from(der));
    const callback = this.#wait((response) => {
      if (ArrayBuffer.isView(response)) this.#ocspResponse = response;
      else this.socket.destroy(invalidArgType('response', 'an instance of Buffer', response));
    });
    server.emit('OCSPRequest', certificate ?? null, issuer ?? null, callback);
  }

  /**
   * Holds the handshake until the callback that this returns is called. `use` gets the result, if there is one.
   * @type {(use: (result: unknown) => void) => (error: unknown, result: unknown) => void}
   */
  #wait(use) {
    let wasCalled = false;
    this.isWaiting = true;
    return (error, result) => {
      if (wasCalled) {
        return void this.socket.destroy(coded(Error, 'ERR_MULTIPLE_CALLBACK', 'Callback called multiple times'));
      }
      wasCalled = true;
      this.isWaiting = false;
      if (error) this.socket.destroy(error);
      else if (result) use(result);
      return this.#driver?.process();
    };
  }

  /** @param {NativeTlsSession} session */
  #answer(session) {
    const { context, socket } = this;
    this.#step = 'rest';
    const alpn = this.options.ALPNCallback && this.#offered.length > 0 ? [this.#chooseProtocol(session)] : this.#alpn;
    this.logsKeys = socket.listenerCount('keylog') > 0;
    binding.accept(session, context.native, this.named.native, {
      alpn,
      requestsCertificate: this.requestsCertificate,
      requiresCertificate: this.isStrict,
      prefersOwnOrder: context.prefersOwnOrder,
      ticketKeys: context.issuesTickets ? context.getTicketKeys() : undefined,
      // A session that was begun without asking for a certificate must not be resumed where one is asked for.
      ticketScope: `${this.requestsCertificate} ${this.isStrict} ${context.sessionScope}`,
      ticketSeconds: context.sessionSeconds,
      logsKeys: this.logsKeys,
      ocspResponse: this.#ocspResponse,
    });
  }

  /** @param {NativeTlsSession} session */
  #chooseProtocol(session) {
    const { socket } = this;
    const names = this.#offered.map((name) => Buffer.from(name).toString());
    const chosen = this.options.ALPNCallback.call(socket, { servername: socket.servername, protocols: [...names] });
    if (chosen === undefined) return binding.refuseProtocols(session);
    if (names.includes(chosen)) return this.#offered[names.indexOf(chosen)];
    const message = `ALPN callback returned a value (${String(chosen)}) that did not match any of the client's offered protocols (${names.join(', ')})`;
    throw coded(TypeError, 'ERR_TLS_ALPN_CALLBACK_INVALID_RESULT', message);
  }

  /** @override As in Node, the error for a client that is refused is a hang-up, and `authorizationError` tells why. */
  acceptPeer() {
    const { socket } = this;
    if (this.requestsCertificate) this.setVerdict(this.judgeChain());
    if (super.acceptPeer() && this.isStrict && !socket.authorized) socket.destroy();
    return !socket.destroyed;
  }
}

module.exports = { ServerHandshake };
