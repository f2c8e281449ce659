// `process.emitWarning`: prints a warning, and emits it as the `warning` event of `process`.

const { invalidArgType } = require('internal/errors/codes');
const { nextTick } = require('internal/loop/ticks');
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

/** @param {Error & { code?: string, detail?: unknown }} warning */
function deliver(warning) {
  if (warning.name === 'DeprecationWarning' && process.throwDeprecation) throw warning;
  if (process.env.NODE_NO_WARNINGS !== '1') {
    const code = warning.code ? `[${warning.code}] ` : '';
    const detail = typeof warning.detail === 'string' ? `\n${warning.detail}` : '';
    require('internal/process/stdio').write(2, `(isoproc:${process.pid}) ${code}${warning}${detail}\n`);
  }
  process.emit('warning', warning);
}

module.exports = { emitWarning };
