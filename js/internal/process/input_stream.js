// A stream on standard input. It keeps the loop alive only while it is being read.

const { asBuffer } = require('internal/buffer/index');
const { Readable } = require('node/stream');

const binding = internalBinding('stdio');
const loop = internalBinding('event_loop');

class InputStream extends /** @type {new (options: object) => any} */ (Readable) {
  fd = 0;
  /** The id of the read in progress. */
  #op = 0;
  #referenced = true;

  constructor() {
    // Nothing is read ahead, so that input which the script leaves unread is still there for the next program.
    super({ highWaterMark: 0 });
  }

  _read() {
    this.#op = binding.read((error, chunk) => {
      if (error) this.destroy(error);
      else this.push(chunk.length > 0 ? asBuffer(chunk) : null);
    });
    this.#update();
  }

  /** @type {(error: Error | null, done: (error: Error | null) => void) => void} */
  _destroy(error, done) {
    loop.cancelOp(this.#op);
    done(error);
  }

  pause() {
    super.pause();
    return this.#update();
  }

  resume() {
    super.resume();
    return this.#update();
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
    loop.refOp(this.#op, this.#referenced && (!this.isPaused() || this.listenerCount('readable') > 0));
    return this;
  }
}

module.exports = { InputStream };
