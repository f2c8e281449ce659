// Line editing in a terminal: what each key does to an Interface's `line`, `cursor` and `history`.

const { clearScreenDown, cursorTo } = require('internal/readline/cursor');
const { moveTo } = require('internal/readline/screen');

const MAX_UNDOS = 2048;
const MAX_KILLS = 32;

/** @typedef {{ line: string, cursor: number }} Snapshot */
/** @typedef {{ submit(line: string): void, quit(key: string): void, complete(isRepeated: boolean): void }} Host */

/** @type {Record<string, (editor: Editor, rl: any) => unknown>} */
const ACTIONS = {
  'left, ctrl+b': (editor, rl) => moveTo(rl, editor.previousCharacter()),
  'right, ctrl+f': (editor, rl) => moveTo(rl, editor.nextCharacter()),
  'ctrl+left, meta+b': (editor, rl) => moveTo(rl, editor.previousWord()),
  'ctrl+right, meta+f': (editor, rl) => moveTo(rl, editor.nextWord()),
  'home, ctrl+a': (_, rl) => moveTo(rl, 0),
  'end, ctrl+e': (_, rl) => moveTo(rl, Infinity),

  'backspace, ctrl+h': (editor) => editor.deleteTo(editor.previousCharacter()),
  delete: (editor) => editor.deleteTo(editor.nextCharacter()),
  'ctrl+w, ctrl+backspace, meta+backspace': (editor) => editor.deleteTo(editor.previousWord()),
  'ctrl+delete, meta+d, meta+delete': (editor) => editor.deleteTo(editor.nextWord()),
  'ctrl+u, ctrl+shift+backspace': (editor) => editor.killTo(0),
  'ctrl+k, ctrl+shift+delete': (editor, rl) => editor.killTo(rl.line.length),
  'ctrl+y': (editor) => editor.yank(),
  'meta+y': (editor) => editor.yankOlder(),
  undo: (editor) => editor.restore(editor.undos, editor.redos),
  redo: (editor) => editor.restore(editor.redos, editor.undos),

  'up, ctrl+p': (editor) => editor.recall(1),
  'down, ctrl+n': (editor) => editor.recall(-1),

  'ctrl+c': (editor, rl) => rl.emit('SIGINT') || editor.host.quit('Ctrl+C'),
  'ctrl+d': (editor, rl) => (rl.line === '' ? editor.host.quit('Ctrl+D') : editor.deleteTo(editor.nextCharacter())),
  'ctrl+z': (_, rl) => rl.emit('SIGTSTP') || suspend(rl),
  'ctrl+l'(_, rl) {
    cursorTo(rl.output, 0, 0);
    clearScreenDown(rl.output);
    rl._refreshLine();
  },
};
const BINDINGS = new Map(
  Object.entries(ACTIONS).flatMap(([chords, action]) => chords.split(', ').map((chord) => [chord, action])),
);

/** The only key bindings on a dumb terminal, which cannot move its cursor, apart from text and Enter. */
const DUMB_CHORDS = ['ctrl+c', 'ctrl+d'];

class Editor {
  /** @type {Snapshot[]} */
  undos = [];
  /** @type {Snapshot[]} */
  redos = [];
  /** @type {string[]} The texts that were killed and can be yanked, latest first. */
  #kills = [];
  #killIndex = 0;
  /** @type {string | undefined} What was typed before Up or Down began to search the history for it. */
  #prefix;
  #previousChord = '';
  #returnedAt = -Infinity;
  #rl;

  /**
   * @param {any} rl
   * @param {Host} host
   */
  constructor(rl, host) {
    this.#rl = rl;
    this.host = host;
  }

  /** @type {(text: unknown, key: Partial<import('internal/readline/keys').Key>) => void} */
  press(text, key) {
    const rl = this.#rl;
    const chord = chordOf(key);
    const followsReturn = Date.now() - this.#returnedAt <= rl.crlfDelay;
    const isDumb = process.env.TERM === 'dumb';
    this.#returnedAt = chord === 'return' ? Date.now() : -Infinity;
    this.#prefix = chord === 'up' || chord === 'down' ? (this.#prefix ?? rl.line.slice(0, rl.cursor)) : undefined;
    if (this.#prefix === undefined && rl.historyIndex === rl.history.length) rl.historyIndex = -1;

    try {
      const action = (!isDumb || DUMB_CHORDS.includes(chord)) && BINDINGS.get(chord);
      if (action) {
        action(this, rl);
      } else if (chord === 'return' || (chord === 'enter' && !followsReturn)) {
        this.#submit();
      } else if (chord === 'tab' && rl.completer && rl.isCompletionEnabled && !isDumb) {
        this.host.complete(this.#previousChord === 'tab');
      } else if (typeof text === 'string' && !/^(?:enter|escape|ctrl\+.*|meta\+.*)$/.test(chord)) {
        this.#type(text);
      }
    } finally {
      this.#previousChord = chord;
    }
  }

  /** @param {string} text */
  #type(text) {
    for (const [index, piece] of text.split(/\r\n|[\n\r\u2028\u2029]/).entries()) {
      if (index > 0) this.#submit();
      if (piece === '') continue;
      this.#remember();
      this.#rl._insertString(piece);
    }
  }

  #submit() {
    const rl = this.#rl;
    const { line } = rl;
    this.undos = [];
    this.redos = [];
    rl.historyIndex = -1;
    this.#record(line);
    rl.clearLine();
    this.host.submit(line);
  }

