// The REPL's history file: one input line to a line, the newest first.

const { emitWarning } = require('internal/errors/warnings');
const fs = require('node/fs');

const HISTORY_SIZE = 1000;

/** The path of the history file. Empty if no history is kept. */
let path = process.env.ISOPROC_REPL_HISTORY ?? `${require('node/os').homedir()}/.isoproc_repl_history`;

/** @returns {string[]} */
function loadHistory() {
  try {
    return path ? fs.readFileSync(path, 'utf8').split(/\r?\n/).filter(Boolean).slice(0, HISTORY_SIZE) : [];
  } catch (error) {
    if (error.code !== 'ENOENT') giveUp(error);
    return [];
  }
}

/** @param {string[]} lines */
function saveHistory(lines) {
  try {
    // Only the owner may read the file, because people type secrets into a REPL.
    if (path) fs.writeFileSync(path, `${lines.join('\n')}\n`, { mode: 0o600 });
  } catch (error) {
    giveUp(error);
  }
}

/** @param {Error} error */
function giveUp(error) {
  path = '';
  emitWarning(`The REPL will keep no history: ${error.message}`);
}

module.exports = { HISTORY_SIZE, loadHistory, saveHistory };
