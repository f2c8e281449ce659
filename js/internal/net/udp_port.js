// What is behind a `dgram.Socket`: the system's socket, which it reads, and the datagrams that wait to be sent.

const { Buffer } = require('internal/buffer/index');
const { KeepAlive, getContext, runInContext, setContext } = require('internal/loop/state');
const { afterCallback, nextTick } = require('internal/loop/ticks');
const { socketError } = require('internal/net/errors');
const { TURN_BUDGET } = require('internal/net/transport');

const binding = internalBinding('net');

/** @type {Uint8Array | undefined} The read buffer that all the isolate's UDP sockets share. */
let scratch;

/**
 * @typedef {object} Datagram
 * @property {ArrayBufferView[]} chunks
 * @property {string | undefined} ip
 * @property {number} port
 * @property {(error: Error | null, length?: number) => void} done
 * @property {AsyncContext} [context]
 */

class UdpPort {
  alive = new KeepAlive();
  /** @type {NativeSocket | undefined} */
  #native;
  /** @type {Datagram[]} */
  unsent = [];
  /** @type {AsyncContext} */
  #context;
  #emitter;
  #isIpv6;
  #blockList;

  /**
   * @param {any} emitter
   * @param {boolean} isIpv6
   * @param {any} blockList The senders whose datagrams are dropped.
   */
  constructor(emitter, isIpv6, blockList) {
    this.#emitter = emitter;
    this.#isIpv6 = isIpv6;
    this.#blockList = blockList;
  }

  /** The socket is opened when it is first needed. */
  get native() {
    this.#native ??= binding.openUdp(this.#isIpv6);
    return this.#native;
  }

  startReading() {
    this.#context = getContext();
    this.alive.setActive(true);
    binding.watch(this.native, (forWriting) => (forWriting ? this.#flush() : this.#onReadable()));
    binding.notify(this.native);
  }

  #onReadable() {
    let hasMore = true;
    try {
      for (let budget = TURN_BUDGET; budget > 0 && hasMore && this.alive.active; budget--) {
        setContext(this.#context);
        hasMore = this.#readOnce();
        afterCallback();
      }
    } finally {
      if (hasMore) binding.notify(this.native);
    }
  }

  /** Returns false if no datagram was waiting. */
  #readOnce() {
    scratch ??= new Uint8Array(64 * 1024);
    let received;
    try {
      received = binding.receiveDatagram(this.native, scratch);
    } catch (error) {
      this.#emitter.emit('error', socketError(error));
      return true;
    }
    if (received === undefined) return false;
    const [size, address, port] = received;
    const family = this.#isIpv6 ? 'IPv6' : 'IPv4';
    if (!this.#blockList?.check(address, family)) {
      this.#emitter.emit('message', Buffer.from(scratch.subarray(0, size)), { address, family, port, size });
    }
    return true;
  }

  /** @param {Datagram} datagram */
  send(datagram) {
    if (this.unsent.push({ ...datagram, context: getContext() }) === 1) this.#flush();
  }

  #flush() {
    while (this.unsent.length > 0) {
      const { chunks, ip, port, done, context } = this.unsent[0];
      /** @type {[Error | null, number?]} */
      let outcome;
      try {
        outcome = [null, binding.sendDatagram(this.native, chunks, ip, port)];
        if (outcome[1] === undefined) return;
      } catch (error) {
        outcome = [socketError(error, ip, port)];
      }
      this.unsent.shift();
      runInContext(context, () => nextTick(done, ...outcome));
    }
  }

  close() {
    this.alive.setActive(false);
    if (this.#native !== undefined) binding.close(this.#native);
    for (const { done } of this.unsent.splice(0)) {
      nextTick(done, socketError({ code: 'ECANCELED', errno: -125, syscall: 'send' }));
    }
  }
}

module.exports = { UdpPort };
