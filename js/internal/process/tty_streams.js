// `tty.ReadStream` and `tty.WriteStream`, for the standard descriptors.

const { colorDepth } = require('internal/process/color_depth');
const { coded, unsupported } = require('internal/errors/codes');
const { InputStream } = require('internal/process/input_stream');
const { OutputStream } = require('internal/process/output_stream');
const { validateInteger } = require('internal/errors/validators');

const binding = internalBinding('stdio');

/** @type {(fd: number, allowed: number[]) => void} */
function checkTerminal(fd, allowed) {
  if (!Number.isInteger(fd) || fd < 0) {
    throw coded(RangeError, 'ERR_INVALID_FD', `"fd" must be a positive integer: ${fd}`);
  }
  if (!allowed.includes(fd)) throw unsupported(`A tty stream of this kind on descriptor ${fd}`);
  if (binding.windowSize(fd) === undefined) {
    throw coded(Error, 'ERR_TTY_INIT_FAILED', `Descriptor ${fd} is not a terminal`);
  }
}

class ReadStream extends InputStream {
  isTTY = true;
  isRaw = false;

  /** @param {number} fd */
  constructor(fd) {
    checkTerminal(fd, [0]);
    super();
  }

  /** @param {unknown} raw */
  setRawMode(raw) {
    binding.setRawMode(Boolean(raw));
    this.isRaw = Boolean(raw);
    return this;
  }
}

class WriteStream extends OutputStream {
  isTTY = true;
  columns = 0;
  rows = 0;

  /** @param {1 | 2} fd */
  constructor(fd) {
    checkTerminal(fd, [1, 2]);
    super(fd);
    this.#measure();
    process.on('SIGWINCH', () => this.#measure());
  }

  #measure() {
    const [columns, rows] = binding.windowSize(this.fd) ?? this.getWindowSize();
    if (columns === this.columns && rows === this.rows) return;
    this.columns = columns;
    this.rows = rows;
    this.emit('resize');
  }

  getWindowSize() {
    return [this.columns, this.rows];
  }

  getColorDepth(env = process.env) {
    return colorDepth(env);
  }

  /** @type {(count?: any, env?: any) => boolean} */
  hasColors(count = 16, env = process.env) {
    if (typeof count === 'object' && count !== null) {
      env = count;
      count = 16;
    }
    validateInteger(count, 'count', 2);
    return count <= 2 ** colorDepth(env);
  }
}

for (const name of ['clearLine', 'clearScreenDown', 'cursorTo', 'moveCursor']) {
  WriteStream.prototype[name] = function (/** @type {unknown[]} */ ...args) {
    return /** @type {any} */ (require('node/readline'))[name](this, ...args);
  };
}

module.exports = { ReadStream, WriteStream };
