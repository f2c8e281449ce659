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

/** @typedef {{ chunks: string | Uint8Array[], size: number }} ValueToWrite */

const nothing = () => undefined;

class KvNamespace {
  #id;

  /** @param {string} id */
  constructor(id) {
    this.#id = id;
    markAsUncloneable(this);
  }

  /** @param {unknown} key @param {unknown} [options] */
  get(key, options = undefined) {
    return rejecting(() => {
      if (arguments.length === 0) throw missingArguments('key');
      return Array.isArray(key) ? this.#getSeveral(key, options, false) : this.#getOne(key, options, false);
    });
  }

  /** @param {unknown} key @param {unknown} [options] */
  getWithMetadata(key, options = undefined) {
    return rejecting(() => {
      if (arguments.length === 0) throw missingArguments('key');
      return Array.isArray(key) ? this.#getSeveral(key, options, true) : this.#getOne(key, options, true);
    });
  }

  /** @param {unknown} key @param {unknown} value @param {unknown} [options] */
  put(key, value, options = undefined) {
    return rejecting(() => {
      if (arguments.length < 2) throw missingArguments('key', 'value');
      return this.#put(checks.toKey('PUT', key), value, toDictionary(options, 'options'));
    });
  }

  /** @param {unknown} key */
  delete(key) {
    return rejecting(() => {
      if (arguments.length === 0) throw missingArguments('key');
      return this.#delete(checks.toKey('DELETE', key));
    });
  }

  /** @param {unknown} [options] */
  async list(options = undefined) {
    const given = toDictionary(options, 'options');
    const limit = checks.toListLimit(given.limit);
    const prefix = checks.toShortText('GET', given.prefix ?? '');
    const after = keyOfCursor(`${given.cursor ?? ''}`);
    // One entry more than the limit tells whether there is another page.
    const keys = await reads.run(
      'GET',
      0,
      (done) => binding.list(this.#id, prefix, after, limit + 1, done),
      toListedKeys,
    );
    if (keys.length <= limit) return { keys, list_complete: true, cacheStatus: null };
    keys.pop();
    return { keys, list_complete: false, cursor: cursorOf(keys[limit - 1].name), cacheStatus: null };
  }

  /** @param {unknown} name @param {unknown} options @param {boolean} withMetadata */
  #getOne(name, options, withMetadata) {
    const key = checks.toKey('GET', name);
    const type = checks.toType('GET', options);
    const present = (/** @type {NativeKvEntry[]} */ [entry]) => {
      const value = entry === undefined ? null : convert(entry[1], type);
      return withMetadata ? { value, metadata: JSON.parse(entry?.[2] ?? 'null'), cacheStatus: null } : value;
    };
    return reads.run(
      'GET',
      0,
      (done) => binding.get(this.#id, [key], type === 'text' || type === 'json', done),
      present,
    );
  }

  /** @param {unknown[]} names @param {unknown} options @param {boolean} withMetadata */
  #getSeveral(names, options, withMetadata) {
    const type = checks.toType('GET_BULK', options);
    const keys = checks.toKeys(names);
    const present = (/** @type {NativeKvEntry[]} */ entries) => {
      /** @type {Map<string, unknown>} */
      const values = new Map(keys.map((key) => [key, null]));
      try {
        for (const [key, text, metadata] of entries) {
          const value = convert(text, type);
          values.set(key, withMetadata ? { value, metadata: JSON.parse(metadata ?? 'null') } : value);
        }
      } catch {
        throw checks.failure('GET_BULK', 400, 'At least one of the requested keys corresponds to a non-json value');
      }
      return values;
    };
    return reads.run('GET_BULK', 0, (done) => binding.get(this.#id, keys, true, done), present);
  }

  /** @param {string} key @param {any} value @param {Record<string, unknown>} options */
  #put(key, value, options) {
    const expiration = checks.toExpiration(options);
    const metadata = checks.toMetadataJson(options.metadata);
    const write = (/** @type {ValueToWrite} */ { chunks, size }) =>
      writes.run('PUT', size, (done) => binding.put(this.#id, key, chunks, metadata, expiration(), done), nothing);
    if (value?.[Symbol.toStringTag] !== 'ReadableStream') return write(takeValue(value));
    return require('internal/kv/streams').readValue(value).then(write);
  }

  /** @param {string} key */
  #delete(key) {
    return writes.run('DELETE', 0, (done) => binding.delete(this.#id, key, done), nothing);
  }
}
defineInterface(KvNamespace);

/**
 * Turns what `call` throws into a rejection. An async method would too, but would take twice the memory for each
 * call that waits.
 * @type {(call: () => Promise<unknown>) => Promise<unknown>}
 */
function rejecting(call) {
  try {
    return call();
  } catch (error) {
    return Promise.reject(error);
  }
}

/** @param {NativeKvEntry[]} entries */
function toListedKeys(entries) {
  return entries.map(([name, , metadata, expiration]) => ({
    name,
    ...(expiration !== undefined && { expiration }),
    ...(metadata !== undefined && { metadata: JSON.parse(metadata) }),
  }));
}

/**
 * A value that is no stream, in a form that the script cannot change before the native has copied it.
 * @type {(value: unknown) => ValueToWrite}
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
