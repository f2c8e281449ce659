// A reporter from a module, whose default export is a stream, a class of streams or a function of the events.

const { runAs } = require('internal/test_runner/calls');
const { createEventStream } = require('internal/test_runner/event_stream');
const { REPORTER } = require('internal/test_runner/root');
const { invalidArgValue } = require('internal/errors/codes');
const { importDynamically } = require('internal/modules/esm');
const { compose } = require('node/stream');

/**
 * @param {string} specifier
 * @param {(chunk: string | Uint8Array) => void} write
 * @returns {{ sink: TestSink, ready: Promise<unknown> }}
 */
function attachCustom(specifier, write) {
  const { stream, sink } = createEventStream();
  const written = Promise.withResolvers();
  const ready = runAs(REPORTER, async () => {
    const output = compose(stream, await load(specifier));
    output.on('data', write).on('close', written.resolve).on('end', written.resolve);
  });
  const end = () => {
    sink.end();
    return written.promise;
  };
  return { sink: { emit: sink.emit, end }, ready };
}

/** @param {string} specifier */
async function load(specifier) {
  /** @type {any} */
  const { default: reporter } = await importDynamically(specifier).catch((error) => {
    if (error?.code === 'ERR_MODULE_NOT_FOUND') {
      error.message = `Cannot load the reporter ${specifier}: ${error.message}`;
    }
    throw error;
  });
  if (!reporter) throw invalidArgValue('Reporter', specifier, 'is not a valid reporter');
  const isClass = typeof reporter === 'function' && Object.hasOwn(reporter.prototype ?? {}, 'constructor');
  return isClass ? new reporter() : reporter;
}

module.exports = { attachCustom };
