// Connects the reporters that the command line names to their destinations. The builtin ones write synchronously,
// which needs no streams and loses nothing if the program exits early.

const { invalidArgValue, unsupported } = require('internal/errors/codes');
const { optionValues } = require('internal/process/options');
const { hasColors, writeDirectly } = require('internal/process/stdio');

const BUILTIN = ['dot', 'junit', 'spec', 'tap'];

/** @type {Map<string, 1 | 2>} */
const DESCRIPTORS = new Map([
  ['stdout', 1],
  ['stderr', 2],
]);

/** @type {(name: string, colors: boolean) => TestFormatter} */
function createFormatter(name, colors) {
  return require(`internal/test_runner/reporters/${name}`).createFormatter(colors);
}

/**
 * `ready` resolves when custom reporters have been loaded, and `isColored` says whether any destination shows colours.
 * @returns {{ sink: TestSink, ready: Promise<unknown> | undefined, isColored: boolean }}
 */
function attachReporters() {
  let names = optionValues('--test-reporter');
  let destinations = optionValues('--test-reporter-destination');
  if (names.length + destinations.length === 0) names = ['spec'];
  if (names.length === 1 && destinations.length === 0) destinations = ['stdout'];
  if (names.length !== destinations.length) {
    throw invalidArgValue('--test-reporter', names, "must match the number of specified '--test-reporter-destination'");
  }
  if (names.includes('lcov')) throw unsupported('Code coverage');
  /** @type {Promise<unknown>[]} */
  const loading = [];
  const outputs = destinations.map(openOutput);
  const sinks = names.map((name, index) => {
    if (BUILTIN.includes(name)) return attachBuiltin(name, outputs[index]);
    const { sink, ready } = require('internal/test_runner/reporters/custom').attachCustom(name, outputs[index].write);
    loading.push(ready);
    return sink;
  });
  return {
    sink: {
      emit: (type, data) => sinks.forEach((sink) => sink.emit(type, data)),
      end: () => Promise.all(sinks.map((sink) => sink.end())),
    },
    ready: loading.length > 0 ? Promise.all(loading) : undefined,
    isColored: outputs.some((output) => output.isColored),
  };
}

/** @typedef {{ write(chunk: string | Uint8Array): void, isColored: boolean }} Output */

/** @type {(destination: string) => Output} */
function openOutput(destination) {
  const standard = DESCRIPTORS.get(destination);
  if (standard) return { write: (chunk) => writeDirectly(standard, chunk), isColored: hasColors(standard) };
  const fs = require('node/fs');
  const fd = fs.openSync(destination, 'w');
  return { write: (chunk) => fs.writeFileSync(fd, chunk), isColored: false };
}

/** @type {(name: string, output: Output) => TestSink} */
function attachBuiltin(name, output) {
  const formatter = createFormatter(name, output.isColored);
  /** @param {string | undefined} text */
  const write = (text) => void (text && output.write(text));
  write(formatter.header);
  return { emit: (type, data) => write(formatter.format({ type, data })), end: () => write(formatter.footer?.()) };
}

module.exports = { attachReporters, createFormatter };
