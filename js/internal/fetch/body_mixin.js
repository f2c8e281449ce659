// The members that Request and Response share: `body`, `text()`, `json()` and the rest.

const { coded } = require('internal/errors/codes');
const { LARGE } = require('internal/fetch/body');
const { getHeader } = require('internal/fetch/header_list');

const binding = internalBinding('fetch');
const budget = internalBinding('budget');

/** @typedef {{ headers: string[], body: InstanceType<typeof import('internal/fetch/body').Body> | null }} Message */

/** The most bytes that are collected from a stream or the network into one buffer. */
const MAX_BUFFERED = 2 ** 30;

/**
 * JSON of this length or more is checked against the memory limit before it is parsed. Shorter JSON is parsed so
 * quickly that its value can be measured afterwards.
 */
const LONG_JSON = 2 ** 20;

/**
 * @param {Function} Class
 * @param {(self: any) => Message} messageOf Throws for an object of another class.
 */
function includeBody(Class, messageOf) {
  const members = {
    get body() {
      return messageOf(this).body?.stream ?? null;
    },
    get bodyUsed() {
      return messageOf(this).body?.used ?? false;
    },

    async arrayBuffer() {
      const bytes = readBytes(messageOf(this));
      return (bytes instanceof Uint8Array ? bytes : await bytes).buffer;
    },
    async bytes() {
      return readBytes(messageOf(this));
    },
    async text() {
      return toText(await read(messageOf(this)));
    },
    async json() {
      return parseJson(toText(await read(messageOf(this))));
    },

    async blob() {
      const bytes = await readBytes(messageOf(this));
      return require('web/blob').createBlob(bytes, mimeOf(messageOf(this))?.[0]);
    },

    async formData() {
      const content = await read(messageOf(this));
      const [, essence, boundary] = mimeOf(messageOf(this)) ?? [];
      const { FormData } = require('web/form_data');
      const form = new FormData();
      for (const [name, value] of parseForm(content, essence, boundary)) form.append(name, value);
      return form;
    },
  };
  Object.defineProperties(Class.prototype, Object.getOwnPropertyDescriptors(members));
}

/** @type {(message: Message) => string | Uint8Array | Promise<string | Uint8Array>} */
function read({ body }) {
  const source = body?.take() ?? '';
  return typeof source === 'string' || source instanceof Uint8Array ? source : readFeed(source);
}

/** @type {(feed: import('internal/fetch/body').Feed) => Promise<string | Uint8Array>} */
function readFeed(feed) {
  if (feed.takeWhole === undefined) return collect(feed);
  // A script that starts to read and then aborts at once gets the abort, even if the body has all arrived.
  return Promise.resolve().then(() => feed.takeWhole?.() ?? collect(feed));
}

/**
 * Reads the body into bytes that share memory with nothing else.
 * @type {(message: Message) => Uint8Array | Promise<Uint8Array>}
 */
function readBytes({ body }) {
  const source = body?.take() ?? '';
  if (source instanceof Uint8Array) return source.slice();
  return typeof source === 'string' ? encode(source) : collect(source);
}

/** @type {(feed: import('internal/fetch/body').Feed) => Promise<Uint8Array>} */
async function collect(feed) {
  const chunks = [];
  let size = 0;
  for (;;) {
    const chunk = await feed.read();
    if (chunk === undefined) break;
    size += chunk.length;
    if (size > MAX_BUFFERED) {
      const message = 'Cannot buffer a body of more than 1 GiB; read it as a stream';
      const error = coded(RangeError, 'ERR_BUFFER_TOO_LARGE', message);
      feed.cancel(error);
      throw error;
    }
    chunks.push(chunk);
  }
  return joinChunks(chunks, size);
}

/** @type {(chunks: Uint8Array[], size: number) => Uint8Array} `size` is the sum of the chunks' lengths. */
function joinChunks(chunks, size) {
  const bytes = new Uint8Array(size);
  let offset = 0;
  for (const chunk of chunks) {
    bytes.set(chunk, offset);
    offset += chunk.length;
  }
  return bytes;
}

/** @type {(content: string | Uint8Array) => string} A string comes out as if it had been through UTF-8. */
function toText(content) {
  if (typeof content !== 'string') return require('web/encoding').decodeUtf8(content);
  return (content.startsWith('\ufeff') ? content.slice(1) : content).toWellFormed();
}

/** @param {string} text */
function parseJson(text) {
  if (text.length >= LONG_JSON) budget.endIfJsonIsTooLarge(text);
  return JSON.parse(text);
}

/** @type {(content: string | Uint8Array) => Uint8Array} The bytes may be shared, and must not be changed. */
function toBytes(content) {
  if (typeof content !== 'string') return content;
  return content.length > LARGE ? require('internal/fetch/snapshots').encodingOf(content) : encode(content);
}

/** @param {string} text */
function encode(text) {
  return require('web/encoding').encodeUtf8(text);
}

/**
 * Parses the Content-Type header. If it names several types, the last valid one counts.
 * @param {Message} message
 */
function mimeOf({ headers }) {
  const types = getHeader(headers, 'content-type')?.match(/(?:"(?:\\.|[^"\\])*"?|[^",])+/g) ?? [];
  return types.map((type) => binding.parseMime(type)).findLast((mime) => mime !== undefined && mime[1] !== '*/*');
}

/** @type {(content: string | Uint8Array, essence?: string, boundary?: string) => [string, unknown][]} */
function parseForm(content, essence, boundary) {
  if (essence === 'multipart/form-data') {
    return require('internal/fetch/multipart').parseMultipart(toBytes(content), boundary);
  }
  if (essence === 'application/x-www-form-urlencoded') {
    return internalBinding('url').parseQuery(
      typeof content === 'string' ? content : require('node/buffer').Buffer.from(content).toString(),
    );
  }
  const message = 'Content-Type was not one of "multipart/form-data" or "application/x-www-form-urlencoded"';
  throw coded(TypeError, 'ERR_INVALID_STATE', message);
}

module.exports = { collect, includeBody, joinChunks, toBytes };
