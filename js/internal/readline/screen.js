// Draws an Interface's prompt and line, which may wrap over several rows, and keeps the cursor in place.
//
// All text goes through `_writeToOutput`, which packages replace to hide a password.

const { clearScreenDown, cursorTo, moveCursor } = require('internal/readline/cursor');

/** @typedef {{ cols: number, rows: number }} Position A place on the screen, counted from the start of the prompt. */

/** @type {Intl.Segmenter | undefined} */
let graphemes;

/** @type {(text: string, columns: number, tabSize: number) => Position} Where the cursor is after the text. */
function positionAfter(text, columns, tabSize) {
  if (/^[ -~]*$/.test(text)) return { cols: text.length % columns, rows: Math.floor(text.length / columns) };
  const { stripVTControlCharacters } = require('internal/inspect/index');
  let cols = 0;
  let rows = 0;
  graphemes ??= new Intl.Segmenter();
  for (const { segment } of graphemes.segment(stripVTControlCharacters(text))) {
    if (segment.endsWith('\n')) {
      cols = 0;
      rows = rows + 1;
      continue;
    }
    const width = segment === '\t' ? tabSize - (cols % tabSize) : widthOf(segment);
    // A wide character that does not fit leaves the last cell of its row empty.
    if (cols + width > columns && (cols === columns || segment !== '\t')) {
      cols = 0;
      rows = rows + 1;
    }
    cols = Math.min(cols + width, columns);
  }
  return cols === columns ? { cols: 0, rows: rows + 1 } : { cols, rows };
}

/** @type {(text: string) => number} */
function widthOf(text) {
  return /^[ -~]*$/.test(text) ? text.length : require('internal/inspect/index').getStringWidth(text);
}

/** @param {any} rl */
function redraw(rl) {
  const text = rl._prompt + rl.line;
  const cursor = rl.getCursorPos();
  const end = rl._getDisplayPos(text);
  moveCursor(rl.output, 0, -rl.prevRows);
  cursorTo(rl.output, 0);
  clearScreenDown(rl.output);
  rl._writeToOutput(text);
  // A terminal opens the next row only when something is written there.
  if (end.cols === 0) rl._writeToOutput(' ');
  cursorTo(rl.output, cursor.cols);
  moveCursor(rl.output, 0, cursor.rows - end.rows);
  rl.prevRows = cursor.rows;
}

/** @type {(rl: any, index: number) => void} */
function moveTo(rl, index) {
  const from = rl.getCursorPos();
  rl.cursor = Math.min(Math.max(index, 0), rl.line.length);
  const to = rl.getCursorPos();
  if (to.rows === from.rows) moveCursor(rl.output, to.cols - from.cols, 0);
  else rl._refreshLine();
}

/**
 * Inserts text at the cursor. Text at the end of the line that stays on one row is echoed, with no redraw.
 * @type {(rl: any, text: string) => void}
 */
function insert(rl, text) {
  const isAtEnd = rl.cursor >= rl.line.length;
  const { rows } = rl.getCursorPos();
  rl.line = rl.line.slice(0, rl.cursor) + text + rl.line.slice(rl.cursor);
  rl.cursor += text.length;
  if (isAtEnd && rl.getCursorPos().rows === rows) rl._writeToOutput(text);
  else rl._refreshLine();
}

module.exports = { insert, moveTo, positionAfter, redraw, widthOf };
