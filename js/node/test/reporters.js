// node:test/reporters: the builtin reporters, in forms that `stream.compose` takes.

const { refuse } = require('internal/errors/unsupported');
const { hasColors } = require('internal/process/stdio');
const { createFormatter } = require('internal/test_runner/reporters/attach');

/** @param {string} name */
function generatorFor(name) {
  /** @param {AsyncIterable<TestEvent>} source */
  async function* report(source) {
    const formatter = createFormatter(name, hasColors(1));
    if (formatter.header) yield formatter.header;
    for await (const event of source) {
      const text = formatter.format(event);
      if (text) yield text;
    }
    const footer = formatter.footer?.();
    if (footer) yield footer;
  }
  return Object.defineProperty(report, 'name', { value: name });
}

/** Returns a stream, with or without `new`. */
function spec() {
  const formatter = createFormatter('spec', hasColors(1));
  return new (require('node/stream').Transform)({
    writableObjectMode: true,
    /** @type {(event: TestEvent, encoding: string, done: Function) => void} */
    transform: (event, _encoding, done) => done(null, formatter.format(event) || undefined),
    /** @param {Function} done */
    flush: (done) => done(null, formatter.footer?.() || undefined),
  });
}

module.exports = refuse(
  { dot: generatorFor('dot'), junit: generatorFor('junit'), spec, tap: generatorFor('tap') },
  'node:test/reporters',
  ['lcov'],
);
