// The dot reporter: a character for each test, and the errors at the end.

const { describeFailure, painter } = require('internal/test_runner/reporters/outcome');

const LEAST_WIDTH = 20;

/** @type {(colors: boolean) => TestFormatter} */
function createFormatter(colors) {
  const paint = painter(colors);
  /** @type {TestEvent[]} */
  const failures = [];
  let column = 0;
  return {
    format(event) {
      if (event.type !== 'test:pass' && event.type !== 'test:fail') return '';
      if (event.type === 'test:fail') failures.push(event);
      const mark = event.type === 'test:pass' ? paint('green', '.') : paint('red', 'X');
      if (++column < Math.max(internalBinding('stdio').windowSize(1)?.[0] ?? 0, LEAST_WIDTH)) return mark;
      column = 0;
      return `${mark}\n`;
    },
    footer() {
      if (failures.length === 0) return '\n';
      return `\n\n${paint('red', 'Failed tests:')}\n\n${failures.map((event) => describeFailure(event, colors)).join('')}`;
    },
  };
}

module.exports = { createFormatter };
