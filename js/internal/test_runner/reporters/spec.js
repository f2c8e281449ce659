// The default reporter: an indented line for each test, and the errors at the end.

const { describeFailure, outcomeLine, painter } = require('internal/test_runner/reporters/outcome');

/** @type {(colors: boolean) => TestFormatter} */
function createFormatter(colors) {
  const paint = painter(colors);
  const cwd = process.cwd();
  /** @type {{ name: string, nesting: number }[]} Tests that have started, and whose names have not been shown. */
  const started = [];
  /** @type {TestEvent[]} */
  const failures = [];

  /** @param {TestLocation} location */
  const place = ({ file, line, column }) => `${require('node/path').relative(cwd, file)}:${line}:${column}`;
  /** @type {(data: { nesting: number }, text: string) => string} */
  const indented = ({ nesting }, text) => `${'  '.repeat(nesting)}${text}\n`;

  function listFailures() {
    if (failures.length === 0) return '';
    const entries = failures
      .splice(0)
      .map((event) => `${event.data.file ? `test at ${place(event.data)}\n` : ''}${describeFailure(event, colors)}`);
    return `\n${paint('red', '\u2716 failing tests:')}\n\n${entries.join('\n')}`;
  }

  /** @param {TestEvent} event */
  function format(event) {
    const { type, data } = event;
    switch (type) {
      case 'test:start':
        started.push(data);
        return '';
      case 'test:pass':
      case 'test:fail': {
        if (type === 'test:fail' && data.details?.error?.failureType !== 'subtestsFailed') failures.push(event);
        const parents = started.splice(0).filter(({ nesting }) => nesting < data.nesting);
        const headings = parents.map((parent) => indented(parent, `\u25b6 ${parent.name}`));
        return headings.join('') + indented(data, outcomeLine(event, paint));
      }
      case 'test:stdout':
      case 'test:stderr':
        return data.message;
      case 'test:diagnostic':
      case 'test:log':
        return indented(data, paint('blue', `\u2139 ${String(data.message)}`));
      case 'test:summary':
        return data.file === undefined ? listFailures() : '';
      case 'test:watch:restarted':
        return `\nRestarted at ${new Date().toLocaleString()}\n`;
      case 'test:interrupted': {
        /** @param {any} test */
        const line = (test) =>
          indented(test, `\u26a0 ${test.name}${test.file ? paint('gray', ` (${place(test)})`) : ''}`);
        return `\n${paint('yellow', 'Interrupted while running:')}\n\n${data.tests.map(line).join('')}`;
      }
      default:
        return '';
    }
  }

  return { format, footer: listFailures };
}

module.exports = { createFormatter };
