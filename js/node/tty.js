// `node:tty`. The stream classes load `node:stream`, which `isatty` alone should not pay for.

const { defineLazily } = require('internal/language/lazy');

/** @param {unknown} fd */
function isatty(fd) {
  return typeof fd === 'number' && fd >= 0 && fd === (fd | 0) && internalBinding('stdio').windowSize(fd) !== undefined;
}

/** @type {{ isatty: typeof isatty, ReadStream?: any, WriteStream?: any }} */
const tty = { isatty };
defineLazily(tty, { 'internal/process/tty_streams': ['ReadStream', 'WriteStream'] }, true);

module.exports = tty;
