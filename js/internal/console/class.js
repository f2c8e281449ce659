// `console.Console`: a console that writes to streams of the user's choosing.

const { wantsColor } = require('internal/process/color_depth');
const { console: globalConsole } = require('internal/console/global');
const { Printer, STDERR, STDOUT, createMethods } = require('internal/console/printer');
const { coded, incompatibleOptions, invalidArgValue } = require('internal/errors/codes');
const { validateInteger, validateObject } = require('internal/errors/validators');

const PRINTER = Symbol('printer');
const MAX_GROUP_INDENTATION = 1000;

/**
 * A plain function, because Node's can be called without `new`.
 * @this {any}
 * @param {any} first The options, or the stream for standard output.
 * @param {unknown[]} rest
 * @returns {any}
 */
function Console(first, ...rest) {
  if (new.target === undefined) return Reflect.construct(Console, [first, ...rest]);
  const options = !first || isWritable(first) ? { stdout: first, stderr: rest[0], ignoreErrors: rest[1] } : first;
  const {
    stdout,
    stderr = stdout,
    ignoreErrors = true,
    colorMode = 'auto',
    groupIndentation,
    inspectOptions,
  } = options;

  for (const [name, stream] of Object.entries({ stdout, stderr })) {
    if (isWritable(stream)) continue;
    throw coded(TypeError, 'ERR_CONSOLE_WRITABLE_STREAM', `Console expects a writable stream instance for ${name}`);
  }
  if (colorMode !== 'auto' && typeof colorMode !== 'boolean') {
    throw invalidArgValue('colorMode', colorMode, "must be one of: 'auto', true, false");
  }
  if (groupIndentation !== undefined) validateInteger(groupIndentation, 'groupIndentation', 0, MAX_GROUP_INDENTATION);

  /** @param {number} fd */
  const streamOf = (fd) => (fd === STDOUT ? this._stdout : this._stderr);
  /** @param {number} fd */
  const optionsOf = (fd) => (inspectOptions instanceof Map ? inspectOptions.get(streamOf(fd)) : inspectOptions);
  const output = {
    /** @type {(fd: number, text: string) => void} */
    write: (fd, text) => (ignoreErrors ? writeQuietly(streamOf(fd), text) : streamOf(fd).write(text)),
    /** @param {number} fd */
    hasColors: (fd) => (colorMode === 'auto' ? wantsColor(streamOf(fd)) : colorMode),
  };
  const printer = new Printer(this, output, groupIndentation, inspectOptions && optionsOf);
  for (const [key, value] of [
    ['_stdout', stdout],
    ['_stderr', stderr],
    [PRINTER, printer],
  ]) {
    Object.defineProperty(this, key, { value, writable: true, configurable: true });
  }

  if (inspectOptions !== undefined) {
    validateObject(inspectOptions, 'options.inspectOptions');
    if (options.colorMode !== undefined && [STDOUT, STDERR].some((fd) => optionsOf(fd)?.colors !== undefined)) {
      throw incompatibleOptions('options.inspectOptions.color', 'colorMode');
    }
  }
  // Bind the methods that `this` inherits, not those of `Console.prototype`, so that a subclass's overrides stay in
  // force.
  for (const name of Object.keys(Console.prototype)) {
    this[name] = Object.defineProperty(this[name].bind(this), 'name', { value: name });
  }
}

Object.assign(
  Console.prototype,
  createMethods((receiver) => receiver[PRINTER]),
);
Object.defineProperty(Console, Symbol.hasInstance, {
  /** @param {unknown} value */
  value(value) {
    return (this === Console && value === globalConsole) || Function.prototype[Symbol.hasInstance].call(this, value);
  },
});

/** @param {any} stream */
function isWritable(stream) {
  return typeof stream?.write === 'function';
}

/**
 * Writes to a stream and ignores failure. A stream can fail in three ways: by throwing, by an 'error' event during the
 * write, or by an 'error' event after the callback.
 * @type {(stream: any, text: string) => void}
 */
function writeQuietly(stream, text) {
  stream.once?.('error', ignore);
  try {
    stream.write(text, (/** @type {unknown} */ error) => {
      if (error && stream.listenerCount?.('error') === 0) stream.once('error', ignore);
    });
  } catch (error) {
    // A stack overflow is the caller's failure, not the stream's.
    if (error instanceof RangeError && error.message.includes('call stack')) throw error;
  } finally {
    stream.removeListener?.('error', ignore);
  }
}

function ignore() {}

module.exports = { Console };
