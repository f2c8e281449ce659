// Tab completion: the first Tab adds what all candidates share, and the second lists them.

const { moveTo, widthOf } = require('internal/readline/screen');

const COLUMN_GAP = 2;

/** @type {(rl: any, isRepeated: boolean, error: unknown, answer: [candidates: string[], typed: string]) => void} */
function applyCompletion(rl, isRepeated, error, answer) {
  if (error) return rl._writeToOutput(`Tab completion error: ${require('internal/inspect/index').inspect(error)}`);
  const [candidates, typed] = answer;
  if (!candidates?.length) return undefined;
  const shared = sharedStart(candidates.filter(Boolean));
  if (shared.startsWith(typed) && shared !== typed) return rl._insertString(shared.slice(typed.length));
  if (!typed.startsWith(shared)) {
    // A completer may correct what was typed, as when it ignores case.
    const start = Math.max(rl.cursor - typed.length, 0);
    rl.line = rl.line.slice(0, start) + shared + rl.line.slice(rl.cursor);
    rl.cursor = start + shared.length;
    return rl._refreshLine();
  }
  if (!isRepeated) return undefined;
  const { cursor } = rl;
  moveTo(rl, Infinity);
  rl._writeToOutput(`\r\n${tabulate(candidates, rl.columns)}`);
  rl.cursor = cursor;
  rl.prevRows = 0;
  return rl._refreshLine();
}

/** @param {string[]} words */
function sharedStart(words) {
  return words.reduce((shared, word) => {
    let length = 0;
    for (const character of shared) {
      if (!word.startsWith(character, length)) break;
      length += character.length;
    }
    return shared.slice(0, length);
  }, words[0] ?? '');
}

/** @type {(candidates: string[], columns: number) => string} An empty candidate ends a group. */
function tabulate(candidates, columns) {
  const width = candidates.reduce((widest, candidate) => Math.max(widest, widthOf(candidate)), 0) + COLUMN_GAP;
  const perRow = Number.isFinite(columns) ? Math.max(Math.floor(columns / width), 1) : 1;
  let text = '';
  let count = 0;
  let padding = '';
  for (const candidate of candidates) {
    if (candidate === '' || count === perRow) {
      text += '\r\n';
      count = 0;
      padding = '';
    }
    if (candidate === '') {
      text += '\r\n';
    } else {
      text += padding + candidate;
      count++;
      padding = ' '.repeat(width - widthOf(candidate));
    }
  }
  return count > 0 ? `${text}\r\n\r\n` : text;
}

module.exports = { applyCompletion };
