// Converts between bodies, ReadableStreams and feeds. A body that needs no stream never loads this module.

const { LARGE } = require('internal/fetch/body');
const { toBytes } = require('internal/fetch/body_mixin');
const { ByteReadable } = require('internal/webstreams/byte_readable');
const { whenSettled } = require('internal/webstreams/promises');
const { ReadableStream, readableOf, streamFor } = require('internal/webstreams/readable_stream');

/** @typedef {import('internal/fetch/body').Feed} Feed */
/** @typedef {import('internal/webstreams/readable_stream').Readable} Readable */

/** @type {(stream: unknown) => Readable} */
const stateOf = /** @type {any} */ (readableOf);

/** The feed of a body whose content is known, and no longer than `LARGE`. */
class ContentFeed {
  /** @type {Feed['onAbort']} */
  onAbort;
  #content;
  #isRead = false;

  /** @param {string | Uint8Array} content */
  constructor(content) {
    this.#content = content;
  }

  get length() {
    this.#content = toBytes(this.#content);
    return this.#content.length;
  }

  takeWhole() {
    // Text may have grown past the limit as `length` encoded it.
    return this.#content.length > LARGE ? undefined : this.#take();
  }

  #take() {
    const content = this.#isRead ? undefined : this.#content;
    this.#isRead = true;
    return content;
  }

  /** The content as bytes that nothing else holds. Undefined if there are none left. */
  takeBytes() {
    const content = this.#take();
    if (content === undefined || content.length === 0) return undefined;
    return typeof content === 'string' ? toBytes(content) : new Uint8Array(content);
  }

  async read() {
    return this.takeBytes();
  }

  cancel() {
    this.#isRead = true;
  }
}

/** The source of a byte stream that gives what a feed does. */
class FeedSource {
  /** @param {Feed} feed */
  constructor(feed) {
    this.feed = feed;
    this.readable = new ByteReadable(this, this.pull, this.cancel, 0);
    this.readable.isStarted = true;
    this.readable.facts = feed;
    feed.onAbort = this.readable.onFailed;
  }

  pull() {
    const { feed, readable } = this;
    if (feed instanceof ContentFeed) {
      const bytes = feed.takeBytes();
      if (bytes !== undefined) readable.enqueue(bytes);
      return readable.closeAndRespond();
    }
    return whenSettled(feed.read(), (chunk) => {
      if (chunk === undefined) readable.closeAndRespond();
      else if (readable.canEnqueue) readable.enqueueView(chunk);
    });
  }

  /** @param {unknown} reason */
  cancel(reason) {
    this.feed.cancel(reason);
  }
}

/** @param {string | Uint8Array | Feed} source */
function streamOf(source) {
  const isContent = typeof source === 'string' || source instanceof Uint8Array;
  return streamFor(new FeedSource(isContent ? new ContentFeed(source) : source).readable);
}

/**
 * Reads a stream as a feed, and locks the stream for good.
 * @type {(stream: unknown) => Feed}
 */
function feedOf(stream) {
  const readable = stateOf(stream);
  const { source } = readable;
  // Middleware often passes one body's stream on to another, unread. The first body's feed then needs no stream,
  // unless `stream.finished` waits for that to end.
  if (source instanceof FeedSource && !readable.isDisturbed && readable.ending === undefined) {
    source.feed.onAbort = undefined;
    spend(stream);
    return source.feed;
  }
  return new (require('internal/fetch/stream_feed').StreamFeed)(readable);
}

/**
 * The length in bytes of a stream that has not been read, if known.
 * @param {object} stream
 */
function lengthOf(stream) {
  return stateOf(stream).facts?.length;
}

/**
 * Whether a stream has been read from or cancelled.
 * @param {object} stream
 */
function isDisturbed(stream) {
  return stateOf(stream).isDisturbed;
}

/**
 * Leaves a stream of `streamOf` locked, disturbed and closed, as if it had been read.
 * @param {unknown} stream
 */
function spend(stream) {
  const readable = stateOf(stream);
  readable.reader = {};
  readable.isDisturbed = true;
  readable.close();
  return stream;
}

/** @param {any} stream */
function proxy(stream) {
  const piped = stream.pipeThrough(new (require('web/streams').TransformStream)());
  stateOf(piped).facts = stateOf(stream).facts;
  return piped;
}

/** @type {(stream: unknown) => object[]} Tees a stream into two branches that share no chunk. */
function tee(stream) {
  const readable = stateOf(stream);
  /** @type {Readable[]} */
  const branches = require('internal/webstreams/tee').tee(readable, copyChunk);
  for (const branch of branches) branch.facts = readable.facts;
  return branches.map(streamFor);
}

/** @param {any} chunk The structured clone of a view would copy all of its buffer, or share a shared one. */
function copyChunk(chunk) {
  if (require('internal/language/types').isUint8Array(chunk)) return new Uint8Array(chunk);
  return require('internal/messaging/clone').structuredClone(chunk);
}

/** @param {AsyncIterable<unknown>} source As in Node, any async iterable of text or bytes will do. */
function toStream(source) {
  return readableOf(source) === undefined ? ReadableStream.from(bytesFrom(source)) : source;
}

/** @param {AsyncIterable<unknown>} source */
async function* bytesFrom(source) {
  const { viewBytes } = require('internal/webidl/interfaces');
  const { encodeUtf8 } = require('web/encoding');
  for await (const chunk of source) yield typeof chunk === 'string' ? encodeUtf8(chunk) : (viewBytes(chunk) ?? chunk);
}

module.exports = { feedOf, isDisturbed, lengthOf, proxy, spend, streamOf, tee, toStream };
