// What the Interfaces of node:readline and node:readline/promises share.
//
// `InterfaceBase` is a plain function, because packages inherit with `Interface.call(this)`. Packages also read and
// replace the members whose names start with an underscore.

const { coded } = require('internal/errors/codes');
const { AbortError, abortError, addAbortListener } = require('internal/events/abort');
const { emitKeypressEvents } = require('internal/readline/keys');
const { LineSplitter } = require('internal/readline/lines');
const { readOptions } = require('internal/readline/options');
const { insert, moveTo, positionAfter, redraw } = require('internal/readline/screen');
const { nextTick } = require('internal/loop/ticks');
const { validateString } = require('internal/errors/validators');
const EventEmitter = /** @type {any} */ (require('node/events'));

const kState = Symbol('state');

/** The input is paused while this many lines wait for a `for await` loop. */
const MAX_UNREAD_LINES = 1024;

/**
 * Calls the completer.
 * @typedef {(rl: any, text: string, done: (error: unknown, answer?: any) => void) => void} Complete
 */
/** @typedef {{ answer(line: string): void, fail(error: Error): void, signal?: any }} Question */

/** @type {(this: any, args: unknown[], complete: Complete) => void} */
function InterfaceBase(args, complete) {
  const { signal, ...options } = readOptions(args);
  EventEmitter.call(this);
  Object.assign(this, options, { line: '', cursor: 0, prevRows: 0, historyIndex: -1, isCompletionEnabled: true });
  this[kState] = { complete, splitter: new LineSplitter(), editor: undefined, question: undefined, lines: undefined };

  const { input, output } = this;
  const listeners = [
    [input, 'error', (/** @type {Error} */ error) => this.emit('error', error)],
    [input, 'end', () => onEnd(this)],
  ];
  if (this.terminal) {
    emitKeypressEvents(input, this);
    listeners.push([
      input,
      'keypress',
      (/** @type {string} */ text, /** @type {object} */ key) => this._ttyWrite(text, key),
    ]);
    if (output) listeners.push([output, 'resize', () => this._refreshLine()]);
    this._setRawMode(true);
  } else {
    listeners.push([input, 'data', (/** @type {string} */ chunk) => this._normalWrite(chunk)]);
  }
  for (const [source, type, listener] of listeners) source.on(type, listener);
  const aborting = signal && !signal.aborted && addAbortListener(signal, () => this.close());
  this.once('close', () => {
    for (const [source, type, listener] of listeners) source.removeListener(type, listener);
    if (aborting) aborting[Symbol.dispose]();
  });
  if (signal?.aborted) nextTick(() => this.close());
  input.resume();
}

/** @type {ThisType<any> & Record<PropertyKey, any>} */
const members = {
  get columns() {
    return this.output?.columns || Infinity;
  },

  /** @param {string} prompt */
  setPrompt(prompt) {
    this._prompt = prompt;
  },

  getPrompt() {
    return this._prompt;
  },

  /** @param {boolean} [preserveCursor] */
  prompt(preserveCursor) {
    if (this.paused) this.resume();
    if (!this.terminal || process.env.TERM === 'dumb') return this._writeToOutput(this._prompt);
    if (!preserveCursor) this.cursor = 0;
    return this._refreshLine();
  },

  pause() {
    return setPaused(this, true);
  },

  resume() {
    return setPaused(this, false);
  },

  close() {
    if (this.closed) return;
    this.pause();
    if (this.terminal) this._setRawMode(false);
    this.closed = true;
    this.emit('close');
  },

  [Symbol.dispose]() {
    this.close();
  },

  /** @type {(data: unknown, key?: object) => void} Handles `data` or `key` as if it had been typed. */
  write(data, key) {
    checkOpen(this);
    if (this.paused) this.resume();
    if (this.terminal) this._ttyWrite(data, key);
    else this._normalWrite(data);
  },

  /** Leaves the line on the screen, and starts an empty one below it. */
  clearLine() {
    moveTo(this, Infinity);
    this._writeToOutput('\r\n');
    Object.assign(this, { line: '', cursor: 0, prevRows: 0 });
  },

  getCursorPos() {
    return this._getDisplayPos(this._prompt + this.line.slice(0, this.cursor));
  },

  [Symbol.asyncIterator]() {
    this[kState].lines ??= iterateLines(this);
    return this[kState].lines;
  },

  /** @param {string} text */
  _writeToOutput(text) {
    validateString(text, 'stringToWrite');
    this.output?.write(text);
  },

  /** @param {string | Uint8Array | undefined} chunk */
  _normalWrite(chunk) {
    if (chunk !== undefined) for (const line of this[kState].splitter.split(chunk, this.crlfDelay)) this._onLine(line);
  },

  /** @type {(text: unknown, key?: object) => void} */
  _ttyWrite(text, key) {
    this[kState].editor ??= createEditor(this);
    this[kState].editor.press(text, key ?? {});
  },

  /** @param {string} line */
  _onLine(line) {
    const question = takeQuestion(this);
    if (question) question.answer(line);
    else this.emit('line', line);
  },

  /** @param {boolean} isRaw */
  _setRawMode(isRaw) {
    const wasRaw = this.input.isRaw;
    this.input.setRawMode?.(isRaw);
    return wasRaw;
  },

  /** @param {string} text */
  _getDisplayPos(text) {
    return positionAfter(text, this.columns, this.tabSize);
  },

  _getCursorPos() {
    return this.getCursorPos();
  },

  _refreshLine() {
    redraw(this);
  },

  /** @param {string} text */
  _insertString(text) {
    insert(this, text);
  },

  /** @param {number} distance */
  _moveCursor(distance) {
    moveTo(this, this.cursor + distance);
  },
};
Object.setPrototypeOf(InterfaceBase, EventEmitter);
Object.setPrototypeOf(InterfaceBase.prototype, EventEmitter.prototype);
Object.defineProperties(InterfaceBase.prototype, Object.getOwnPropertyDescriptors(members));

