// A binding under `kv_namespaces`, as Cloudflare Workers has it.

const { Encoding } = require('internal/buffer/encodings');
const { reads, writes } = require('internal/kv/calls');
const checks = require('internal/kv/checks');
const { markAsUncloneable } = require('internal/messaging/clone');
const { defineInterface, missingArguments, toDictionary } = require('internal/webidl/common');
const { viewBytes } = require('internal/webidl/interfaces');

const binding = internalBinding('kv');
const budget = internalBinding('budget');
const buffer = internalBinding('buffer');

/** JSON of this length or more is checked against the memory limit before it is parsed. */
const LONG_JSON = 2 ** 20;

/** The length in base64 of the longest key. */
const MAX_CURSOR_LENGTH = 683;

class KvNamespace {
  #id;

  /** @param {string} id */
  constructor(id) {
    this.#id = id;
    markAsUncloneable(this);
  }

  /** @param {unknown} key @param {unknown} [options] */
  async get(key, options = undefined) {
    if (arguments.length === 0) throw missingArguments('key');
    if (Array.isArray(key)) return this.#getSeveral(key, options, (value) => value);
    return (await this.#getOne(key, options)).value;
  }

  /** @param {unknown} key @param {unknown} [options] */
  async getWithMetadata(key, options = undefined) {
    if (arguments.length === 0) throw missingArguments('key');
    if (Array.isArray(key)) {
      return this.#getSeveral(key, options, (value, json) => ({ value, metadata: JSON.parse(json ?? 'null') }));
    }
    const { value, json } = await this.#getOne(key, options);
    return { value, metadata: JSON.parse(json ?? 'null'), cacheStatus: null };
  }

  /** @param {unknown} name @param {any} value @param {unknown} [options] */
  async put(name, value, options = undefined) {
    if (arguments.length < 2) throw missingArguments('key', 'value');
    const key = checks.toKey('PUT', name);
    const given = toDictionary(options, 'options');
    const expiration = checks.toExpiration(given);
    const metadata = checks.toMetadataJson(given.metadata);
    const { chunks, size } =
      value?.[Symbol.toStringTag] === 'ReadableStream'
        ? await require('internal/kv/streams').readValue(value)
        : takeValue(value);
    await writes.run('PUT', size, (done) => binding.put(this.#id, key, chunks, metadata, expiration, done));
  }

  /** @param {unknown} name */
  async delete(name) {
    if (arguments.length === 0) throw missingArguments('key');
    const key = checks.toKey('DELETE', name);
    await writes.run('DELETE', 0, (done) => binding.delete(this.#id, key, done));
  }

  /** @param {unknown} [options] */
  async list(options = undefined) {
    const given = toDictionary(options, 'options');
    const limit = checks.toListLimit(given.limit);
    const prefix = checks.toShortText('GET', given.prefix ?? '');
    const after = keyOfCursor(`${given.cursor ?? ''}`);
    // One entry more than the limit tells whether there is another page.
    const entries = await reads.run('GET', 0, (done) => binding.list(this.#id, prefix, after, limit + 1, done));
    const keys = entries.slice(0, limit).map(([name, , metadata, expiration]) => ({
      name,
      ...(expiration !== undefined && { expiration }),
      ...(metadata !== undefined && { metadata: JSON.parse(metadata) }),
    }));
    if (entries.length <= limit) return { keys, list_complete: true, cacheStatus: null };
    return { keys, list_complete: false, cursor: cursorOf(keys[limit - 1].name), cacheStatus: null };
  }

  /** @param {unknown} name @param {unknown} options */
  async #getOne(name, options) {
    const key = checks.toKey('GET', name);
    const type = checks.toType('GET', options);
    const asText = type === 'text' || type === 'json';
    const [entry] = await reads.run('GET', 0, (done) => binding.get(this.#id, [key], asText, done));
    return { value: entry === undefined ? null : convert(entry[1], type), json: entry?.[2] };
  }

  /**
   * @param {unknown[]} names
   * @param {unknown} options
   * @param {(value: unknown, metadataJson: string | undefined) => unknown} present Gives what a key maps to.
   */
  async #getSeveral(names, options, present) {
    const type = checks.toType('GET_BULK', options);
    const keys = checks.toKeys(names);
    const entries = await reads.run('GET_BULK', 0, (done) => binding.get(this.#id, keys, true, done));
    /** @type {Map<string, unknown>} */
    const values = new Map(keys.map((key) => [key, null]));
    try {
      for (const [key, value, json] of entries) values.set(key, present(convert(value, type), json));
    } catch {
      throw checks.failure('GET_BULK', 400, 'At least one of the requested keys corresponds to a non-json value');
    }
    return values;
  }
}
defineInterface(KvNamespace);

/**
 * A value that is no stream, in a form that the script cannot change before the native has copied it.
 * @type {(value: unknown) => { chunks: string | Uint8Array[], size: number }}
 */
function takeValue(value) {
  if (Object(value) !== value) {
    const text = `${value}`;
    return { chunks: text, size: checks.checkValueSize(buffer.utf8Length(text)) };
  }
  const bytes = viewBytes(value);
  if (bytes === undefined) {
    throw new TypeError(
      'KV put() accepts only strings, ArrayBuffers, ArrayBufferViews, and ReadableStreams as values.',
    );
  }
  const size = checks.checkValueSize(bytes.length);
  return { chunks: [writes.startsAtOnce(size) ? bytes : new Uint8Array(bytes)], size };
}

/** @type {(value: any, type: string) => unknown} */
function convert(value, type) {
  switch (type) {
    case 'json':
      if (value.length >= LONG_JSON) budget.endIfJsonIsTooLarge(value);
      return JSON.parse(value);
    case 'arrayBuffer':
      return value.buffer;
    case 'stream':
      return require('internal/kv/streams').streamOfValue(value);
    default:
      return value;
  }
}

/** @param {string} key The last key of a page. */
function cursorOf(key) {
  return recode(key, Encoding.utf8, Encoding.base64url);
}

/** @param {string} cursor */
function keyOfCursor(cursor) {
  const key = recode(cursor.slice(0, MAX_CURSOR_LENGTH), Encoding.base64url, Encoding.utf8);
  if (cursorOf(key) !== cursor) throw checks.failure('GET', 400, 'Invalid cursor. Use one that list() has returned.');
  return key;
}

/** @type {(text: string, from: number, to: number) => string} */
function recode(text, from, to) {
  const bytes = new Uint8Array(buffer.utf8Length(text));
  return buffer.decode(bytes, to, 0, buffer.encode(text, from, bytes, 0, bytes.length));
}

module.exports = { KvNamespace };
