// `process.stdout` and `process.stderr`. Writes are synchronous, so there is never a need to wait for `drain`.

const { invalidArgType } = require('internal/errors');
const { EventEmitter } = require('internal/events/emitter');
const { hasColors, streams } = require('internal/stdio');
const { nextTick } = require('internal/ticks');

const binding = internalBinding('stdio');

class StandardStream extends /** @type {any} */ (EventEmitter) {
  writable = true;

  /** @param {1 | 2} fd */
  constructor(fd) {
    super();
    this.fd = fd;
    const size = binding.windowSize(fd);
    if (size) Object.assign(this, { isTTY: true, columns: size[0], rows: size[1], hasColors: () => hasColors(fd) });
    streams[fd] = this;
  }

  /**
   * @param {string | ArrayBufferView} chunk
   * @param {any} [encoding]
   * @param {Function} [callback]
   */
  write(chunk, encoding, callback) {
    if (typeof encoding === 'function') [encoding, callback] = [undefined, encoding];
    if (typeof chunk !== 'string' && !ArrayBuffer.isView(chunk)) {
      throw invalidArgType('chunk', 'of type string or an instance of Buffer, TypedArray, or DataView', chunk);
    }
    binding.write(this.fd, typeof chunk === 'string' && encoding ? require('node/buffer').Buffer.from(chunk, encoding) : chunk);
    if (callback) nextTick(callback);
    return true;
  }
}

module.exports = { stdout: new StandardStream(1), stderr: new StandardStream(2) };