/**
 * Asks a question. While a question is unanswered, another call only repeats its prompt.
 * @type {(rl: any, query: string, question: Question) => void}
 */
function ask(rl, query, question) {
  const { signal } = question;
  if (signal?.aborted) return question.fail(abortError(signal));
  checkOpen(rl);
  if (!rl[kState].question) {
    const aborting =
      signal &&
      addAbortListener(signal, () => {
        takeQuestion(rl)?.fail(abortError(signal));
        if (!rl.closed) rl.clearLine();
      });
    rl[kState].question = { ...question, aborting, usualPrompt: rl._prompt };
    rl.setPrompt(query);
  }
  return rl.prompt();
}

/** @type {(rl: any, query: string, options?: { signal?: unknown }) => Promise<string>} */
function askForPromise(rl, query, options) {
  return new Promise((answer, fail) => ask(rl, query, { answer, fail, signal: options?.signal }));
}

/** @type {(rl: any) => Question | undefined} */
function takeQuestion(rl) {
  const { question } = rl[kState];
  if (!question) return undefined;
  rl[kState].question = undefined;
  question.aborting?.[Symbol.dispose]();
  rl.setPrompt(question.usualPrompt);
  return question;
}

/** @param {any} rl */
function createEditor(rl) {
  return new (require('internal/readline/editor').Editor)(rl, {
    submit: (/** @type {string} */ line) => rl._onLine(line),
    quit(/** @type {string} */ key) {
      rl.close();
      takeQuestion(rl)?.fail(new AbortError(`Aborted with ${key}`));
    },
    complete(/** @type {boolean} */ isRepeated) {
      rl.pause();
      rl[kState].complete(
        rl,
        rl.line.slice(0, rl.cursor),
        (/** @type {unknown} */ error, /** @type {any} */ answer) => {
          if (rl.closed) return;
          rl.resume();
          require('internal/readline/completion').applyCompletion(rl, isRepeated, error, answer);
        },
      );
    },
  });
}

/** @param {any} rl */
function onEnd(rl) {
  const line = rl.terminal ? rl.line : rl[kState].splitter.unfinished;
  if (line) rl.emit('line', line);
  rl.close();
}

/** @type {(rl: any, paused: boolean) => unknown} */
function setPaused(rl, paused) {
  checkOpen(rl);
  if (Boolean(rl.paused) === paused) return rl;
  const action = paused ? 'pause' : 'resume';
  rl.input[action]();
  rl.paused = paused;
  rl.emit(action);
  return rl;
}

/** @param {any} rl */
function checkOpen(rl) {
  if (rl.closed) throw coded(Error, 'ERR_USE_AFTER_CLOSE', 'readline was closed');
}

/** @param {any} rl */
function iterateLines(rl) {
  // Lines may still be waiting when the Interface closes, and a closed Interface throws if paused or resumed.
  const source = {
    on: rl.on.bind(rl),
    removeListener: rl.removeListener.bind(rl),
    pause: () => rl.closed || rl.pause(),
    resume: () => rl.closed || rl.resume(),
  };
  const events = EventEmitter.on(source, 'line', { close: ['close'], highWaterMark: MAX_UNREAD_LINES });
  if (rl.closed) events.return();
  const { next } = events;
  /** @type {(result: IteratorResult<string[]>) => IteratorResult<string>} */
  const unwrap = (result) => (result.done ? result : { value: result.value[0], done: false });
  return Object.assign(events, { next: () => next.call(events).then(unwrap) });
}

module.exports = { InterfaceBase, ask, askForPromise };
