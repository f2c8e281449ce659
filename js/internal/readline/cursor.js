// The escape sequences that move a terminal's cursor and clear its screen, and the functions that write them.

const { coded, invalidArgValue } = require('internal/errors/codes');
const { nextTick } = require('internal/loop/ticks');
const { validateFunction } = require('internal/errors/validators');

const escapes = {
  /** @type {(x: number, y?: unknown) => string} */
  cursorTo: (x, y) => (typeof y === 'number' ? `\x1b[${y + 1};${x + 1}H` : `\x1b[${x + 1}G`),
  /** @type {(dx: number, dy: number) => string} */
  moveCursor: (dx, dy) => move(dx, 'D', 'C') + move(dy, 'A', 'B'),
  /** @type {(direction: number) => string} */
  clearLine(direction) {
    if (direction < 0) return '\x1b[1K';
    return direction > 0 ? '\x1b[0K' : '\x1b[2K';
  },
  clearScreenDown: () => '\x1b[0J',
};

/** @type {(distance: number, back: string, forward: string) => string} */
function move(distance, back, forward) {
  if (distance < 0) return `\x1b[${-distance}${back}`;
  return distance > 0 ? `\x1b[${distance}${forward}` : '';
}

/** @type {(stream: any, x: any, y?: any, callback?: Function) => boolean} */
function cursorTo(stream, x, y, callback) {
  if (typeof y === 'function') {
    callback = y;
    y = undefined;
  }
  if (Number.isNaN(x)) throw invalidArgValue('x', x);
  if (Number.isNaN(y)) throw invalidArgValue('y', y);
  if (stream != null && typeof x !== 'number' && typeof y === 'number') {
    throw coded(TypeError, 'ERR_INVALID_CURSOR_POS', 'Cannot set cursor row without setting its column');
  }
  return send(stream, typeof x === 'number' ? escapes.cursorTo(x, y) : '', callback);
}

/** @type {(stream: any, dx: number, dy: number, callback?: Function) => boolean} */
function moveCursor(stream, dx, dy, callback) {
  return send(stream, escapes.moveCursor(dx, dy), callback);
}

/** @type {(stream: any, direction: number, callback?: Function) => boolean} */
function clearLine(stream, direction, callback) {
  return send(stream, escapes.clearLine(direction), callback);
}

/** @type {(stream: any, callback?: Function) => boolean} */
function clearScreenDown(stream, callback) {
  return send(stream, escapes.clearScreenDown(), callback);
}

/** @type {(stream: any, text: string, callback: Function | undefined) => boolean} */
function send(stream, text, callback) {
  if (callback !== undefined) validateFunction(callback, 'callback');
  if (stream != null && text !== '') return stream.write(text, callback);
  if (callback) nextTick(callback, null);
  return true;
}

module.exports = { clearLine, clearScreenDown, cursorTo, escapes, moveCursor };
