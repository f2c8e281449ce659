// Blob, File and their object URLs. A blob's bytes never change and never reach a script, so blobs share them.

const { coded, invalidArgType, invalidArgValue } = require('internal/errors/codes');
const { inspectMembers } = require('internal/inspect/members');
const { viewBytes } = require('internal/webidl/interfaces');
const { defineInterface, invalidThis, missingArguments, toDictionary } = require('internal/webidl/common');
const { decodeUtf8, encodeUtf8 } = require('web/encoding');

const { hostKey } = internalBinding('extras');

const MAX_SIZE = 2 ** 32;
const STREAM_CHUNK = 64 * 1024;

/** @type {(value: any) => value is Blob} */
let isBlob;
/**
 * The blob's own memory: do not change it, detach it or hand it to a script.
 * @type {(blob: Blob) => Uint8Array}
 */
let bytesOf;
/**
 * Makes a blob that takes the bytes over, without a copy.
 * @type {(bytes: Uint8Array, type?: string) => Blob}
 */
let createBlob;
/** @type {(blob: Blob) => Serialized} */
let describeBlob;
/** @type {(blob: Blob) => Serialized['file']} */
let describeFile;

/** @typedef {{ bytes: Uint8Array, type: string, file?: { name: string, lastModified: number } }} Serialized */

class Blob {
  #bytes;
  #type;

  /** @param {Iterable<unknown>} [sources] @param {object} [options] */
  constructor(sources = undefined, options = undefined) {
    const parts = sources === undefined ? [] : toParts(sources);
    const init = toDictionary(options, 'options');
    const { endings = 'transparent' } = init;
    const lineEndings = `${endings}`;
    if (lineEndings !== 'transparent' && lineEndings !== 'native') throw invalidArgValue('options.endings', endings);
    this.#type = toType(init.type);
    this.#bytes = join(parts, lineEndings);
    // `markCloneable`, inlined for speed.
    /** @type {any} */ (this)[hostKey] = 'web/blob';
  }

