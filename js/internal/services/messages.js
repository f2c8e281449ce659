// A method's arguments, or its result, as the body of a request or a response.
//
// A short value without bytes or a stream is its JSON alone: see `encode.js`. Any other message is a zero byte, two
// 32-bit lengths, the JSON, the value's bytes, and then whatever its stream gives.

const { joinChunks } = require('internal/fetch/body_mixin');
const { decode, noRoom } = require('internal/services/decode');
const { encode } = require('internal/services/encode');
const { MAX_BYTES, malformed, tooLarge } = require('internal/services/format');

const binding = internalBinding('services');

/** @typedef {import('internal/fetch/body').Feed} Feed */
/** @typedef {string | Uint8Array | Feed} Message */
/** @typedef {{ value: any }} Received A value in a box, so that no promise looks for a `then` in it. */

const MAX_PLAIN = 32 << 10;
const PREFIX_BYTES = 9;
/** A message of up to this many bytes has usually arrived whole, so making it wait would save no memory. */
const NEVER_WAITS = 64 << 10;

const encoding = () => require('web/encoding');

/** @type {(value: unknown) => Message} */
function toMessage(value) {
  const { json, parts, streamed } = encode(value);
  if (json.length <= MAX_PLAIN && parts.length === 0 && streamed === undefined) return json;
  const text = encoding().encodeUtf8(json);
  const partBytes = parts.reduce((sum, part) => sum + part.length, 0);
  if (text.length + partBytes > MAX_BYTES) throw tooLarge();
  const prefix = new DataView(new ArrayBuffer(PREFIX_BYTES));
  prefix.setUint32(1, text.length);
  prefix.setUint32(5, partBytes);
  const whole = joinChunks([new Uint8Array(prefix.buffer), text, ...parts], PREFIX_BYTES + text.length + partBytes);
  return streamed === undefined ? whole : new MessageFeed(whole, /** @type {Feed} */ (streamed.take()));
}

/**
 * The message comes from another tenant, and may hold anything.
 * @type {(message: Message) => Received | Promise<Received>}
 */
function readMessage(message) {
  if (typeof message === 'string' && !message.startsWith('\0')) return { value: decode(message) };
  if (typeof message === 'string') return readFeed(new MessageFeed(encoding().encodeUtf8(message)));
  return readFeed(message instanceof Uint8Array ? new MessageFeed(message) : new MessageFeed(undefined, message));
}

/** @type {(feed: MessageFeed) => Promise<Received>} */
async function readFeed(feed) {
  try {
    const start = await feed.readUpTo(PREFIX_BYTES);
    if (start[0] !== 0) {
      // A character takes up to three bytes.
      const rest = await feed.readUpTo(3 * MAX_PLAIN);
      return { value: decode(encoding().decodeUtf8(joinChunks([start, rest], start.length + rest.length))) };
    }
    const prefix = new DataView(start.buffer);
    const textBytes = prefix.getUint32(1);
    const partBytes = prefix.getUint32(5);
    if (textBytes + partBytes > MAX_BYTES) throw tooLarge();
    return await withRoomFor(textBytes + partBytes, async () => {
      const json = encoding().decodeUtf8(await feed.readExactly(textBytes));
      return { value: decode(json, await feed.readExactly(partBytes), feed) };
    });
  } catch (error) {
    feed.cancel(error);
    throw error;
  }
}

/** The bytes of the messages that are being read. */
let bytesInReading = 0;
/** @type {Set<() => void>} Wakes the reads that wait for room. */
const waitingReads = new Set();

/**
 * Reads a message once the others that are being read leave room for it. Senders choose how many arrive at once.
 * @type {(bytes: number, read: () => Promise<Received>) => Promise<Received>}
 */
async function withRoomFor(bytes, read) {
  const room = binding.roomForValue('');
  if (bytes > room) throw noRoom();
  // A message is in memory twice while its chunks are joined.
  const mustWait = () => bytes > NEVER_WAITS && bytesInReading > 0 && 2 * (bytesInReading + bytes) > room;
  while (mustWait()) await new Promise((resolve) => waitingReads.add(() => resolve(undefined)));
  bytesInReading += bytes;
  try {
    return await read();
  } finally {
    bytesInReading -= bytes;
    waitingReads.forEach((wake) => wake());
    waitingReads.clear();
  }
}

/** Gives some bytes, and then those of another feed. */
class MessageFeed {
  /** @type {Feed['onAbort']} */
  onAbort;
  #first;
  #rest;

  /** @param {Uint8Array} [first] @param {Feed} [rest] */
  constructor(first, rest) {
    this.#first = first;
    this.#rest = rest;
  }

  async read() {
    const first = this.#first;
    this.#first = undefined;
    return first ?? this.#rest?.read();
  }

  /** @param {unknown} reason */
  cancel(reason) {
    this.#first = undefined;
    this.#rest?.cancel(reason);
  }

  /**
   * Reads into a buffer of its own. Memory is taken as bytes arrive, since `wanted` may be only the sender's word.
   * @param {number} wanted
   */
  async readUpTo(wanted) {
    const chunks = [];
    let size = 0;
    while (size < wanted) {
      const chunk = await this.read();
      if (chunk === undefined) break;
      const taken = Math.min(chunk.length, wanted - size);
      if (taken < chunk.length) this.#first = chunk.subarray(taken);
      chunks.push(chunk.subarray(0, taken));
      size += taken;
    }
    return joinChunks(chunks, size);
  }

  /** @param {number} wanted */
  async readExactly(wanted) {
    const bytes = await this.readUpTo(wanted);
    if (bytes.length < wanted) throw malformed();
    return bytes;
  }
}

module.exports = { readMessage, toMessage };
