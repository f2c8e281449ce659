// TextEncoder and TextDecoder, with every encoding of the WHATWG standard.

const { Encoding, encodeInto } = require('internal/buffer/encodings');
const { coded, invalidArgType } = require('internal/errors/codes');
const { inspectMembers } = require('internal/inspect/members');
const { viewBytes } = require('internal/webidl/interfaces');
const { isUint8Array } = require('internal/language/types');
const { defineInterface, invalidThis, toDictionary } = require('internal/webidl/common');

const binding = internalBinding('encoding');
const buffer = internalBinding('buffer');

/** V8 keeps typed arrays up to this length on its heap, and giving such an array to a native costs an allocation. */
const MAX_ON_HEAP_BYTES = 64;
/** The most bytes of UTF-8 that one code unit of a string takes. */
const MAX_BYTES_PER_UNIT = 3;
const NO_BYTES = new Uint8Array(0);
/** Where a short string is encoded before its size is known. */
const scratch = new Uint8Array(MAX_ON_HEAP_BYTES * MAX_BYTES_PER_UNIT);

class TextEncoder {
  #encoding = 'utf-8';

  /** @param {any} encoder */
  static #check(encoder) {
    if (typeof encoder !== 'object' || encoder === null || !(#encoding in encoder)) throw invalidThis('TextEncoder');
  }

  get encoding() {
    return this.#encoding;
  }

  encode(input = '') {
    TextEncoder.#check(this);
    return encodeUtf8(`${input}`);
  }

  /** @type {(source: string, destination: Uint8Array) => { read: number, written: number }} */
  encodeInto(source, destination) {
    TextEncoder.#check(this);
    const text = `${source}`;
    if (!isUint8Array(destination)) throw invalidArgType('dest', 'an instance of Uint8Array', destination);
    const room = destination.length;
    if (text.length * MAX_BYTES_PER_UNIT <= room) {
      return { read: text.length, written: encodeInto(text, Encoding.utf8, destination, 0, room) };
    }
    const counts = binding.encodeInto(text, destination);
    return { read: counts[0], written: counts[1] };
  }
}

class TextDecoder {
  #encoding;
  #fatal;
  #ignoreBOM;
  /** @type {object | undefined} The native decoder, while a stream of parts is unfinished. */
  #open;
  /** Whether parts of an unfinished stream have been decoded without the native decoder. */
  #hasBegun = false;

  /** @param {string} [label] @param {object} [options] */
  constructor(label = 'utf-8', options = undefined) {
    const text = `${label}`;
    const { fatal, ignoreBOM } = toDictionary(options, 'options');
    const encoding = text === 'utf-8' || text === 'utf8' ? 'utf-8' : binding.nameOf(text);
    if (encoding === undefined) {
      throw coded(RangeError, 'ERR_ENCODING_NOT_SUPPORTED', `The "${text}" encoding is not supported`);
    }
    this.#encoding = encoding;
    this.#fatal = Boolean(fatal);
    this.#ignoreBOM = Boolean(ignoreBOM);
  }

  get encoding() {
    return this.#encoding;
  }
  get fatal() {
    return this.#fatal;
  }
  get ignoreBOM() {
    return this.#ignoreBOM;
  }

  /** @param {unknown} [input] @param {object} [options] */
  decode(input = NO_BYTES, options = undefined) {
    const bytes = viewBytes(input);
    if (bytes === undefined) {
      throw invalidArgType('input', 'an instance of ArrayBuffer, SharedArrayBuffer, or ArrayBufferView', input);
    }
    const last = options === undefined || !toDictionary(options, 'options').stream;
    const keepsBom = this.#ignoreBOM || this.#hasBegun;
    // After a byte of ASCII, a decoder of UTF-8 has nothing to carry over to the next part.
    const isWhole =
      this.#open === undefined && (last || (this.#encoding === 'utf-8' && bytes[bytes.length - 1] < 0x80));
    const text = isWhole ? this.#decodeWhole(bytes, keepsBom) : this.#decodePart(bytes, keepsBom, last);
    this.#hasBegun = isWhole && !last;
    if (text !== undefined) return text;
    throw coded(
      TypeError,
      'ERR_ENCODING_INVALID_ENCODED_DATA',
      `The encoded data was not valid for encoding ${this.#encoding}`,
    );
  }

  /** @type {(bytes: Uint8Array, keepsBom: boolean) => string | undefined} */
  #decodeWhole(bytes, keepsBom) {
    if (this.#encoding !== 'utf-8') return binding.decode(this.#encoding, keepsBom, bytes, this.#fatal);
    if (this.#fatal && !buffer.isUtf8(bytes)) return undefined;
    return keepsBom ? buffer.decode(bytes, Encoding.utf8, 0, bytes.length) : decodeUtf8(bytes);
  }

  /** @type {(bytes: Uint8Array, keepsBom: boolean, last: boolean) => string | undefined} */
  #decodePart(bytes, keepsBom, last) {
    const decoder = this.#open ?? binding.openDecoder(this.#encoding, keepsBom);
    this.#open = last ? undefined : decoder;
    return binding.decodePart(decoder, bytes, this.#fatal, last);
  }
}

/** @param {string} text */
function encodeUtf8(text) {
  if (text.length <= MAX_ON_HEAP_BYTES) return encodeShort(text);
  const bytes = new Uint8Array(buffer.utf8Length(text));
  buffer.encode(text, Encoding.utf8, bytes, 0, bytes.length);
  return bytes;
}

/** @param {string} text */
function encodeShort(text) {
  const { length } = text;
  const ascii = new Uint8Array(length);
  let allBits = 0;
  for (let index = 0; index < length; index++) {
    const code = text.charCodeAt(index);
    allBits |= code;
    ascii[index] = code;
  }
  return allBits < 0x80 ? ascii : scratch.slice(0, buffer.encode(text, Encoding.utf8, scratch, 0, scratch.length));
}

/**
 * Decodes UTF-8, and drops a leading byte order mark.
 * @param {Uint8Array} bytes
 */
function decodeUtf8(bytes) {
  const start = bytes[0] === 0xef && bytes[1] === 0xbb && bytes[2] === 0xbf ? 3 : 0;
  return buffer.decode(bytes, Encoding.utf8, start, bytes.length);
}

for (const Class of [TextEncoder, TextDecoder]) defineInterface(Class);
inspectMembers(TextEncoder, ['encoding']);
inspectMembers(TextDecoder, ['encoding', 'fatal', 'ignoreBOM']);

module.exports = { TextDecoder, TextEncoder, decodeUtf8, encodeUtf8 };
