// Headers, as the Fetch standard defines it. As on other servers, no name is forbidden.

const { coded, invalidArgType, invalidArgValue } = require('internal/errors/codes');
const { deleteHeader, getHeader, setHeader, sortAndCombine } = require('internal/fetch/header_list');
const { definePairIterable } = require('internal/webidl/pair_iterable');
const { defineInterface, missingArguments } = require('internal/webidl/common');

const { hostKey } = internalBinding('extras');

const TOKEN = /^[\w!#$%&'*+.^`|~-]+$/;
/** Most values are printable ASCII with no space at either end, and need no other check. */
const PLAIN_VALUE = /^(?! )[ -~]*(?<! )$/;

/** @type {Map<string, string>} Valid names, each with its lower case. A program uses the same few again and again. */
const knownNames = new Map();
const MAX_KNOWN_NAMES = 128;
const MAX_KNOWN_LENGTH = 64;

/**
 * Makes a Headers that is a view of the list, without copying the list.
 * @type {(list: string[], immutable: boolean) => Headers}
 */
let wrapHeaders;
/**
 * Makes a new header list from the argument of `new Headers`.
 * @type {(init: unknown) => string[]}
 */
let toHeaderList;

class Headers {
  /** @type {string[]} */
  #list;
  #immutable = false;
  /** @type {[string, string][] | undefined} */
  #sorted;

  /** @param {unknown} [init] */
  constructor(init = undefined) {
    // `markAsUncloneable(this)`, inlined for speed.
    /** @type {any} */ (this)[hostKey] = '';
    this.#list = init === undefined ? [] : toHeaderList(init);
  }

  static {
    definePairIterable(Headers, (headers) => {
      headers.#sorted ??= sortAndCombine(headers.#list);
      return headers.#sorted;
    });
    const iterate = Reflect.get(Headers.prototype, Symbol.iterator);

    wrapHeaders = (list, immutable) => {
      const headers = new Headers();
      headers.#list = list;
      headers.#immutable = immutable;
      return headers;
    };
    toHeaderList = (/** @type {any} */ init) => {
      if (!isObject(init)) throw invalidArgType('headers', 'an object or an iterable of pairs', init);
      const method = init[Symbol.iterator];
      if (method === undefined || method === null) return fromRecord(init);
      return method === iterate && #list in init ? init.#list.slice() : fromSequence(init);
    };
  }

  /** @type {(name: unknown, value: unknown) => void} */
  append(name, value) {
    if (arguments.length < 2) throw missingArguments('name', 'value');
    const key = toName(name);
    const text = toValue(value);
    this.#listForWriting().push(key, text);
  }

  /** @param {unknown} name */
  delete(name) {
    if (arguments.length < 1) throw missingArguments('name');
    const key = toName(name);
    deleteHeader(this.#listForWriting(), key);
  }

  /** @param {unknown} name */
  get(name) {
    if (arguments.length < 1) throw missingArguments('name');
    return getHeader(this.#list, toName(name));
  }

  getSetCookie() {
    return this.#list.filter((_, index, list) => index % 2 === 1 && list[index - 1] === 'set-cookie');
  }

  /** @param {unknown} name */
  has(name) {
    if (arguments.length < 1) throw missingArguments('name');
    return getHeader(this.#list, toName(name)) !== null;
  }

  /** @type {(name: unknown, value: unknown) => void} */
  set(name, value) {
    if (arguments.length < 2) throw missingArguments('name', 'value');
    const key = toName(name);
    const text = toValue(value);
    setHeader(this.#listForWriting(), key, text);
  }

  /** @type {(depth: number | null, options: any, inspect: Function) => unknown} */
  [Symbol.for('nodejs.util.inspect.custom')](depth, options, inspect) {
    const entries = sortAndCombine(this.#list).map(([name]) => [name, getHeader(this.#list, name)]);
    return `Headers ${inspect(Object.fromEntries(entries), { ...options, depth })}`;
  }

  #listForWriting() {
    if (this.#immutable) {
      throw coded(TypeError, 'ERR_INVALID_STATE', 'These headers are immutable; copy them with new Headers(headers)');
    }
    this.#sorted = undefined;
    return this.#list;
  }
}
defineInterface(Headers);

/** @param {any} record */
function fromRecord(record) {
  const list = [];
  for (const key of Reflect.ownKeys(record)) {
    if (Object.prototype.propertyIsEnumerable.call(record, key)) list.push(toName(key), toValue(record[key]));
  }
  return list;
}

/** @param {Iterable<any>} sequence */
function fromSequence(sequence) {
  const list = [];
  for (const item of sequence) {
    const pair = isObject(item) ? [...item] : [];
    if (pair.length !== 2) {
      throw coded(TypeError, 'ERR_INVALID_TUPLE', 'Each header must be an iterable [name, value] pair');
    }
    list.push(toName(pair[0]), toValue(pair[1]));
  }
  return list;
}

/** @param {unknown} value */
function isObject(value) {
  return typeof value === 'object' ? value !== null : typeof value === 'function';
}

/** @param {unknown} name */
function toName(name) {
  const text = `${name}`;
  return knownNames.get(text) ?? checkName(text);
}

/** @param {string} text */
function checkName(text) {
  if (!TOKEN.test(text)) throw invalidArgValue('name', text, 'is an invalid header name');
  const name = text.toLowerCase();
  if (knownNames.size === MAX_KNOWN_NAMES) knownNames.clear();
  if (text.length <= MAX_KNOWN_LENGTH) knownNames.set(text, name);
  return name;
}

/** @param {unknown} value */
function toValue(value) {
  const text = `${value}`;
  if (PLAIN_VALUE.test(text)) return text;
  const trimmed = /[^\t\n\r ](?:.*[^\t\n\r ])?/s.exec(text)?.[0] ?? '';
  // oxlint-disable-next-line no-control-regex
  if (/[\0\n\r\u0100-\uffff]/.test(trimmed)) throw invalidArgValue('value', text, 'is an invalid header value');
  return trimmed;
}

module.exports = { Headers, TOKEN, toHeaderList, wrapHeaders };
