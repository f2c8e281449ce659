// The `Transport` of a TCP or Unix socket. Each read or write is tried at once, and tried again when the netpoller
// reports that the socket is ready.

const { KeepAlive, getContext, setContext } = require('internal/loop/state');
const { socketError } = require('internal/net/errors');
const { afterCallback } = require('internal/loop/ticks');

const binding = internalBinding('net');

/** The most reads or accepts on one socket before the rest of the event loop gets a turn. */
const TURN_BUDGET = 32;
/** Linux's `IOV_MAX`. */
const MAX_PARTS = 1024;

/**
 * The read buffer that all the isolate's sockets share, so that an idle socket needs none.
 * @type {Uint8Array | undefined}
 */
let scratch;

/** @implements {Transport} */
class SocketTransport {
  #native;
  #alive = new KeepAlive();
  #context = getContext();
  #isOpen = true;
  #isReading = false;
  #hasEnded = false;
  /** Whether `#onReadable` is running, or is sure to be called. */
  #isExpecting = false;
  /** @type {Uint8Array[]} */
  #unsent = [];
  /** @type {((error?: Error) => void) | null} */
  #onSent = null;
  /** @type {AsyncContext} */
  #writeContext;
  /** @type {ReturnType<typeof import('internal/net/forgotten').track> | undefined} */
  #tracked;
  /**
   * A field, so that the function lives as long as the transport does. internal/net/forgotten relies on that lifetime.
   */
  #watcher = (/** @type {boolean} */ forWriting) => (forWriting ? this.#onWritable() : this.#onReadable());

  /**
   * @param {NativeSocket} native
   * @param {TransportReceiver} receiver
   * @param {boolean} [isOutgoing]
   */
  constructor(native, receiver, isOutgoing = false) {
    this.#native = native;
    this.receiver = receiver;
    binding.watch(native, this.#watcher);
    const request = this.#context?.request;
    if (isOutgoing && request !== undefined) {
      this.#tracked = require('internal/net/forgotten').track(native, this.#watcher, this.#alive, request);
    }
  }

  get native() {
    return this.#native;
  }

  /** @param {boolean} reading */
  setReading(reading) {
    this.#isReading = reading && this.#isOpen && !this.#hasEnded;
    this.#updateAlive();
    if (!this.#isReading || this.#isExpecting) return;
    this.#isExpecting = true;
    binding.notify(this.#native);
  }

  #onReadable() {
    let isWaiting = false;
    try {
      for (let budget = TURN_BUDGET; budget > 0 && this.#isReading && !isWaiting; budget--) {
        setContext(this.#context);
        isWaiting = !this.#readOnce();
        if (!isWaiting) afterCallback();
      }
    } finally {
      // This must also run after a listener has thrown, since the program may survive the exception.
      this.#isExpecting = isWaiting;
      this.setReading(this.#isReading);
    }
  }

  /** Reads once, and tells the receiver. Returns false if the read would block. */
  #readOnce() {
    scratch ??= new Uint8Array(64 * 1024);
    const buffer = scratch;
    let count;
    let failure;
    try {
      count = binding.read(this.#native, buffer);
      if (count === undefined) return false;
    } catch (error) {
      failure = socketError(error);
    }
    if (count) {
      this.#tracked?.noteRead();
      this.receiver.onBytes(buffer.subarray(0, count));
      return true;
    }
    this.#hasEnded = true;
    this.setReading(false);
    if (failure) this.receiver.onError(failure);
    else this.receiver.onEnd();
    return true;
  }

  /** @type {Transport['write']} */
  write(chunks, done) {
    this.#unsent = chunks;
    this.#onSent = done;
    this.#writeContext = getContext();
    this.#send();
  }

  #onWritable() {
    if (this.#onSent === null) return;
    setContext(this.#writeContext);
    this.receiver.onProgress();
    this.#send();
  }

  #send() {
    this.#tracked?.noteWrite();
    try {
      while (this.#unsent.length > 0) {
        const unsent = this.#unsent;
        const count = binding.write(this.#native, unsent.length > MAX_PARTS ? unsent.slice(0, MAX_PARTS) : unsent);
        if (count === undefined) return this.#updateAlive();
        this.#unsent = skipBytes(unsent, count);
      }
    } catch (error) {
      return this.#finishWrite(socketError(error));
    }
    return this.#finishWrite(undefined);
  }

  /** @param {Error | undefined} error */
  #finishWrite(error) {
    const done = this.#onSent;
    this.#onSent = null;
    if (error) this.#unsent = [];
    this.#updateAlive();
    done?.(error);
  }

  /** @type {Transport['shutdown']} */
  shutdown(done) {
    try {
      binding.shutdown(this.#native);
    } catch (error) {
      // ENOTCONN is ignored: the peer has gone already, and a read will report why.
      if (error.code !== 'ENOTCONN') return done(socketError(error));
    }
    return done();
  }

  close() {
    binding.close(this.#native);
    this.#tracked?.close();
    this.#isOpen = false;
    this.setReading(false);
    if (this.#onSent !== null) this.#finishWrite(socketError({ code: 'ECANCELED', errno: -125, syscall: 'write' }));
  }

  /** @param {boolean} referenced */
  setReferenced(referenced) {
    this.#alive.setReferenced(referenced);
  }

  /** @param {AsyncContext} context */
  setContext(context) {
    this.#context = context;
  }

  /** @param {boolean} ofPeer */
  address(ofPeer) {
    return this.#isOpen ? addressOf(this.#native, ofPeer) : undefined;
  }

  /** @type {Transport['setOption']} */
  setOption(name, value) {
    return this.#isOpen && binding.setOption(this.#native, name, value);
  }

  #updateAlive() {
    this.#alive.setActive(this.#isReading || this.#onSent !== null);
  }
}

/** @type {(chunks: Uint8Array[], count: number) => Uint8Array[]} */
function skipBytes(chunks, count) {
  let index = 0;
  while (index < chunks.length && count >= chunks[index].length) {
    count -= chunks[index].length;
    index++;
  }
  const rest = chunks.slice(index);
  if (count > 0) rest[0] = rest[0].subarray(count);
  return rest;
}

/** @type {(native: NativeSocket, ofPeer: boolean) => ReturnType<Transport['address']>} */
function addressOf(native, ofPeer) {
  const pair = binding.address(native, ofPeer);
  return pair && { address: pair[0], family: pair[0].includes(':') ? 'IPv6' : 'IPv4', port: pair[1] };
}

module.exports = { MAX_PARTS, SocketTransport, TURN_BUDGET, addressOf, skipBytes };
