// The console's methods beyond plain printing.

const { STDERR, STDOUT } = require('internal/console/printer');
const { validateArray } = require('internal/errors/validators');

/** @typedef {InstanceType<typeof import('internal/console/printer').Printer>} Printer */

/** @type {Record<string, (printer: Printer, values: any[], publicMethod: Function) => void>} */
const methods = {
  assert({ console }, [condition, ...values]) {
    if (condition) return;
    if (typeof values[0] === 'string') console.warn(`Assertion failed: ${values[0]}`, ...values.slice(1));
    else console.warn('Assertion failed', ...values);
  },

  clear({ console, output }) {
    const { isTTY } = console._stdout ?? process.stdout;
    if (isTTY && process.env.TERM !== 'dumb') output.write(STDOUT, '\x1b[1;1H\x1b[0J');
  },

  count(printer, [label = 'default']) {
    printer.counts ??= new Map();
    const { counts } = printer;
    const count = (counts.get(`${label}`) ?? 0) + 1;
    counts.set(`${label}`, count);
    printer.console.log(`${label}: ${count}`);
  },

  countReset({ counts }, [label = 'default']) {
    if (!counts?.delete(`${label}`)) warn(`Count for '${label}' does not exist`);
  },

  dir(printer, [value, options]) {
    const { inspect } = require('internal/inspect/index');
    printer.writeLine(STDOUT, inspect(value, { customInspect: false, ...printer.optionsFor(STDOUT), ...options }));
  },

  group,
  groupCollapsed: group,

  groupEnd(printer) {
    printer.indent = printer.indent.slice(printer.groupIndentation);
  },

  table(printer, [data, columns]) {
    if (columns !== undefined) validateArray(columns, 'properties');
    if (typeof data !== 'object' || data === null) printer.console.log(data);
    else printer.console.log(require('internal/console/table').formatTable(data, columns, printer.optionsFor(STDOUT)));
  },

  time(printer, [label = 'default']) {
    printer.timers ??= new Map();
    const { timers } = printer;
    if (timers.has(`${label}`)) warn(`Label '${label}' already exists for console.time()`);
    else timers.set(`${label}`, process.hrtime.bigint());
  },

  timeLog(printer, [label = 'default', ...values]) {
    logElapsed(printer, `${label}`, 'timeLog', values);
  },

  timeEnd(printer, [label = 'default']) {
    logElapsed(printer, `${label}`, 'timeEnd', []);
    printer.timers?.delete(`${label}`);
  },

  trace(printer, values, publicMethod) {
    const trace = { name: 'Trace', message: printer.format(STDERR, values), stack: '' };
    Error.captureStackTrace(trace, publicMethod);
    printer.console.error(trace.stack);
  },
};

/** @type {(printer: Printer, values: unknown[]) => void} */
function group(printer, values) {
  if (values.length > 0) printer.console.log(...values);
  printer.indent += ' '.repeat(printer.groupIndentation);
}

/** @type {(printer: Printer, label: string, method: string, values: unknown[]) => void} */
function logElapsed({ console, timers }, label, method, values) {
  const start = timers?.get(label);
  if (start === undefined) warn(`No such label '${label}' for console.${method}()`);
  else console.log('%s: %s', label, formatDuration(Number(process.hrtime.bigint() - start) / 1e6), ...values);
}

/** @param {number} milliseconds */
function formatDuration(milliseconds) {
  if (milliseconds < 1000) return `${Number(milliseconds.toFixed(3))}ms`;
  if (milliseconds < 60_000) return `${(milliseconds / 1000).toFixed(3)}s`;
  const hours = Math.floor(milliseconds / 3_600_000);
  const clock = new Date(Math.round(milliseconds)).toISOString().slice(-'mm:ss.mmmZ'.length, -1);
  return hours > 0 ? `${hours}:${clock} (h:mm:ss.mmm)` : `${clock.replace(/^0/, '')} (m:ss.mmm)`;
}

/** @param {string} message */
function warn(message) {
  require('internal/errors/warnings').emitWarning(message);
}

module.exports = { methods };
