// The body of a Request or a Response. A body keeps the form that it was given in until a script asks for a stream.

const { coded } = require('internal/errors/codes');
const { defaultHeader } = require('internal/fetch/header_list');

/**
 * A source of bytes that arrive over time. A feed has one reader.
 * @typedef {object} Feed
 * @property {() => Promise<Uint8Array | undefined>} read The next chunk. Undefined at the end.
 * @property {(reason: unknown) => void} cancel
 * @property {((error: unknown) => void) | undefined} onAbort Called when the feed fails between reads.
 * @property {boolean} [isDecoded] `fetch` has undone a content coding that the response's headers still name.
 * @property {number} [length] How many bytes the feed will give, if known.
 * @property {() => string | Uint8Array | undefined} [takeWhole] If an unread feed is short and has all arrived, ends
 *   the feed and returns its content.
 * @property {(pipe: NativeUpload) => Promise<boolean> | undefined} [forwardTo] Does for an unread feed what `pump`
 *   does, with no chunk entering JavaScript. Returns undefined if it cannot.
 */

/** Content longer than this is shared between bodies, through internal/fetch/snapshots, instead of copied. */
const LARGE = 256 << 10;

const streams = () => require('internal/fetch/body_streams');

class Body {
  /**
   * The whole content, if it is known. Clones share it, and nobody changes it.
   * @type {string | Uint8Array | undefined}
   */
  content;
  /** @type {Feed | undefined} */
  feed;
  /**
   * The ReadableStream that a script gave or asked for. Once it exists, only the stream may read the feed.
   * @type {any}
   */
  #stream;
  /** Whether the content or the feed was used directly. */
  #taken = false;

  /**
   * Give exactly one of the three.
   * @param {string | Uint8Array} [content]
   * @param {Feed} [feed]
   * @param {object} [stream]
   */
  constructor(content, feed, stream) {
    this.content = content;
    this.feed = feed;
    this.#stream = stream;
  }

  get stream() {
    this.#stream ??= this.#taken ? streams().spend(streams().streamOf('')) : streams().streamOf(this.#pieces);
    return this.#stream;
  }

  /** The source for a new stream. Large content is fed in pieces, so that it is not copied whole for each stream. */
  get #pieces() {
    if (this.content === undefined || this.content.length <= LARGE) return this.#source;
    return require('internal/fetch/snapshots').piecesOf(require('internal/fetch/body_mixin').toBytes(this.content));
  }

  get #source() {
    return this.content ?? /** @type {Feed} */ (this.feed);
  }

  /** @returns {number | undefined} The length in bytes of a body that streams, if known. */
  get length() {
    return this.#stream === undefined ? this.feed?.length : streams().lengthOf(this.#stream);
  }

  /** @returns {boolean} */
  get used() {
    return this.#stream === undefined ? this.#taken : streams().isDisturbed(this.#stream);
  }

  checkUsable() {
    if (this.used) throw coded(TypeError, 'ERR_INVALID_STATE', 'Body is unusable: Body has already been read');
    if (this.#stream?.locked) throw coded(TypeError, 'ERR_INVALID_STATE', 'Body is unusable: its stream is locked');
  }

  /**
   * Uses the body up, in the cheapest form that it has.
   * @returns {string | Uint8Array | Feed}
   */
  take() {
    this.checkUsable();
    this.#taken = true;
    if (this.#stream === undefined) return this.#source;
    if (this.content === undefined) return streams().feedOf(this.#stream);
    streams().spend(this.#stream);
    return this.content;
  }

  /** Uses this body up, and returns a new Body with the same contents. */
  transfer() {
    if (this.content === undefined && this.#stream !== undefined) {
      this.checkUsable();
      return new Body(undefined, undefined, streams().proxy(this.#stream));
    }
    this.take();
    return new Body(this.content, this.feed);
  }

  clone() {
    this.checkUsable();
    if (this.content !== undefined) return new Body(this.content);
    const [kept, given] = streams().tee(this.stream);
    this.#stream = kept;
    return new Body(undefined, undefined, given);
  }
}

/**
 * Makes a body of what a script gave, and adds its type to `headers` if they name none.
 * @type {(value: unknown, headers: string[]) => Body}
 */
function extractBody(value, headers) {
  const made = typeof value === 'string' ? fromText(value) : fromObject(value);
  if (made[1]) defaultHeader(headers, 'content-type', made[1]);
  return made[0];
}

/** @type {(text: string) => [Body, string]} */
function fromText(text) {
  return [new Body(text), 'text/plain;charset=UTF-8'];
}

/** @type {(value: any) => [body: Body, type?: string]} */
function fromObject(value) {
  // The tag tells which module can recognise the value, so the other modules stay unloaded.
  switch (value[Symbol.toStringTag]) {
    case 'Blob':
    case 'File': {
      const { bytesOf, isBlob } = require('web/blob');
      if (isBlob(value)) return [new Body(bytesOf(value)), value.type];
      // Another library's blob, such as one that reads a file.
      if (typeof value.stream === 'function') return [fromStream(value.stream()), value.type];
      break;
    }
    case 'FormData': {
      const { bytes, type } = require('internal/fetch/multipart').encodeMultipart(value);
      return [new Body(bytes), type];
    }
    case 'URLSearchParams':
      return [new Body(`${value}`), 'application/x-www-form-urlencoded;charset=UTF-8'];
  }
  if (typeof value[Symbol.asyncIterator] === 'function') return [fromStream(value)];
  const bytes = require('internal/webidl/interfaces').viewBytes(value);
  if (bytes === undefined) return fromText(`${value}`);
  const isLarge = bytes.length > LARGE;
  return [new Body(isLarge ? require('internal/fetch/snapshots').snapshotOf(bytes) : new Uint8Array(bytes))];
}

/** @param {AsyncIterable<unknown>} source */
function fromStream(source) {
  const body = new Body(undefined, undefined, streams().toStream(source));
  body.checkUsable();
  return body;
}

module.exports = { Body, LARGE, extractBody };
