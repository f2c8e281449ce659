// What is known of a ReadableStream's bytes before they are read. A derived stream does not inherit these facts.

/**
 * @typedef {object} StreamFacts
 * @property {number} [length] The number of bytes.
 * @property {boolean} [isDecoded] `fetch` has undone a content coding that the response's headers still name.
 */

/** @type {WeakMap<object, StreamFacts>} */
const streamFacts = new WeakMap();

module.exports = { streamFacts };
