// A `Transport` that runs TLS over another `Transport`.

const { getContext, runInContext } = require('internal/loop/state');
const { nextTick } = require('internal/loop/ticks');
const { MAX_PARTS, skipBytes } = require('internal/net/transport');

const binding = internalBinding('tls');

/** @type {Uint8Array | undefined} The buffer for decrypted bytes, which all the isolate's TLS connections share. */
let scratch;

/**
 * @implements {Transport}
 * @implements {TransportReceiver}
 */
class TlsTransport {
  #lower;
  #handshake;
  /** @type {NativeTlsSession | undefined} Made when the handshake starts, so that a program can still change settings. */
  #session;
  /** @type {'handshake' | 'open' | 'closed'} */
  #stage = 'handshake';
  #isReading = false;
  #hasEnded = false;
  #hasLowerEnded = false;
  #isProcessing = false;
  #isNextRecordDue = false;
  #isSending = false;
  /** @type {Uint8Array[]} The rest of the present write. */
  #plaintext = [];
  /** @type {((error?: Error) => void) | null} */
  #onSent = null;
  /** @type {AsyncContext} */
  #writeContext;
  #isShuttingDown = false;
  /** The most plaintext in one record, if the program has lowered that. */
  maxFragment = 0;

  /**
   * @param {Transport} lower
   * @param {InstanceType<typeof import('internal/tls/handshake').Handshake>} handshake
   */
  constructor(lower, handshake) {
    this.#lower = lower;
    this.#handshake = handshake;
    this.receiver = lower.receiver;
    lower.receiver = this;
    if (handshake.beginsAtOnce) nextTick(() => this.process());
  }

  /** Undocumented, but http2-wrapper, and so got, reads this as it loads. */
  get _parentWrap() {
    return this.#handshake.socket._parent;
  }

  /** @param {Uint8Array} records */
  onBytes(records) {
    const session = this.#hasEnded ? undefined : this.#start();
    if (session === undefined) return;
    binding.receive(session, records);
    this.process();
  }

  /** The session, unless the transport is closed or cannot start. */
  #start() {
    if (this.#stage === 'closed') return undefined;
    this.#session ??= this.#guarded(() => this.#handshake.start(this));
    return this.#session;
  }

