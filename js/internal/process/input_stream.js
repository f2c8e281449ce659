// A stream on standard input. It keeps the loop alive only while it is being read.

const { asBuffer } = require('internal/buffer/index');
const { Readable } = require('node/stream');

const binding = internalBinding('stdio');
const loop = internalBinding('event_loop');

class InputStream extends /** @type {new (options: object) => any} */ (Readable) {
  fd = 0;
  /** The id of the wait in progress, or zero. */
  #op = 0;
  /** Whether the stream has asked for bytes and has not had them. */
  #isAsked = false;
  /** Whether the script has called `read` since it paused the stream. */
  #isPolled = false;
  #referenced = true;

  constructor() {
    // Nothing is read ahead, so that input which the script leaves unread is still there for the next program.
    super({ highWaterMark: 0 });
  }

  _read() {
    this.#isAsked = true;
    this.#update();
  }

  #onInput() {
    this.#op = 0;
    if (!this.#isReading()) return;
    let chunk;
    try {
      chunk = binding.read();
    } catch (error) {
      this.destroy(error);
      return;
    }
    this.#isAsked = chunk === undefined;
    if (chunk === undefined) this.#update();
    else this.push(chunk.length > 0 ? asBuffer(chunk) : null);
  }

  /** A paused stream takes nothing, since a child may be reading the same input. */
  #isReading() {
    return (
      this.#isAsked && !this.destroyed && (!this.isPaused() || this.#isPolled || this.listenerCount('readable') > 0)
    );
  }

  /** @type {(error: Error | null, done: (error: Error | null) => void) => void} */
  _destroy(error, done) {
    loop.cancelOp(this.#op);
    done(error);
  }

  pause() {
    super.pause();
    this.#isPolled = false;
    return this.#update();
  }

  resume() {
    super.resume();
    return this.#update();
  }

  /** @param {number} [size] */
  read(size) {
    this.#isPolled ||= size !== 0 && this.isPaused();
    const chunk = super.read(size);
    this.#update();
    return chunk;
  }

  ref() {
    this.#referenced = true;
    return this.#update();
  }

  unref() {
    this.#referenced = false;
    return this.#update();
  }

  #update() {
    if (this.#isReading()) this.#op ||= binding.waitForInput(() => this.#onInput());
    loop.refOp(this.#op, this.#referenced && this.#isReading());
    return this;
  }
}

module.exports = { InputStream };
