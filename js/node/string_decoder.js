// node:string_decoder: bytes to text, for chunks that may end inside a character.

const { Encoding, getEncoding } = require('internal/buffer/encodings');
const { invalidArgType } = require('internal/errors/codes');
const { invalidThis } = require('internal/webidl/common');
const { Buffer } = require('node/buffer');

const binding = internalBinding('buffer');

const NAMES = ['utf8', 'utf16le', 'latin1', 'ascii', 'base64', 'base64url', 'hex'];
const NOTHING = new Uint8Array(0);
const state = Symbol('state');

/** @typedef {{ encoding: number, held: Uint8Array }} State */

/**
 * A plain function, because old code inherits with `StringDecoder.call(this)`.
 * @this {any}
 * @param {unknown} [name]
 */
function StringDecoder(name) {
  const encoding = getEncoding(name === null || name === '' ? undefined : name);
  this.encoding = NAMES[encoding];
  this[state] = { encoding, held: NOTHING };
}

/** @type {ThisType<any> & Record<string, unknown>} */
const members = {
  /** @param {unknown} chunk */
  write(chunk) {
    if (typeof chunk === 'string') return chunk;
    if (!ArrayBuffer.isView(chunk)) {
      throw invalidArgType('buf', 'an instance of Buffer, TypedArray, or DataView', chunk);
    }
    const own = stateOf(this);
    let bytes = chunk instanceof Uint8Array ? chunk : new Uint8Array(chunk.buffer, chunk.byteOffset, chunk.byteLength);
    if (own.held.length > 0) bytes = Buffer.concat([own.held, bytes]);
    const end = bytes.length - unfinishedLength(bytes, own.encoding);
    // Hold a copy of the unfinished character, since the caller may reuse its buffer.
    own.held = end === bytes.length ? NOTHING : new Uint8Array(bytes.subarray(end));
    return binding.decode(bytes, own.encoding, 0, end);
  },

  /** @param {unknown} [chunk] */
  end(chunk) {
    const text = chunk === undefined ? '' : this.write(chunk);
    const own = stateOf(this);
    const { held } = own;
    own.held = NOTHING;
    return held.length === 0 ? text : text + binding.decode(held, own.encoding, 0, held.length);
  },

  /** @type {(chunk: Uint8Array, offset: number) => string} */
  text(chunk, offset) {
    stateOf(this).held = NOTHING;
    return this.write(chunk.subarray(offset));
  },

  get lastChar() {
    return Buffer.concat([stateOf(this).held], 4);
  },

  get lastNeed() {
    return this.lastTotal - stateOf(this).held.length;
  },

  get lastTotal() {
    const { encoding, held } = stateOf(this);
    if (held.length === 0) return 0;
    if (encoding === Encoding.ucs2) return held.length === 1 ? 2 : 4;
    return encoding === Encoding.utf8 ? sequenceLength(held[0]) : 3;
  },
};
Object.defineProperties(StringDecoder.prototype, Object.getOwnPropertyDescriptors(members));

/** @type {(decoder: any) => State} */
function stateOf(decoder) {
  if (decoder?.[state] === undefined) throw invalidThis('StringDecoder');
  return decoder[state];
}

/**
 * How many bytes at the end must wait for more.
 * @type {(bytes: Uint8Array, encoding: number) => number}
 */
function unfinishedLength(bytes, encoding) {
  const { length } = bytes;
  switch (encoding) {
    case Encoding.utf8:
      for (let count = 1; count <= 3 && count <= length; count++) {
        const byte = bytes[length - count];
        if ((byte & 0xc0) !== 0x80) return sequenceLength(byte) > count ? count : 0;
      }
      return 0;
    case Encoding.ucs2: {
      const odd = length % 2;
      const endsInLeadSurrogate = (bytes[length - odd - 1] & 0xfc) === 0xd8;
      return endsInLeadSurrogate ? odd + 2 : odd;
    }
    case Encoding.base64:
    case Encoding.base64url:
      return length % 3;
    default:
      return 0;
  }
}

/** @param {number} lead The first byte of a character in UTF-8. */
function sequenceLength(lead) {
  return lead >= 0xc0 && lead < 0xf8 ? Math.clz32(~lead << 24) : 1;
}

module.exports = { StringDecoder };