  /** Acts on the records that have arrived, and sends what is due. */
  process() {
    const session = this.#isProcessing ? undefined : this.#start();
    if (session === undefined) return;
    this.#isProcessing = true;
    let hasThrown = true;
    try {
      if (this.#stage === 'handshake') this.#shakeHands();
      this.#decrypt(session);
      hasThrown = false;
    } finally {
      this.#isProcessing = false;
      // A program may survive the exception of a listener, and the rest of the records must not be left waiting.
      if (hasThrown) nextTick(() => this.process());
    }
    this.#send();
  }

  #shakeHands() {
    const isComplete = this.#guarded(() => this.#handshake.advance());
    // Nothing is sent between the end of the handshake and the verdict, so an untrusted peer gets no byte of a write.
    if (isComplete && this.#handshake.acceptPeer() && this.#stage === 'handshake') this.#stage = 'open';
    this.setReading(this.#isReading);
    if (this.#stage === 'open') this.#handshake.announce();
  }

  /**
   * Delivers one record, and the next a tick later, so that each has its own `readable` event. All that has arrived is
   * delivered even under backpressure, which then leaves at most one read's worth with the receiver.
   * @param {NativeTlsSession} session
   */
  #decrypt(session) {
    if (this.#stage !== 'open' || this.#hasEnded || this.#isNextRecordDue) return;
    scratch ??= new Uint8Array(16 * 1024);
    const buffer = scratch;
    const count = this.#guarded(() => binding.read(session, buffer));
    // New sessions come before the first data, and are reported before a listener of that data can close the socket.
    if (this.#stage === 'open') this.#handshake.reportSessions();
    if (this.#stage !== 'open') return;
    if (count) {
      this.#isNextRecordDue = true;
      try {
        this.receiver.onBytes(buffer.subarray(0, count));
      } finally {
        nextTick(this.#onNextRecordDue);
      }
    } else if (count === 0 || this.#hasLowerEnded) {
      this.#hasEnded = true;
      this.#lower.setReading(false);
      this.receiver.onEnd();
    }
  }

  #onNextRecordDue = () => {
    this.#isNextRecordDue = false;
    this.process();
  };

  onEnd() {
    this.#hasLowerEnded = true;
    if (this.#stage === 'handshake') this.onError(this.#handshake.disconnection());
    else this.process();
  }

  /** @param {Error} error */
  onError(error) {
    this.receiver.onError(error);
  }

  onProgress() {
    this.receiver.onProgress();
  }

  /** @param {boolean} reading */
  setReading(reading) {
    this.#isReading = reading;
    this.#lower.setReading(this.#stage === 'handshake' ? !this.#handshake.isWaiting : reading && !this.#hasEnded);
  }

  /** @type {Transport['write']} */
  write(chunks, done) {
    this.#plaintext = chunks;
    this.#onSent = done;
    this.#writeContext = getContext();
    if (this.#session === undefined) nextTick(() => this.process());
    this.#send();
  }

  /** @type {Transport['shutdown']} */
  shutdown(done) {
    this.#isShuttingDown = true;
    this.write([], (error) => (error || this.#stage === 'closed' ? done(error) : this.#lower.shutdown(done)));
  }

  /** Encrypts and sends until there is nothing left, or the lower transport is busy. */
  #send() {
    const session = this.#session;
    if (session === undefined) return undefined;
    while (!this.#isSending && this.#stage !== 'closed') {
      const hasData = this.#stage === 'open' && this.#guarded(() => this.#encrypt(session));
      const records = binding.takeRecords(session);
      if (records === undefined) return this.#stage === 'open' ? this.#finishWrite(undefined) : undefined;
      let isImmediate = true;
      this.#isSending = true;
      this.#lower.write([records], (error) => {
        this.#isSending = false;
        // A peer may close without waiting for tickets or for our close_notify. A read tells if that was a failure.
        if (error && (hasData || this.#stage !== 'open')) this.#fail(error);
        else if (!isImmediate) this.#send();
      });
      isImmediate = false;
    }
    return undefined;
  }

  /** @param {NativeTlsSession} session Returns whether there was any plaintext. */
  #encrypt(session) {
    const plaintext = skipBytes(this.#plaintext, 0);
    if (plaintext.length === 0) {
      if (this.#isShuttingDown) binding.shutdown(session);
      this.#isShuttingDown = false;
      return false;
    }
    const parts = this.maxFragment > 0 ? [plaintext[0].subarray(0, this.maxFragment)] : plaintext.slice(0, MAX_PARTS);
    const count = binding.write(session, parts);
    if (count === 0) throw Object.assign(new Error('write EPIPE'), { code: 'EPIPE' });
    this.#plaintext = skipBytes(plaintext, count);
    return true;
  }

  /** @param {Error} error */
  #fail(error) {
    const { socket } = this.#handshake;
    // The program has destroyed the socket below, whose `close` event is still to come.
    if (socket._parent?.destroyed && !socket._parent.errored) return void socket.destroy();
    this.#finishWrite(error);
    this.onError(error);
  }

  /**
   * A write never completes at once, so the small writes that follow it in the same tick share records.
   * @param {Error | undefined} error
   */
  #finishWrite(error) {
    const done = this.#onSent;
    this.#onSent = null;
    this.#plaintext = [];
    if (done) runInContext(this.#writeContext, () => nextTick(done, error));
  }

  /**
   * Runs `call`. If that throws, sends the peer any alert, and reports the exception as an error of the transport.
   * @template T
   * @param {() => T} call
   */
  #guarded(call) {
    try {
      return call();
    } catch (error) {
      const alert = this.#session && binding.takeRecords(this.#session);
      if (alert && !this.#isSending) this.#lower.write([alert], () => {});
      this.onError(withReason(error));
      return undefined;
    }
  }

  close() {
    this.#stage = 'closed';
    this.#finishWrite(this.#onSent ? Object.assign(new Error('write ECANCELED'), { code: 'ECANCELED' }) : undefined);
    this.#lower.close();
    if (this.#session !== undefined) binding.close(this.#session);
  }

  /** @param {boolean} referenced */
  setReferenced(referenced) {
    this.#lower.setReferenced(referenced);
  }

  /** @param {AsyncContext} context */
  setContext(context) {
    this.#lower.setContext?.(context);
  }

  /** @param {boolean} ofPeer */
  address(ofPeer) {
    return this.#lower.address(ofPeer);
  }

  /** @type {Transport['setOption']} */
  setOption(name, value) {
    return this.#lower.setOption(name, value);
  }
}

/** @param {any} error Gives an error of the protocol OpenSSL's `library` and `reason`, which programs log and search for. */
function withReason(error) {
  if (!`${error?.code}`.startsWith('ERR_SSL_') || error.reason) return error;
  const reason = error.code.slice('ERR_SSL_'.length).toLowerCase().replaceAll('_', ' ');
  const described = new Error(`SSL routines::${reason}: ${error.message}`);
  return Object.assign(described, { library: 'SSL routines', reason, code: error.code });
}

module.exports = { TlsTransport };
