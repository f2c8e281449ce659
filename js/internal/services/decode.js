// Reads a value from another tenant, in the form that `format.js` describes.
//
// The sender may have written anything. So every object is made by its public constructor, each byte is used once, and
// the memory that the value takes is counted before it is taken.

const { ERROR_CLASSES, Tag, define, malformed, tooLarge } = require('internal/services/format');

const binding = internalBinding('services');
const { parse } = JSON;

/** @typedef {import('internal/fetch/body').Feed} Feed */

/** The value of JSON of this length is too small to be worth measuring. */
const SHORT = 4 << 10;

/** About how many bytes of heap an object takes, beyond its JSON. An error has a stack, and a Request many parts. */
const SMALL_OBJECT = 64;
const COLLECTION = 256;
const LARGE_OBJECT = 2048;

/**
 * How many characters the patterns of one value's regular expressions may have together. Nothing can interrupt V8 while
 * it parses one, and under the flags `u` and `v` a range or a Unicode property can take it milliseconds.
 */
const PATTERN_ROOM = 16_384;
const UNICODE_CHARACTER_COST = 16;
const PROPERTY_COST = 1024;

const VIEW_TYPES =
  /^(?:DataView|(?:Int|Uint)(?:8|16|32)Array|Uint8ClampedArray|Float(?:16|32|64)Array|Big(?:Int|Uint)64Array)$/;

const NO_BYTES = new Uint8Array(0);

/** @type {(json: string, bytes?: Uint8Array, feed?: Feed) => any} `feed` is for the value's stream. */
function decode(json, bytes = NO_BYTES, feed = undefined) {
  const room = json.length <= SHORT ? Infinity : binding.roomForValue(json);
  if (room < 0) throw noRoom();
  return new Decoder(room, bytes, feed).decode(parse(json));
}

function noRoom() {
  return tooLarge('a quarter of the "memory" limit of the tenant that receives them');
}

class Decoder {
  /** @type {unknown[]} */
  #objects = [];
  #room;
  #bytes;
  #position = 0;
  #patternRoom = PATTERN_ROOM;
  #feed;

  /** @param {number} room @param {Uint8Array} bytes @param {Feed | undefined} feed */
  constructor(room, bytes, feed) {
    this.#room = room;
    this.#bytes = bytes;
    this.#feed = feed;
  }

  /** @type {(node: any) => any} Turns a tree from `JSON.parse` into its value, in place where it can. */
  decode(node) {
    if (typeof node !== 'object' || node === null) return node;
    if (!Array.isArray(node)) return this.#decodeRecord(this.#remember(node, 0));
    const tag = node.pop();
    switch (tag) {
      case Tag.array:
        return this.#decodeItems(this.#remember(node, 0));
      case Tag.arrayWithProperties: {
        const properties = node.pop();
        const { length } = node;
        this.#addProperties(this.#decodeItems(this.#remember(node, 0)), properties, []);
        if (node.length !== length) throw malformed();
        return node;
      }
      case Tag.undefined:
        return undefined;
      case Tag.reference:
        return this.#objects.at(node[0]);
      case Tag.number:
        return Number(node[0]);
      case Tag.bigint:
        // Hexadecimal digits, unlike decimal ones, are read in linear time.
        return node[0] ? -BigInt(`0x${node[1]}`) : BigInt(`0x${node[1]}`);
      case Tag.map:
        return this.#decodeMap(node);
      case Tag.set: {
        const set = this.#remember(new Set(), COLLECTION + (node.length * SMALL_OBJECT) / 2);
        for (const item of node) set.add(this.decode(item));
        return set;
      }
      case Tag.error:
        return this.#decodeError(node);
      default: {
        // The object gets its number before any object inside it, such as the buffer of a view.
        const number = this.#objects.length;
        this.#remember(undefined, 0);
        this.#objects[number] = this.#decodeBuiltin(tag, node) ?? this.#decodeWebObject(tag, node);
        return this.#objects[number];
      }
    }
  }

