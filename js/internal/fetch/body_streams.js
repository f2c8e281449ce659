// Bodies as ReadableStreams, and streams as feeds. A body that needs neither never loads this.

const { structuredClone } = require('internal/messaging/clone');
const { invalidArgType } = require('internal/errors/codes');
const { streamFacts } = require('internal/fetch/stream_facts');
const { viewBytes } = require('internal/webidl/interfaces');
const { isUint8Array } = require('internal/language/types');
const { encodeUtf8 } = require('web/encoding');
const { ReadableStream, TransformStream, isDisturbed, isReadableStream } = require('web/streams');

/** @typedef {import('internal/fetch/body').Feed} Feed */

const ignore = () => {};

/** @param {string | Uint8Array | Feed} source */
function streamOf(source) {
  if (typeof source !== 'string' && !(source instanceof Uint8Array)) return streamOfFeed(source);
  const bytes = typeof source === 'string' ? encodeUtf8(source) : source;
  const stream = new ReadableStream({
    type: 'bytes',
    pull(/** @type {any} */ controller) {
      // A byte stream detaches what it is given.
      if (bytes.length > 0) controller.enqueue(bytes === source ? new Uint8Array(bytes) : bytes);
      close(controller);
    },
  });
  streamFacts.set(stream, { length: bytes.length });
  return stream;
}

/** @param {Feed} feed */
function streamOfFeed(feed) {
  let cancelled = false;
  const stream = new ReadableStream({
    type: 'bytes',
    start(/** @type {any} */ controller) {
      feed.onAbort = (error) => controller.error(error);
    },
    async pull(/** @type {any} */ controller) {
      const chunk = await feed.read();
      if (cancelled) return;
      if (chunk === undefined) close(controller);
      else controller.enqueue(chunk);
    },
    cancel(/** @type {unknown} */ reason) {
      cancelled = true;
      feed.cancel(reason);
    },
  });
  streamFacts.set(stream, { length: feed.length, isDecoded: feed.isDecoded });
  return stream;
}

/** @param {any} controller */
function close(controller) {
  controller.close();
  controller.byobRequest?.respond(0);
}

/** @type {(stream: any) => Feed} Locks the stream for good. Its chunks may still be in the script's hands. */
function feedOf(stream) {
  const reader = stream.getReader();
  return {
    async read() {
      const { done, value } = await reader.read();
      if (!done && !isUint8Array(value)) throw invalidArgType('chunk', 'an instance of Uint8Array', value);
      return done ? undefined : value;
    },
    cancel: (reason) => void reader.cancel(reason).catch(ignore),
    onAbort: undefined,
    ...streamFacts.get(stream),
  };
}

/** @param {object} stream It has not been read. */
function lengthOf(stream) {
  return streamFacts.get(stream)?.length;
}

/** @type {(copy: object, original: object) => object} `copy` gives the same bytes. */
function withFactsOf(copy, original) {
  const facts = streamFacts.get(original);
  if (facts !== undefined) streamFacts.set(copy, facts);
  return copy;
}

/** @param {any} stream Ends up locked and disturbed, as if it had been read. */
function spend(stream) {
  stream.getReader().cancel();
  return stream;
}

/** @param {any} stream */
function proxy(stream) {
  return withFactsOf(stream.pipeThrough(new TransformStream()), stream);
}

/** @type {(stream: any) => [object, object]} The branches share no chunk. */
function tee(stream) {
  const [first, second] = isByteStream(stream) ? stream.tee() : teeWithCopies(stream);
  return [withFactsOf(first, stream), withFactsOf(second, stream)];
}

/** @param {any} stream Each chunk is copied before either branch's reader can change it. */
function teeWithCopies(stream) {
  // The structured clone of a view would copy all of its buffer, or share a shared one.
  const copy = (/** @type {any} */ chunk) => (isUint8Array(chunk) ? new Uint8Array(chunk) : structuredClone(chunk));
  const branches = mapChunks(stream, (chunk) => [chunk, copy(chunk)]).tee();
  return [0, 1].map((side) => mapChunks(branches[side], (pair) => pair[side]));
}

/** @type {(stream: any, convert: (chunk: any) => unknown) => any} Unlike a TransformStream, reads nothing ahead. */
function mapChunks(stream, convert) {
  const reader = stream.getReader();
  const source = {
    start(/** @type {any} */ controller) {
      reader.closed.catch((/** @type {unknown} */ error) => controller.error(error));
    },
    async pull(/** @type {any} */ controller) {
      const { done, value } = await reader.read();
      if (done) controller.close();
      else controller.enqueue(convert(value));
    },
    cancel: (/** @type {unknown} */ reason) => reader.cancel(reason),
  };
  return new ReadableStream(source, { highWaterMark: 0 });
}

/** @param {any} stream */
function isByteStream(stream) {
  try {
    stream.getReader({ mode: 'byob' }).releaseLock();
    return true;
  } catch {
    return false;
  }
}

/** @param {AsyncIterable<unknown>} source As in Node, any async iterable of text or bytes will do. */
function toStream(source) {
  return isReadableStream(source) ? source : ReadableStream.from(bytesFrom(source));
}

/** @param {AsyncIterable<unknown>} source */
async function* bytesFrom(source) {
  for await (const chunk of source) yield typeof chunk === 'string' ? encodeUtf8(chunk) : (viewBytes(chunk) ?? chunk);
}

module.exports = { feedOf, isDisturbed, lengthOf, proxy, spend, streamOf, tee, toStream };
