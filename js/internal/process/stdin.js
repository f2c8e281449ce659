// `process.stdin`. In a worker the stream is empty, unless the parent has set the `stdin` option.

const { isTerminal } = require('internal/process/stdio');
const current = require('internal/worker/current');

function create() {
  if (!current.isMainThread) return require('internal/worker/stdio').readFrom(current.stdio?.[0]);
  return isTerminal(0)
    ? new (require('node/tty').ReadStream)(0)
    : new (require('internal/process/input_stream').InputStream)();
}

module.exports = { stdin: create() };