  static {
    isBlob = /** @returns {value is Blob} */ (value) => Object(value) === value && #bytes in value;
    bytesOf = (blob) => {
      if (!isBlob(blob)) throw invalidThis('Blob');
      return blob.#bytes;
    };
    createBlob = (bytes, type) => {
      const blob = new Blob(undefined, { type });
      // Keep a plain Uint8Array, because the `slice` of a Buffer makes no copy.
      blob.#bytes = new Uint8Array(bytes.buffer, bytes.byteOffset, bytes.length);
      return blob;
    };
    describeBlob = (blob) => ({ bytes: blob.#bytes, type: blob.#type });
  }

  get size() {
    return bytesOf(this).length;
  }
  get type() {
    return this.#type;
  }

  /** @param {number} [start] @param {number} [end] @param {string} [contentType] */
  slice(start = 0, end = Infinity, contentType = '') {
    return createBlob(bytesOf(this).subarray(toOffset(start), toOffset(end)), contentType);
  }

  async arrayBuffer() {
    return bytesOf(this).slice().buffer;
  }

  async bytes() {
    return bytesOf(this).slice();
  }

  async text() {
    return decodeUtf8(bytesOf(this));
  }

  stream() {
    let rest = bytesOf(this);
    const stream = new (require('web/streams').ReadableStream)({
      type: 'bytes',
      pull(/** @type {any} */ controller) {
        if (rest.length > 0) controller.enqueue(rest.slice(0, STREAM_CHUNK));
        rest = rest.subarray(STREAM_CHUNK);
        if (rest.length > 0) return;
        controller.close();
        controller.byobRequest?.respond(0);
      },
    });
    require('internal/fetch/stream_facts').setFacts(stream, { length: rest.length });
    return stream;
  }

  textStream() {
    return this.stream().pipeThrough(new (require('web/encoding_streams').TextDecoderStream)());
  }
}

class File extends Blob {
  #name;
  #lastModified;

  /** @param {Iterable<unknown>} sources @param {string} name @param {object} [options] */
  constructor(sources, name, options = undefined) {
    if (arguments.length < 2) throw missingArguments('fileBits', 'fileName');
    const parts = toParts(sources);
    const fileName = `${name}`.toWellFormed();
    super(parts, options);
    this.#name = fileName;
    const { lastModified = Date.now() } = toDictionary(options, 'options');
    const time = Math.trunc(lastModified);
    this.#lastModified = Number.isFinite(time) ? time : 0;
  }

  static {
    describeFile = (blob) => (#name in blob ? { name: blob.#name, lastModified: blob.#lastModified } : undefined);
  }

  get name() {
    return this.#name;
  }
  get lastModified() {
    return this.#lastModified;
  }
}

/** @typedef {Blob | Uint8Array | string} Part */

/** @type {(sources: any) => Part[]} */
function toParts(sources) {
  if (Object(sources) !== sources) throw invalidArgType('sources', 'a sequence', sources);
  const iterate = sources[Symbol.iterator];
  if (typeof iterate !== 'function') throw invalidArgType('sources', 'a sequence', sources);
  const parts = [];
  for (const source of { [Symbol.iterator]: () => iterate.call(sources) }) {
    parts.push(isBlob(source) ? source : (viewBytes(source) ?? `${source}`));
  }
  return parts;
}

/** @type {(parts: Part[], lineEndings: string) => Uint8Array} */
function join(parts, lineEndings) {
  const pieces = parts.map((part) => {
    if (typeof part === 'string') return encodeUtf8(lineEndings === 'native' ? part.replace(/\r\n?/g, '\n') : part);
    return isBlob(part) ? bytesOf(part) : part;
  });
  if (pieces.length === 1 && pieces[0] !== parts[0]) return pieces[0];

  const size = pieces.reduce((sum, piece) => sum + piece.length, 0);
  if (size > MAX_SIZE) {
    throw coded(RangeError, 'ERR_BUFFER_TOO_LARGE', `Cannot create a Blob larger than ${MAX_SIZE} bytes`);
  }
  const bytes = new Uint8Array(size);
  let offset = 0;
  for (const piece of pieces) {
    // A piece of a detached buffer is empty, and `set` would throw for it.
    if (piece.length > 0) bytes.set(piece, offset);
    offset += piece.length;
  }
  return bytes;
}

/** @param {unknown} [type] */
function toType(type = '') {
  const text = `${type}`;
  return /^[ -~]*$/.test(text) ? text.toLowerCase() : '';
}

/**
 * Converts an argument of `slice` as Web IDL's `[Clamp]` does, which rounds halves to the even neighbour.
 * @param {number} value
 */
function toOffset(value) {
  const number = +value;
  return Math.abs(number % 1) === 0.5 ? 2 * Math.round(number / 2) : Math.round(number);
}

/** @type {(blob: Blob) => Serialized} */
function serialize(blob) {
  const { bytes, type } = describeBlob(blob);
  // Copy the bytes of a sliced blob, since V8 would serialize the whole buffer behind them.
  return { bytes: bytes.length === bytes.buffer.byteLength ? bytes : bytes.slice(), type, file: describeFile(blob) };
}

/** @param {Serialized} data */
function deserialize({ bytes, type, file }) {
  const blob = createBlob(bytes, type);
  return file ? new File([blob], file.name, { type, lastModified: file.lastModified }) : blob;
}

/** @type {Map<string, Blob>} The blobs of `URL.createObjectURL`. Each isolate has its own. */
const objectURLs = new Map();

/** @param {unknown} blob */
function createObjectURL(blob) {
  if (!isBlob(blob)) throw invalidArgType('obj', 'an instance of Blob', blob);
  const url = `blob:nodedata:${require('web/crypto').crypto.randomUUID()}`;
  objectURLs.set(url, blob);
  return url;
}

/** @param {unknown} url */
function revokeObjectURL(url) {
  objectURLs.delete(`${url}`);
}

/** @param {unknown} url */
function resolveObjectURL(url) {
  const blob = objectURLs.get(`${url}`.split('#')[0]);
  return blob && createBlob(bytesOf(blob), describeBlob(blob).type);
}

for (const Class of [Blob, File]) defineInterface(Class);
inspectMembers(Blob, ['size', 'type']);
inspectMembers(File, ['size', 'type', 'name', 'lastModified']);

module.exports = {
  Blob,
  File,
  bytesOf,
  createBlob,
  createObjectURL,
  deserialize,
  isBlob,
  resolveObjectURL,
  revokeObjectURL,
  serialize,
};
