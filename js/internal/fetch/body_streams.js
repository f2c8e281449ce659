// Converts between bodies, ReadableStreams and feeds. A body that needs no stream never loads this module.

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

/**
 * Reads a stream as a feed, and locks the stream for good. The script may still hold, and change, the chunks.
 * @type {(stream: any) => Feed}
 */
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

/**
 * The length in bytes of a stream that has not been read, if known.
 * @param {object} stream
 */
function lengthOf(stream) {
  return streamFacts.get(stream)?.length;
}

/**
 * Gives `copy` the `streamFacts` of `original`. Both streams must yield the same bytes.
 * @type {(copy: object, original: object) => object}
 */
function withFactsOf(copy, original) {
  const facts = streamFacts.get(original);
  if (facts !== undefined) streamFacts.set(copy, facts);
  return copy;
}

/**
 * Leaves a stream locked and disturbed, as if it had been read.
 * @param {any} stream
 */
function spend(stream) {
  stream.getReader().cancel();
  return stream;
}

/** @param {any} stream */
function proxy(stream) {
  return withFactsOf(stream.pipeThrough(new TransformStream()), stream);
}

/** @type {(stream: any) => [object, object]} Tees a stream into two branches that share no chunk. */
function tee(stream) {
  const [first, second] = isByteStream(stream) ? stream.tee() : teeWithCopies(stream);
  return [withFactsOf(first, stream), withFactsOf(second, stream)];
}

/**
 * Tees a stream, and copies each chunk before either branch's reader can change it.
 * @param {any} stream
 */
function teeWithCopies(stream) {
  // The structured clone of a view would copy all of its buffer, or share a shared one.
  const copy = (/** @type {any} */ chunk) => (isUint8Array(chunk) ? new Uint8Array(chunk) : structuredClone(chunk));
  const branches = mapChunks(stream, (chunk) => [chunk, copy(chunk)]).tee();
  return [0, 1].map((side) => mapChunks(branches[side], (pair) => pair[side]));
}

/**
 * Maps the chunks of a stream. Unlike a TransformStream, the result reads nothing ahead.
 * @type {(stream: any, convert: (chunk: any) => unknown) => any}
 */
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
