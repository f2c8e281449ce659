// Writing to standard output and error without the cost of their stream objects.

const current = require('internal/worker/current');

const binding = internalBinding('stdio');

/**
 * By descriptor, the streams that a script has asked for. Writes go through them, since the script may have patched
 * them.
 * @type {{ write(text: string): unknown }[]}
 */
const streams = [];
/** @type {boolean[]} */
const colors = [];

/**
 * @param {1 | 2} fd
 * @param {string} text
 */
function write(fd, text) {
  if (streams[fd] === undefined) writeDirectly(fd, text);
  else streams[fd].write(text);
}

/**
 * @param {1 | 2} fd
 * @param {string | Uint8Array} chunk
 * @param {boolean} [outlivesReader] Whether to throw EPIPE if the reader has left. Otherwise the program then ends.
 */
function writeDirectly(fd, chunk, outlivesReader) {
  const toParent = portToParent(fd);
  if (toParent === undefined) binding.write(fd, chunk, outlivesReader);
  else toParent.postMessage(typeof chunk === 'string' ? chunk : new Uint8Array(chunk));
}

/**
 * The port that carries a worker's output, if its parent has asked for that by now.
 * @param {number} fd
 */
function portToParent(fd) {
  if (current.stdio?.[fd] === undefined && !current.isMainThread) {
    const id = internalBinding('worker').takeOutput(fd);
    if (id !== undefined) (current.stdio ??= [])[fd] = require('internal/messaging/port').adoptPort(id);
  }
  return current.stdio?.[fd];
}

/** @param {0 | 1 | 2} fd */
function isTerminal(fd) {
  return current.stdio?.[fd] === undefined && binding.windowSize(fd) !== undefined;
}

/** @param {1 | 2} fd */
function hasColors(fd) {
  if (colors[fd] === undefined) {
    const isForced = internalBinding('env').get('FORCE_COLOR') !== undefined;
    colors[fd] = (isForced || isTerminal(fd)) && require('internal/process/color_depth').colorDepth(process.env) > 1;
  }
  return colors[fd];
}

module.exports = { hasColors, isTerminal, portToParent, streams, write, writeDirectly };
