// A socket's `onread` option: bytes go to the program's own buffers instead of the stream.

const { nextTick } = require('internal/loop/ticks');

class OnRead {
  isPaused = false;
  /** @type {(Uint8Array | null)[]} Chunks not yet given to the callback. `null` marks the end of the stream. */
  #waiting = [];

  /**
   * @param {any} link
   * @param {{ buffer: any, callback: Function }} options
   */
  constructor(link, { buffer, callback }) {
    this.link = link;
    this.nextBuffer = typeof buffer === 'function' ? buffer : () => buffer;
    this.target = this.nextBuffer();
    this.callback = callback;
  }

  /** @param {Uint8Array | null} bytes */
  deliver(bytes) {
    this.#waiting.push(bytes);
    this.#flush();
  }

  pause() {
    this.isPaused = true;
    this.link.setReading(false);
  }

  resume() {
    this.isPaused = false;
    this.link.setReading(true);
    nextTick(() => this.#flush());
  }

  #flush() {
    const { socket } = this.link;
    while (this.#waiting.length > 0 && !this.isPaused && !socket.destroyed) {
      const bytes = this.#waiting.shift();
      if (!bytes) return this.link.endStream();
      const { target } = this;
      const count = Math.max(1, Math.min(bytes.length, target.length));
      target.set(bytes.subarray(0, count));
      if (count < bytes.length) this.#waiting.unshift(bytes.subarray(count));
      if (this.callback.call(socket, count, target) === false) this.pause();
      this.target = this.nextBuffer();
    }
    return undefined;
  }
}

module.exports = { OnRead };
