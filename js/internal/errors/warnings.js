// `process.emitWarning`: prints a warning, and emits it as the `warning` event of `process`.

const { invalidArgType } = require('internal/errors/codes');
const { nextTick } = require('internal/loop/ticks');
const { hasOption, optionValue, optionValues } = require('internal/process/options');
const { validateString } = require('internal/errors/validators');

/**
 * @param {any} warning A string or an error.
 * @param {any} [type] A name, or `{ type, code, detail, ctor }`.
 * @param {any} [code]
 * @param {Function} [ctor] This function's frame and the frames above it are left out of the stack.
 */
function emitWarning(warning, type, code, ctor) {
  let detail;
  if (typeof type === 'object' && type !== null && !Array.isArray(type)) {
    ({ type, code, detail, ctor } = type);
  } else if (typeof type === 'function') {
    ctor = type;
    type = undefined;
    code = undefined;
  }
  if (typeof code === 'function') {
    ctor = code;
    code = undefined;
  }
  if (type !== undefined) validateString(type, 'type');
  if (code !== undefined) validateString(code, 'code');

  if (typeof warning === 'string') {
    warning = Object.assign(
      new Error(warning),
      { name: type || 'Warning' },
      code && { code },
      typeof detail === 'string' && { detail },
    );
    Error.captureStackTrace(warning, ctor ?? emitWarning);
  } else if (!(warning instanceof Error)) {
    throw invalidArgType('warning', 'of type string or an instance of Error', warning);
  }
  if (warning.name === 'DeprecationWarning' && process.noDeprecation) return;
  nextTick(deliver, warning);
}

/** @typedef {Error & { code?: string, detail?: unknown }} Warning */

/** @param {Warning} warning */
function deliver(warning) {
  if (warning.name === 'DeprecationWarning' && process.throwDeprecation) throw warning;
  if (isPrinted(warning)) print(warning);
  process.emit('warning', warning);
}

/** @param {Warning} warning */
function isPrinted({ name, code }) {
  if (process.env.NODE_NO_WARNINGS === '1' || hasOption('--no-warnings')) return false;
  return !optionValues('--disable-warning').some((disabled) => disabled === name || disabled === code);
}

/** @param {Warning} warning */
function print(warning) {
  const isTraced = process.traceProcessWarnings || (warning.name === 'DeprecationWarning' && process.traceDeprecation);
  const code = warning.code ? `[${warning.code}] ` : '';
  const summary = typeof warning.toString === 'function' ? warning : Error.prototype.toString.call(warning);
  const detail = typeof warning.detail === 'string' ? `\n${warning.detail}` : '';
  // Tools that filter a child's standard error know a warning by this prefix.
  const text = `(node:${process.pid}) ${code}${(isTraced && warning.stack) || summary}${detail}\n`;
  const file = optionValue('--redirect-warnings') ?? process.env.NODE_REDIRECT_WARNINGS;
  try {
    if (file) return require('node/fs').appendFileSync(file, text);
  } catch {
    // The warning goes to standard error after all.
  }
  require('internal/process/stdio').write(2, text);
}

module.exports = { emitWarning };
