// Checks the options of `createInterface`.

const { invalidArgValue } = require('internal/errors/codes');
const { DEFAULT_ESCAPE_TIMEOUT } = require('internal/readline/keys');
const { validateAbortSignal, validateArray, validateInteger, validateNumber } = require('internal/errors/validators');

const MIN_CRLF_DELAY = 100;

/**
 * Reads the arguments of `createInterface`: an object, or `(input, output, completer, terminal)`.
 * @type {(args: any[]) => Record<string, any>}
 */
function readOptions(args) {
  const options = args[0]?.input ? args[0] : { input: args[0], output: args[1], completer: args[2], terminal: args[3] };
  const { input, output, completer, terminal = output?.isTTY, signal, prompt = '> ', tabSize = 8 } = options;
  const { history = [], historySize = 30, escapeCodeTimeout = DEFAULT_ESCAPE_TIMEOUT } = options;
  if (completer !== undefined && typeof completer !== 'function') throw invalidArgValue('completer', completer);
  if (!Number.isFinite(escapeCodeTimeout)) throw invalidArgValue('input.escapeCodeTimeout', escapeCodeTimeout);
  validateInteger(tabSize, 'tabSize', 1, 2 ** 32 - 1);
  validateArray(history, 'history');
  validateNumber(historySize, 'historySize', 0);
  validateAbortSignal(signal, 'options.signal');
  return {
    input,
    output,
    completer,
    terminal: Boolean(terminal),
    signal,
    _prompt: prompt,
    tabSize,
    history,
    historySize,
    removeHistoryDuplicates: Boolean(options.removeHistoryDuplicates),
    escapeCodeTimeout,
    crlfDelay: Math.max(options.crlfDelay || 0, MIN_CRLF_DELAY),
  };
}

module.exports = { readOptions };
