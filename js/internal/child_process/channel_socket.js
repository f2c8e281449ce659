// The socket under a channel: it writes bytes in order, and reads until the peer closes. A socket may go with either.

const { Buffer } = require('internal/buffer/index');
const { KeepAlive, getContext, setContext } = require('internal/loop/state');
const { afterCallback } = require('internal/loop/ticks');
const { socketError } = require('internal/net/errors');

const binding = internalBinding('child_process');
const net = internalBinding('net');

/** The most reads before the rest of the event loop gets a turn. */
const TURN_BUDGET = 32;

/** @type {any} The read buffer that all the isolate's channels share. */
let scratch;

/**
 * `done` is told whether the write had to wait.
 * @typedef {{ bytes: Uint8Array, attached?: NativeSocket, done(error: Error | null, hasWaited: boolean): void }} Write
 */

class ChannelSocket {
  /** Active until the socket is closed. The channel sets whether it is referenced. */
  reading = new KeepAlive();
  #writing = new KeepAlive();
  /** @type {(Write | undefined)[]} The writes before `#next` have finished. */
  #writes = [];
  #next = 0;
  unsentBytes = 0;
  #hasEnded = false;
  #context = getContext();
  #native;
  #receiver;

  /**
   * @param {NativeSocket} native
   * @param {{ onBytes(bytes: Uint8Array, attached?: NativeSocket): void, onEnd(): void }} receiver The bytes are lent.
   */
  constructor(native, receiver) {
    this.#native = native;
    this.#receiver = receiver;
    this.reading.setActive(true);
    net.watch(native, (forWriting) => (forWriting ? this.#send(true) : this.read()));
    net.notify(native);
  }

  /** @param {Write} write */
  write(write) {
    this.unsentBytes += write.bytes.length;
    if (this.#writes.push(write) === 1) this.#send(false);
  }

  /** Unfinished writes fail. */
  close() {
    this.#hasEnded = true;
    this.reading.setActive(false);
    net.close(this.#native);
    this.#send(true);
  }

  /** @param {boolean} hasWaited */
  #send(hasWaited) {
    for (let write = this.#writes[this.#next]; write !== undefined; write = this.#writes[this.#next]) {
      let error = null;
      try {
        if (!this.#sendAll(write)) return this.#writing.setActive(true);
      } catch (cause) {
        error = socketError(this.reading.active ? cause : { code: 'ECANCELED', errno: -125, syscall: 'write' });
        this.unsentBytes -= write.bytes.length;
      }
      this.#writes[this.#next++] = undefined;
      if (this.#next * 2 >= this.#writes.length) {
        this.#writes.splice(0, this.#next);
        this.#next = 0;
      }
      write.done(error, hasWaited);
    }
    return this.#writing.setActive(false);
  }

  /**
   * Returns false if the socket has no room for the rest.
   * @param {Write} write
   */
  #sendAll(write) {
    while (write.bytes.length > 0) {
      const count = binding.send(this.#native, write.bytes, write.attached);
      if (count === undefined) return false;
      write.bytes = write.bytes.subarray(count);
      write.attached = undefined;
      this.unsentBytes -= count;
    }
    return true;
  }

  /** Reads what has come, up to this turn's budget. */
  read() {
    let hasMore = true;
    try {
      for (let budget = TURN_BUDGET; budget > 0 && hasMore && !this.#hasEnded; budget--) {
        setContext(this.#context);
        hasMore = this.#readOnce();
        afterCallback();
      }
    } finally {
      if (hasMore && !this.#hasEnded) net.notify(this.#native);
    }
  }

  /** Returns false if the read would block. */
  #readOnce() {
    const received = receive(this.#native);
    if (received === undefined) return false;
    const [count, attached] = received;
    this.#hasEnded = count === 0;
    if (this.#hasEnded) this.#receiver.onEnd();
    else this.#receiver.onBytes(scratch.subarray(0, count), attached);
    return true;
  }
}

/**
 * Gives a child's pipe the bytes that wait for it now, without waiting for the netpoller to report them.
 * @param {any} stream
 */
function readAhead(stream) {
  const { link } = require('internal/net/link');
  for (let budget = TURN_BUDGET; budget > 0 && !stream.destroyed; budget--) {
    const [count = 0] = receive(stream._handle.native) ?? [];
    if (count === 0) return;
    stream[link].onBytes(scratch.subarray(0, count));
  }
}

/**
 * Reads into `scratch`.
 * @type {(native: NativeSocket) => ReturnType<typeof binding.receive>}
 */
function receive(native) {
  scratch ??= Buffer.alloc(64 * 1024);
  try {
    return binding.receive(native, scratch);
  } catch {
    // A peer that ends with bytes unread resets the socket, which is one more way for its output to end.
    return [0, undefined];
  }
}

module.exports = { ChannelSocket, readAhead };
