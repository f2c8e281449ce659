// A `Transport` that runs TLS over another `Transport`.

const { getContext, runInContext } = require('internal/loop/state');
const { connectionReset } = require('internal/net/errors');

const binding = internalBinding('tls');

/** @type {Uint8Array | undefined} The buffer for decrypted bytes, which all the isolate's TLS connections share. */
let scratch;

/**
 * @implements {Transport}
 * @implements {TransportReceiver}
 */
class TlsTransport {
  #lower;
  #session;
  #onHandshake;
  /** @type {'handshake' | 'open' | 'closed'} */
  #stage = 'handshake';
  #isReading = false;
  #hasEnded = false;
  #isSending = false;
  /** @type {Uint8Array[]} The rest of the present write, last chunk first. */
  #plaintext = [];
  /** @type {((error?: Error) => void) | null} */
  #onSent = null;
  /** @type {AsyncContext} */
  #writeContext;
  #isShuttingDown = false;

  /**
   * @param {Transport} lower
   * @param {TlsSession} session
   * @param {() => void} onHandshake Checks the certificate, then calls `open` or closes this transport.
   */
  constructor(lower, session, onHandshake) {
    this.#lower = lower;
    this.#session = session;
    this.#onHandshake = onHandshake;
    this.receiver = lower.receiver;
    lower.receiver = this;
  }

  /** @param {Uint8Array} records */
  onBytes(records) {
    if (this.#stage === 'closed' || this.#hasEnded) return;
    binding.receive(this.#session, records);
    if (this.#stage === 'handshake') this.shakeHands();
    scratch ??= new Uint8Array(16 * 1024);
    const buffer = scratch;
    // Decrypt all that has arrived, even under backpressure, which then leaves at most one read's worth with the
    // receiver.
    while (this.#stage === 'open' && !this.#hasEnded) {
      const count = this.#guarded(() => binding.read(this.#session, buffer));
      if (count === undefined) break;
      if (count > 0) this.receiver.onBytes(buffer.subarray(0, count));
      else this.onEnd();
    }
    this.#send();
  }

  shakeHands() {
    if (this.#stage !== 'handshake') return;
    if (this.#guarded(() => binding.handshake(this.#session))) this.#onHandshake();
    this.setReading(this.#isReading);
    this.#send();
  }

  /** Lets the program's bytes pass. Called once the certificate has been accepted. */
  open() {
    if (this.#stage === 'handshake') this.#stage = 'open';
    this.#send();
  }

  onEnd() {
    if (this.#stage === 'handshake') {
      return this.onError(
        connectionReset('Client network socket disconnected before secure TLS connection was established'),
      );
    }
    if (this.#hasEnded) return undefined;
    this.#hasEnded = true;
    this.#lower.setReading(false);
    return this.receiver.onEnd();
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
    this.#lower.setReading((reading && !this.#hasEnded) || this.#stage === 'handshake');
  }

  /** @type {Transport['write']} */
  write(chunks, done) {
    this.#plaintext = chunks.filter((chunk) => chunk.length > 0).toReversed();
    this.#onSent = done;
    this.#writeContext = getContext();
    this.#send();
  }

  /** @type {Transport['shutdown']} */
  shutdown(done) {
    this.#isShuttingDown = true;
    this.write([], (error) => (error ? done(error) : this.#lower.shutdown(done)));
  }

  /** Encrypts and sends until there is nothing left, or the lower transport is busy. */
  #send() {
    while (!this.#isSending && this.#stage !== 'closed') {
      if (this.#stage === 'open') this.#guarded(() => this.#encrypt());
      const records = binding.takeRecords(this.#session);
      if (records === undefined) return this.#stage === 'open' ? this.#finishWrite(undefined) : undefined;
      let isImmediate = true;
      this.#isSending = true;
      this.#lower.write([records], (error) => {
        this.#isSending = false;
        if (error) this.onError(error);
        else if (!isImmediate) this.#send();
      });
      isImmediate = false;
    }
    return undefined;
  }

  #encrypt() {
    let budget = 64 * 1024;
    while (budget > 0) {
      const chunk = this.#plaintext.pop();
      if (chunk === undefined) break;
      const count = binding.write(this.#session, chunk);
      if (!count && chunk.length > 0) throw Object.assign(new Error('write EPIPE'), { code: 'EPIPE' });
      if (count && count < chunk.length) this.#plaintext.push(chunk.subarray(count));
      budget -= count ?? 0;
    }
    if (this.#isShuttingDown) binding.shutdown(this.#session);
    this.#isShuttingDown = false;
  }

  /** @param {Error | undefined} error */
  #finishWrite(error) {
    const done = this.#onSent;
    this.#onSent = null;
    if (done) runInContext(this.#writeContext, () => done(error));
  }

  /**
   * Runs `call`, and reports its exception as an error of the transport.
   * @template T
   * @param {() => T} call
   */
  #guarded(call) {
    try {
      return call();
    } catch (error) {
      this.onError(error);
      return undefined;
    }
  }

  close() {
    this.#stage = 'closed';
    this.#lower.close();
    if (this.#onSent !== null) this.#finishWrite(Object.assign(new Error('write ECANCELED'), { code: 'ECANCELED' }));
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

module.exports = { TlsTransport };
