// A stream on standard output or error. Writes are synchronous, so there is never a need to wait for `drain`.

const { writeDirectly } = require('internal/process/stdio');
const { Writable } = require('node/stream');

class OutputStream extends /** @type {new (options: object) => any} */ (Writable) {
  /** Tells `pipe` and `pipeline` not to end this stream. */
  _isStdio = true;

  /** @param {1 | 2} fd */
  constructor(fd) {
    super({ decodeStrings: false });
    this.fd = fd;
  }

  /** @type {(chunk: string | Uint8Array, encoding: string, done: (error?: Error) => void) => void} */
  _write(chunk, encoding, done) {
    try {
      writeDirectly(
        this.fd,
        typeof chunk === 'string' && encoding !== 'utf8' ? require('node/buffer').Buffer.from(chunk, encoding) : chunk,
        this.#hasErrorHandler(),
      );
    } catch (error) {
      return done(error);
    }
    done();
  }

  /** A stream that is piped here adds a listener of its own, which only passes the error on. */
  #hasErrorHandler() {
    return this.listenerCount('error') > this.listenerCount('unpipe');
  }

  /**
   * The descriptor stays open, and the console goes on writing through this stream.
   * @type {(error: Error | null, done: (error: Error | null) => void) => void}
   */
  _destroy(error, done) {
    done(error);
    this._undestroy();
  }
}

module.exports = { OutputStream };
