// `atob` and `btoa`. They have their own module so that using these globals does not load Buffer.

const { missingArguments } = require('internal/webidl/common');

const binding = internalBinding('buffer');

/** @param {unknown} input */
function atob(input) {
  if (arguments.length === 0) throw missingArguments('input');
  const text = `${input}`;
  const decoded = binding.atob(text);
  if (decoded !== undefined) return decoded;
  const digits = text.replace(/[\t\n\f\r ]/g, '');
  const isCutShort = digits.length % 4 === 1 && !/[^A-Za-z0-9+/]/.test(digits);
  throw invalidCharacter(isCutShort ? 'The string to be decoded is not correctly encoded.' : 'Invalid character');
}

/** @param {unknown} input */
function btoa(input) {
  if (arguments.length === 0) throw missingArguments('input');
  const encoded = binding.btoa(`${input}`);
  if (encoded === undefined) throw invalidCharacter('Invalid character');
  return encoded;
}

/** @param {string} message */
function invalidCharacter(message) {
  return require('internal/webidl/interfaces').domException(message, 'InvalidCharacterError');
}

module.exports = { atob, btoa };