  /** @type {<T>(object: T, bytes: number) => T} */
  #remember(object, bytes) {
    this.#count(bytes);
    this.#objects.push(object);
    return object;
  }

  /** @param {number} bytes */
  #count(bytes) {
    this.#room -= bytes;
    if (this.#room < 0) throw noRoom();
  }

  /** @param {Record<string, unknown>} record Each key is an own property already, so assigning runs no setter. */
  #decodeRecord(record) {
    for (const key of Object.keys(record)) {
      if (typeof record[key] === 'object') record[key] = this.decode(record[key]);
    }
    return record;
  }

  /** @param {any[]} items */
  #decodeItems(items) {
    for (let index = 0; index < items.length; index++) {
      const item = items[index];
      if (typeof item !== 'object' || item === null) continue;
      if (Array.isArray(item) && item.at(-1) === Tag.hole) Reflect.deleteProperty(items, index);
      else items[index] = this.decode(item);
    }
    return items;
  }

  /** @param {unknown[]} items */
  #decodeMap(items) {
    const map = this.#remember(new Map(), COLLECTION + (items.length * SMALL_OBJECT) / 2);
    for (let index = 0; index < items.length; index += 2) {
      map.set(this.decode(items[index]), this.decode(items[index + 1]));
    }
    return map;
  }

  /** @param {any[]} node */
  #decodeError([name, message, kind, hidden, properties]) {
    const Class = ERROR_CLASSES.at(kind) ?? Error;
    const error = this.#remember(Reflect.construct(Error, [`${message}`], Class), LARGE_OBJECT);
    if (error.name !== name) define(error, 'name', `${name}`, false);
    Error.captureStackTrace(error, decode);
    return this.#addProperties(error, properties, hidden);
  }

  /** @type {(object: object, properties: any, hidden: string[]) => object} */
  #addProperties(object, properties, hidden) {
    // Listing the keys of a string would make a string for each of its characters.
    if (typeof properties !== 'object' || !Array.isArray(hidden)) throw malformed();
    const hiddenKeys = new Set(hidden);
    for (const key of Object.keys(properties)) {
      this.#count(SMALL_OBJECT);
      define(object, key, this.decode(properties[key]), !hiddenKeys.has(key));
    }
    return object;
  }

  /** @type {(tag: number, node: any[]) => object | undefined} */
  #decodeBuiltin(tag, node) {
    this.#count(tag === Tag.date || tag === Tag.boxed ? SMALL_OBJECT : COLLECTION);
    switch (tag) {
      case Tag.date:
        return new Date(Number(this.decode(node[0])));
      case Tag.boxed:
        return Object(this.decode(node[0]));
      case Tag.regExp:
        return this.#decodeRegExp(`${node[0]}`, `${node[1]}`);
      case Tag.buffer:
        return this.#takeBytes(node[0]).buffer;
      case Tag.view: {
        const [type, source] = node;
        const buffer = typeof source === 'number' ? this.#takeBytes(source).buffer : this.decode(source);
        // Given anything but a buffer, the constructor would take it for a length.
        if (!VIEW_TYPES.test(type) || !(buffer instanceof ArrayBuffer)) throw malformed();
        return new (Reflect.get(globalThis, type))(buffer);
      }
    }
    return undefined;
  }

  /** @type {(source: string, flags: string) => RegExp} */
  #decodeRegExp(source, flags) {
    const isUnicode = /[uv]/.test(flags);
    this.#patternRoom -= source.length * (isUnicode ? UNICODE_CHARACTER_COST : 1);
    if (this.#patternRoom >= 0 && isUnicode) this.#patternRoom -= (source.match(/\\p/gi)?.length ?? 0) * PROPERTY_COST;
    if (this.#patternRoom < 0) throw tooLarge(`${PATTERN_ROOM} characters of regular expressions`);
    return new RegExp(source, flags);
  }

  /** @type {(tag: number, node: any[]) => object} */
  #decodeWebObject(tag, node) {
    this.#count(LARGE_OBJECT);
    switch (tag) {
      case Tag.domException:
        return new (require('web/dom_exception').DOMException)(node[1], `${node[0]}`);
      case Tag.blob: {
        const [length, type, name, lastModified] = node;
        const file = name === null ? undefined : { name, lastModified };
        return require('web/blob').deserialize({ bytes: this.#takeBytes(length), type, file });
      }
      case Tag.headers:
        return new (require('web/headers').Headers)(this.#toPairs(node));
      case Tag.request: {
        const [url, method, redirect, headers, body] = node;
        const init = { method, redirect, headers: this.#toPairs(headers), body: this.#takeBody(body) };
        return new (require('web/request').Request)(url, init);
      }
      case Tag.response: {
        const [status, statusText, isEncoded, headers, body] = node;
        const encodeBody = isEncoded ? 'manual' : 'automatic';
        const init = { status, statusText, encodeBody, headers: this.#toPairs(headers) };
        return new (require('web/response').Response)(this.#takeBody(body), init);
      }
      case Tag.stream:
        return this.#takeStream();
    }
    throw malformed();
  }

  /** @param {unknown} list Names and values by turns. */
  #toPairs(list) {
    if (!Array.isArray(list)) throw malformed();
    this.#count(list.length * SMALL_OBJECT);
    return Array.from({ length: list.length / 2 }, (_, index) => [list[2 * index], list[2 * index + 1]]);
  }

  /** @param {any} length Returns the next bytes, in a buffer of their own. */
  #takeBytes(length) {
    const start = this.#position;
    if (!Number.isInteger(length) || length < 0 || length > this.#bytes.length - start) throw malformed();
    this.#position += length;
    return length > 0 && length === this.#bytes.length ? this.#bytes : this.#bytes.slice(start, start + length);
  }

  /** @param {unknown} body */
  #takeBody(body) {
    if (body === null) return null;
    return typeof body === 'number' ? this.#takeBytes(body) : this.#takeStream();
  }

  #takeStream() {
    const feed = this.#feed;
    if (feed === undefined) throw malformed();
    this.#feed = undefined;
    return require('internal/fetch/body_streams').streamOf(feed);
  }
}

module.exports = { decode, noRoom };
