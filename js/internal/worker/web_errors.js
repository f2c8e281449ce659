// The `error` events of the web's `Worker`, and of its global object.

const { ErrorEvent } = require('web/event');

/** Matches the file, line and column of a stack's first frame that is not a builtin's. */
const FIRST_FRAME = /^ +at (?:async )?(?:.*? \()?((?:file:|data:|\/|\[).*):(\d+):(\d+)\)?$/m;

/** @param {any} error */
function errorEventFor(error) {
  const [, filename, lineno, colno] = (typeof error?.stack === 'string' && FIRST_FRAME.exec(error.stack)) || [];
  let message = typeof error === 'string' ? error : error?.message;
  if (typeof message !== 'string') message = require('internal/inspect/index').inspect(error);
  return new ErrorEvent('error', { error, message, filename, lineno, colno, cancelable: true });
}

module.exports = { errorEventFor };
