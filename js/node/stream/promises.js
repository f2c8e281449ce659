// node:stream/promises: the promise forms of `pipeline` and `finished`.

require('node/stream');
const { finished } = require('vendor/readable-stream/lib/internal/streams/end-of-stream');
const { isIterable, isNodeStream, isWebStream } = require('vendor/readable-stream/lib/internal/streams/utils');

/** @param {any[]} stages The last may be `{ signal, end }`. */
function pipeline(...stages) {
  const { pipelineImpl } = require('vendor/readable-stream/lib/internal/streams/pipeline');
  return new Promise((resolve, reject) => {
    const last = stages.at(-1);
    const hasOptions =
      typeof last === 'object' && last !== null && ![isNodeStream, isWebStream, isIterable].some((is) => is(last));
    const options = hasOptions ? stages.pop() : undefined;
    pipelineImpl(
      stages,
      (/** @type {unknown} */ error, /** @type {unknown} */ value) => (error ? reject(error) : resolve(value)),
      options,
    );
  });
}

module.exports = { finished, pipeline };
