// The line for one test's outcome, and its error, as the spec and dot reporters show them.

const { causeOf, show } = require('internal/test_runner/failure');

const COLOR_CODES = { red: 31, green: 32, yellow: 33, blue: 34, gray: 90 };

/** @typedef {(color: keyof typeof COLOR_CODES, text: string) => string} Paint */

/** @type {(colors: boolean) => Paint} */
function painter(colors) {
  return (color, text) => (colors ? `\x1b[${COLOR_CODES[color]}m${text}\x1b[39m` : text);
}

/** @type {(event: TestEvent, paint: Paint) => string} */
function outcomeLine({ type, data }, paint) {
  const { name, skip, todo, expectFailure, details } = data;
  const time = details?.duration_ms ? ` ${paint('gray', `(${details.duration_ms}ms)`)}` : '';
  /** @type {(reason: unknown, otherwise: string) => string} */
  const note = (reason, otherwise) => ` # ${(typeof reason === 'string' && reason) || otherwise}`;
  if (skip !== undefined) return paint('gray', `\ufe63 ${name}`) + time + paint('gray', note(skip, 'SKIP'));
  let ending = expectFailure === undefined ? '' : ' # EXPECTED FAILURE';
  if (todo !== undefined) ending = note(todo, 'TODO');
  if (type === 'test:pass') return paint('green', `\u2714 ${name}`) + time + ending;
  return (todo === undefined ? paint('red', `\u2716 ${name}`) : paint('yellow', `\u26a0 ${name}`)) + time + ending;
}

/** @type {(event: TestEvent, colors: boolean) => string} */
function describeFailure(event, colors) {
  const { error } = event.data.details ?? {};
  const shown = error ? `\n  ${show(causeOf(error), { colors, breakLength: Infinity }).replace(/\r?\n/g, '\n  ')}` : '';
  return `${outcomeLine(event, painter(colors))}${shown}\n`;
}

module.exports = { describeFailure, outcomeLine, painter };
