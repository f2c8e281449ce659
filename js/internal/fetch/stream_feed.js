// Reads a ReadableStream as a feed.

const { invalidArgType } = require('internal/errors/codes');
const { LARGE } = require('internal/fetch/body');
const { joinChunks } = require('internal/fetch/body_mixin');
const { promiseThen } = require('internal/language/intrinsics');
const { isUint8Array } = require('internal/language/types');
const { ignore, rejected, resolved, withResolvers } = require('internal/webstreams/promises');

/** @typedef {import('internal/fetch/body').Feed} Feed */

/** The stream's reader and its read request. It locks the stream for good. */
class StreamFeed {
  /** @type {Feed['onAbort']} */
  onAbort;
  #readable;
  /** @type {Uint8Array[]} What has been read from the stream and not yet from the feed. */
  #chunks = [];
  /** @type {'unread' | 'idle' | 'reading' | 'ended' | 'failed'} */
  #stage = 'unread';
  /** @type {unknown} */
  #error;
  /** @type {PromiseWithResolvers<Uint8Array | undefined> | undefined} The call of `read` that waits. */
  #waiting;

  /** @param {import('internal/webstreams/readable_stream').Readable} readable */
  constructor(readable) {
    this.#readable = readable;
    this.length = readable.facts?.length;
    this.isDecoded = readable.facts?.isDecoded;
    readable.reader = /** @type {object} */ (this);
    readable.isDisturbed = true;
  }

  /** @type {Feed['read']} The script may still hold, and change, the chunks. */
  read() {
    if (this.#chunks.length === 0) this.#readStream();
    if (this.#chunks.length > 0 || this.#stage === 'ended') return resolved(this.#chunks.shift());
    if (this.#stage === 'failed') return rejected(this.#error);
    this.#waiting = withResolvers();
    return this.#waiting.promise;
  }

  /**
   * Reads what the stream gives without waiting, and returns it if it is short and all that the stream has. Otherwise
   * `read` gives those bytes first.
   * @returns {Uint8Array | undefined}
   */
  takeWhole() {
    if (this.#stage !== 'unread') return undefined;
    const chunks = this.#chunks;
    let size = 0;
    while (size <= LARGE && this.#readStream()) size += chunks[chunks.length - 1].length;
    // A stream that breaks its promise of a length must fail as it is sent.
    if (/** @type {string} */ (this.#stage) === 'ended' && size === (this.length ?? size)) {
      this.#chunks = [];
      return chunks.length === 1 && chunks[0] instanceof Uint8Array ? chunks[0] : joinChunks(chunks, size);
    }
    // A source may fill one buffer again for each chunk, so the bytes are copied before its next pull.
    if (size <= LARGE && size > 0) this.#chunks = [joinChunks(chunks, size)];
    return undefined;
  }

  /** @param {unknown} reason */
  cancel(reason) {
    this.#chunks = [];
    promiseThen(this.#readable.cancel(reason), undefined, ignore);
  }

  /** Starts a read, unless one is in progress or the stream is over. Returns whether the read got a chunk at once. */
  #readStream() {
    if (this.#stage !== 'idle' && this.#stage !== 'unread') return false;
    this.#stage = 'reading';
    this.#readable.read(this);
    return /** @type {string} */ (this.#stage) === 'idle';
  }

  /** @param {any} chunk */
  onChunk(chunk) {
    if (!isUint8Array(chunk)) return this.onError(invalidArgType('chunk', 'an instance of Uint8Array', chunk));
    this.#stage = 'idle';
    if (this.#waiting === undefined) this.#chunks.push(chunk);
    else this.#takeWaiting()?.resolve(chunk);
  }

  onClose() {
    this.#stage = 'ended';
    this.#takeWaiting()?.resolve(undefined);
  }

  /** @param {unknown} error */
  onError(error) {
    this.#stage = 'failed';
    this.#error = error;
    this.#takeWaiting()?.reject(error);
  }

  #takeWaiting() {
    const waiting = this.#waiting;
    this.#waiting = undefined;
    return waiting;
  }
}

module.exports = { StreamFeed };
