// The read-eval-print loop.

const { inspect } = require('internal/inspect/index');
const { exposeBuiltins, exposeCommonJS } = require('internal/modules/eval');
const { complete } = require('internal/repl/complete');
const { evaluate, isUnfinished } = require('internal/repl/evaluate');
const { loadHistory, saveHistory, HISTORY_SIZE } = require('internal/repl/history');
const { hasColors, write } = require('internal/process/stdio');
const { createInterface } = require('node/readline');

const HELP = `.break   Abandon the unfinished input
.exit    Leave, as Ctrl+D does
.help    Show this
_ is the last value, and _error the last error. await and import work at the top level.
`;

class Repl {
  #terminal = Boolean(process.stdin.isTTY && process.stdout.isTTY);
  /** @type {any} */
  #lines = createInterface({
    input: process.stdin,
    output: process.stdout,
    terminal: this.#terminal,
    completer: complete,
    history: this.#terminal ? loadHistory() : [],
    historySize: HISTORY_SIZE,
  });
  /** The lines of an input that is not finished yet. */
  #unfinished = '';
  /** @type {(() => void) | undefined} Gives up on the `await` in progress. */
  #stopWaiting;
  #interrupted = false;
  #closed = false;

  async run() {
    this.#lines
      .on('history', saveHistory)
      .on('SIGINT', () => this.#interrupt())
      .on('close', () => {
        this.#closed = true;
      });
    this.#lines.on('SIGCONT', () => this.#lines.prompt(true));
    process.on('uncaughtException', (/** @type {unknown} */ error) => {
      this.#showError(error);
      this.#prompt();
    });
    write(1, `isoproc ${process.versions.isoproc}. Type .help for help.\n`);
    this.#prompt();
    for await (const line of this.#lines) {
      this.#interrupted = false;
      if (line.trim() === '.exit') break;
      await this.#take(line);
      this.#prompt();
    }
    if (this.#unfinished) await this.#show(this.#unfinished);
    // At a terminal the user has asked to leave, so exit at once. Timers that a piped script started may finish.
    if (this.#terminal) process.exit();
    process.stdin.destroy();
  }

  /** @param {string} line */
  async #take(line) {
    const command = /^\s*\.([a-z]+)\s*$/.exec(line)?.[1];
    const input = `${this.#unfinished}${line}\n`;
    const isChained = this.#unfinished !== '' && command !== 'break' && command !== 'help';
    this.#unfinished = '';
    if (command === undefined || isChained) {
      if (isUnfinished(input)) this.#unfinished = input;
      else if (input.trim() !== '') await this.#show(input);
    } else if (command !== 'break') {
      write(1, command === 'help' ? HELP : `Unknown command .${command}. Type .help for a list.\n`);
    }
  }

  /** @param {string} input */
  async #show(input) {
    try {
      const { promise, resolve, reject } = Promise.withResolvers();
      this.#stopWaiting = () => reject(new Error('Interrupted by Ctrl+C'));
      this.#withCookedTerminal(() => evaluate(input)).then(resolve, reject);
      const { value } = await promise;
      remember('_', value);
      write(1, `${inspect(value, { colors: hasColors(1) })}\n`);
    } catch (error) {
      this.#showError(error);
    } finally {
      this.#stopWaiting = undefined;
    }
  }

  /**
   * Runs `body` with the terminal out of raw mode, in which Ctrl+C is an ordinary key and cannot end an endless loop.
   * @template T
   * @param {() => T} body
   */
  #withCookedTerminal(body) {
    const { stdin } = process;
    const wasRaw = stdin.isRaw;
    if (wasRaw) stdin.setRawMode(false);
    try {
      return body();
    } finally {
      if (wasRaw) stdin.setRawMode(true);
    }
  }

  /** @param {unknown} error */
  #showError(error) {
    remember('_error', error);
    const shown = inspect(error, { colors: hasColors(1) });
    // The frames of the REPL itself say nothing about the input.
    write(1, `Uncaught ${shown.replace(/\n\S* {4}at .*?node:.*?( \{)?$/gm, '$1')}\n`);
  }

  #interrupt() {
    if (this.#stopWaiting) return this.#stopWaiting();
    const wasEmpty = this.#lines.line === '' && this.#unfinished === '';
    if (wasEmpty && this.#interrupted) return this.#lines.close();
    this.#interrupted = wasEmpty;
    this.#unfinished = '';
    write(1, wasEmpty ? '\n(To leave, press Ctrl+C again or Ctrl+D, or type .exit)\n' : '\n');
    Object.assign(this.#lines, { line: '', cursor: 0 });
    this.#prompt();
  }

  #prompt() {
    const prompt = this.#unfinished ? '| ' : '> ';
    // Lines that came together from a pipe are still being evaluated after the Interface has closed.
    if (this.#closed) return write(1, prompt);
    this.#lines.setPrompt(prompt);
    this.#lines.prompt();
  }
}

/** @type {Map<string, unknown>} */
const remembered = new Map();

/**
 * Sets a global, unless the user has put something of their own there.
 * @type {(name: string, value: unknown) => void}
 */
function remember(name, value) {
  if (!Object.is(Reflect.get(globalThis, name), remembered.get(name))) return;
  remembered.set(name, value);
  Reflect.set(globalThis, name, value);
}

function start() {
  exposeBuiltins();
  exposeCommonJS('[repl]');
  new Repl().run();
}

module.exports = { start };
