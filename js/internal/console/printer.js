// What every console shares: its methods, and the formatting and indenting of a line.

const { formatPlain } = require('internal/inspect/plain');

const STDOUT = 1;
const STDERR = 2;

/** @typedef {{ write(fd: number, text: string): void, hasColors(fd: number): boolean }} Output */

/** The state of one console. */
class Printer {
  indent = '';
  /** @type {Map<string, number> | undefined} */
  counts;
  /** @type {Map<string, bigint> | undefined} */
  timers;

  /**
   * @param {Record<string, any>} console As in Node, most methods print through its `log`, which users replace.
   * @param {Output} output
   * @param {number} [groupIndentation]
   * @param {(fd: number) => object | undefined} [inspectOptions]
   */
  constructor(console, output, groupIndentation = 2, inspectOptions = undefined) {
    this.console = console;
    this.output = output;
    this.groupIndentation = groupIndentation;
    this.inspectOptions = inspectOptions;
  }

  /** @type {(fd: number, values: unknown[]) => void} */
  print(fd, values) {
    this.writeLine(fd, this.format(fd, values));
  }

  /** @type {(fd: number, values: unknown[]) => string} */
  format(fd, values) {
    const plain = this.inspectOptions ? undefined : formatPlain(values, this.output.hasColors(fd));
    return plain ?? require('internal/inspect/index').formatWithOptions(this.optionsFor(fd), ...values);
  }

  /** @type {(fd: number) => object} */
  optionsFor(fd) {
    return { ...(this.output.hasColors(fd) && { colors: true }), ...this.inspectOptions?.(fd) };
  }

  /** @type {(fd: number, text: string) => void} */
  writeLine(fd, text) {
    const { indent } = this;
    this.output.write(fd, indent === '' ? `${text}\n` : `${indent}${text.replaceAll('\n', `\n${indent}`)}\n`);
  }
}

/** @type {Record<string, number>} The methods that only print, each with the descriptor that it prints to. */
const PRINT_METHOD_FDS = { log: STDOUT, info: STDOUT, debug: STDOUT, dirxml: STDOUT, warn: STDERR, error: STDERR };
/** The methods that `internal/console/methods` implements. */
const LAZY_METHODS = [
  'assert',
  'clear',
  'count',
  'countReset',
  'dir',
  'group',
  'groupCollapsed',
  'groupEnd',
  'table',
  'time',
  'timeEnd',
  'timeLog',
  'trace',
];

/**
 * @param {(receiver: any) => Printer} printerOf
 * @returns {Record<string, (...values: any[]) => void>}
 */
function createMethods(printerOf) {
  /** @type {Record<string, (...values: any[]) => void>} */
  const methods = {};
  for (const name of [...Object.keys(PRINT_METHOD_FDS), ...LAZY_METHODS]) {
    const fd = PRINT_METHOD_FDS[name];
    const { [name]: method } = {
      /** @param {unknown[]} values */
      [name](...values) {
        if (fd !== undefined) printerOf(this).print(fd, values);
        else require('internal/console/methods').methods[name](printerOf(this), values, method);
      },
    };
    methods[name] = method;
  }
  return methods;
}

module.exports = { Printer, STDERR, STDOUT, createMethods };
