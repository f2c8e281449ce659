// What is known of a ReadableStream's bytes before they are read. A derived stream does not inherit these facts.

const { toReadable } = require('internal/webstreams/readable_stream');

/**
 * @typedef {object} StreamFacts
 * @property {number} [length] The number of bytes.
 * @property {boolean} [isDecoded] `fetch` has undone a content coding that the response's headers still name.
 */

/** @type {(stream: unknown, facts: StreamFacts) => void} */
function setFacts(stream, facts) {
  toReadable(stream, 'stream').facts = facts;
}

module.exports = { setFacts };
