// `reportError`. The global object is not an EventTarget, so the error is treated like any uncaught exception.

const { reportUncaught } = require('internal/errors/uncaught');
const { missingArguments } = require('internal/webidl/common');

/** @param {unknown} error */
function reportError(error) {
  if (arguments.length === 0) throw missingArguments('error');
  reportUncaught(error);
}

module.exports = { reportError };