  /** @param {string} line */
  #record(line) {
    const { history, historySize, removeHistoryDuplicates } = this.#rl;
    if (historySize === 0 || line.trim() === '') return;
    const duplicate = history.indexOf(line);
    if (duplicate === 0 || (duplicate > 0 && removeHistoryDuplicates)) history.splice(duplicate, 1);
    history.unshift(line);
    if (history.length > historySize) history.pop();
    this.#rl.emit('history', history);
  }

  /**
   * Recalls a history entry: an older one if `step` is 1, a newer one if -1. Past either end, restores what was typed.
   * @param {1 | -1} step
   */
  recall(step) {
    const rl = this.#rl;
    const prefix = this.#prefix ?? '';
    const isInside = (/** @type {number} */ index) => index >= 0 && index < rl.history.length;
    let index = rl.historyIndex + step;
    if (index < -1 || index > rl.history.length || rl.history.length === 0) return;
    while (isInside(index) && (rl.history[index] === rl.line || !rl.history[index].startsWith(prefix))) index += step;
    rl.historyIndex = index;
    this.#replace(0, rl.line.length, isInside(index) ? rl.history[index] : prefix);
  }

  previousCharacter() {
    const { line, cursor } = this.#rl;
    return Math.max(cursor - (line.codePointAt(cursor - 2) > 0xffff ? 2 : 1), 0);
  }

  nextCharacter() {
    const { line, cursor } = this.#rl;
    return Math.min(cursor + (line.codePointAt(cursor) > 0xffff ? 2 : 1), line.length);
  }

  /** The index of the previous word's start. A word is a run of letters, or a run of punctuation. */
  previousWord() {
    const { line, cursor } = this.#rl;
    const backwards = Array.from(line.slice(0, cursor)).toReversed().join('');
    return cursor - (/^\s*(?:[\p{L}\p{M}\p{N}_]+|[^\p{L}\p{M}\p{N}_\s]*)/u.exec(backwards)?.[0].length ?? 0);
  }

  nextWord() {
    const { line, cursor } = this.#rl;
    return cursor + (/^(?:[\p{L}\p{M}\p{N}_]+|[^\p{L}\p{M}\p{N}_\s]*)\s*/u.exec(line.slice(cursor))?.[0].length ?? 0);
  }

  /**
   * Deletes the text between the cursor and `index`, which may be on either side of the cursor.
   * @param {number} index
   */
  deleteTo(index) {
    const { cursor } = this.#rl;
    if (index !== cursor) this.#replace(Math.min(index, cursor), Math.max(index, cursor), '');
  }

  /** @param {number} index */
  killTo(index) {
    const text = this.#rl.line.substring(index, this.#rl.cursor);
    if (text !== '' && text !== this.#kills[0]) {
      this.#kills = [text, ...this.#kills].slice(0, MAX_KILLS);
      this.#killIndex = 0;
    }
    this.deleteTo(index);
  }

  yank() {
    this.#type(this.#kills[this.#killIndex] ?? '');
  }

  yankOlder() {
    if (!['ctrl+y', 'meta+y'].includes(this.#previousChord) || this.#kills.length < 2) return;
    const { cursor } = this.#rl;
    const yanked = this.#kills[this.#killIndex];
    if (!this.#rl.line.endsWith(yanked, cursor)) return;
    this.#killIndex = (this.#killIndex + 1) % this.#kills.length;
    this.#replace(cursor - yanked.length, cursor, this.#kills[this.#killIndex]);
  }

  /** @type {(from: Snapshot[], to: Snapshot[]) => void} */
  restore(from, to) {
    if (from.length === 0) return;
    to.push({ line: this.#rl.line, cursor: this.#rl.cursor });
    Object.assign(this.#rl, from.pop())._refreshLine();
  }

  /** @type {(start: number, end: number, text: string) => void} */
  #replace(start, end, text) {
    const rl = this.#rl;
    this.#remember();
    rl.line = rl.line.slice(0, start) + text + rl.line.slice(end);
    rl.cursor = start + text.length;
    rl._refreshLine();
  }

  #remember() {
    this.undos.push({ line: this.#rl.line, cursor: this.#rl.cursor });
    if (this.undos.length > MAX_UNDOS) this.undos.shift();
  }
}

/**
 * The name of a key and its modifiers, such as `ctrl+a`.
 * @type {(key: Partial<import('internal/readline/keys').Key>) => string}
 */
function chordOf({ sequence, name = '', ctrl, meta, shift }) {
  if (sequence === '\x1f' || sequence === '\x1e') return sequence === '\x1f' ? 'undo' : 'redo';
  if (ctrl) return `ctrl+${shift ? 'shift+' : ''}${name}`;
  return meta ? `meta+${name}` : name;
}

/**
 * Stops the process, as Ctrl+Z does. The terminal leaves raw mode for as long as the process is stopped.
 * @param {any} rl
 */
function suspend(rl) {
  process.once('SIGCONT', () => {
    if (rl.closed) return;
    // As in Node, the Interface is left paused, and the program must resume it.
    rl.pause();
    rl.emit('SIGCONT');
    rl._setRawMode(true);
    rl._refreshLine();
  });
  rl._setRawMode(false);
  process.kill(process.pid, 'SIGTSTP');
}

module.exports = { Editor };
