// `reportError`. The global object is no EventTarget, so the error goes where any uncaught one does.

const { reportUncaught } = require('internal/errors/uncaught');
const { missingArguments } = require('internal/webidl/common');

/** @param {unknown} error */
function reportError(error) {
  if (arguments.length === 0) throw missingArguments('error');
  reportUncaught(error);
}

module.exports = { reportError };
