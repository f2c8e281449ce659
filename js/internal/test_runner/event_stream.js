// Events as the readable stream that `run` returns and that custom reporters read.

const { Readable } = require('node/stream');

/** @returns {{ stream: any, sink: TestSink }} */
function createEventStream() {
  const stream = new Readable({ objectMode: true, read() {} });
  /** @type {TestSink} */
  const sink = {
    emit(type, data) {
      stream.emit(type, data);
      stream.push({ type, data });
    },
    end: () => void stream.push(null),
  };
  return { stream, sink };
}

module.exports = { createEventStream };
