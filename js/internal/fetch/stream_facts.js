// What is known of a ReadableStream's bytes before they are read. A stream that is made from another has none of it.

/**
 * @typedef {object} StreamFacts
 * @property {number} [length] How many there are.
 * @property {boolean} [isDecoded] `fetch` has undone a content coding, which the headers that came with them still name.
 */

/** @type {WeakMap<object, StreamFacts>} */
const streamFacts = new WeakMap();

module.exports = { streamFacts };
