// URLSearchParams, as the WHATWG standard defines it.

const { coded } = require('internal/errors/codes');
const { parseQuery, serializeQuery } = require('internal/url/query');
const { definePairIterable } = require('internal/webidl/pair_iterable');
const { defineInterface, invalidThis, missingArguments } = require('internal/webidl/common');

const { hostKey } = internalBinding('extras');

/** @typedef {[name: string, value: string]} Pair */

/**
 * Makes the `searchParams` of a URL.
 * @type {(search: string, onChange: () => void) => URLSearchParams}
 */
let createLinked;
/** @type {(params: any, search: string) => void} */
let reset;
/** @type {(params: any) => Pair[]} Throws for any other value, which Web IDL checks before the arguments. */
let pairsOf;

class URLSearchParams {
  /** @type {Pair[]} */
  #pairs;
  /** @type {(() => void) | undefined} */
  #onChange;

  static {
    createLinked = (search, onChange) => {
      const params = new URLSearchParams(search);
      params.#onChange = onChange;
      return params;
    };
    reset = (params, search) => {
      params.#pairs = parse(search);
    };
    pairsOf = (params) => {
      if (typeof params === 'object' && params !== null && #pairs in params) return params.#pairs;
      throw invalidThis('URLSearchParams');
    };
  }

  /** @param {any} init */
  constructor(init = '') {
    if (typeof init === 'string' || Object(init) !== init) this.#pairs = parse(`${init}`);
    else this.#pairs = init[Symbol.iterator] == null ? fromRecord(init) : fromSequence(init);
    // `markAsUncloneable(this)`, inlined for speed.
    /** @type {any} */ (this)[hostKey] = '';
  }

  get size() {
    return pairsOf(this).length;
  }

  /** @type {(name: unknown, value: unknown) => void} */
  append(name, value) {
    pairsOf(this);
    if (arguments.length < 2) throw missingArguments('name', 'value');
    const pair = toPair(name, value);
    this.#pairs.push(pair);
    this.#onChange?.();
  }

  /** @type {(name: unknown, value?: unknown) => void} */
  delete(name, value = undefined) {
    pairsOf(this);
    if (arguments.length < 1) throw missingArguments('name');
    const matches = matcher(name, value);
    this.#pairs = this.#pairs.filter((pair) => !matches(pair));
    this.#onChange?.();
  }

  /** @param {unknown} name */
  get(name) {
    pairsOf(this);
    if (arguments.length < 1) throw missingArguments('name');
    const wanted = `${name}`.toWellFormed();
    return this.#pairs.find((pair) => pair[0] === wanted)?.[1] ?? null;
  }

  /** @param {unknown} name */
  getAll(name) {
    pairsOf(this);
    if (arguments.length < 1) throw missingArguments('name');
    return this.#pairs.filter(matcher(name)).map((pair) => pair[1]);
  }

  /** @type {(name: unknown, value?: unknown) => boolean} */
  has(name, value = undefined) {
    pairsOf(this);
    if (arguments.length < 1) throw missingArguments('name');
    return this.#pairs.some(matcher(name, value));
  }

  /** @type {(name: unknown, value: unknown) => void} */
  set(name, value) {
    pairsOf(this);
    if (arguments.length < 2) throw missingArguments('name', 'value');
    const pair = toPair(name, value);
    const first = this.#pairs.findIndex((other) => other[0] === pair[0]);
    if (first === -1) this.#pairs.push(pair);
    else this.#pairs = this.#pairs.with(first, pair).filter((other) => other === pair || other[0] !== pair[0]);
    this.#onChange?.();
  }

  sort() {
    pairsOf(this).sort(([left], [right]) => Number(left > right) - Number(left < right));
    this.#onChange?.();
  }

  toString() {
    return serialize(this);
  }

  /** @type {(depth: number | null, options: any, inspect: Function) => string} */
  [Symbol.for('nodejs.util.inspect.custom')](depth, options, inspect) {
    const pairs = pairsOf(this);
    if (depth !== null && depth < 0) return options.stylize('[Object]', 'special');
    const entries = pairs.map((pair) => pair.map((text) => inspect(text, options)).join(' => '));
    const { name } = this.constructor;
    const line = entries.join(', ');
    if (line === '') return `${name} {}`;
    const width = require('internal/inspect/index').stripVTControlCharacters(line).length;
    return width > options.breakLength ? `${name} {\n  ${entries.join(',\n  ')} }` : `${name} { ${line} }`;
  }
}
defineInterface(URLSearchParams);
definePairIterable(URLSearchParams, (params) => pairsOf(params));

/** @param {string} search */
function parse(search) {
  return parseQuery(search[0] === '?' ? search.slice(1) : search);
}

/** @type {(sequence: any) => Pair[]} */
function fromSequence(sequence) {
  if (typeof sequence[Symbol.iterator] !== 'function') {
    throw coded(TypeError, 'ERR_ARG_NOT_ITERABLE', 'Query pairs must be iterable');
  }
  return Array.from(sequence, (/** @type {any} */ item) => {
    const parts = Object(item) === item && typeof item[Symbol.iterator] === 'function' ? [...item] : [];
    if (parts.length === 2) return toPair(parts[0], parts[1]);
    throw coded(TypeError, 'ERR_INVALID_TUPLE', 'Each query pair must be an iterable [name, value] tuple');
  });
}

/** @type {(record: any) => Pair[]} */
function fromRecord(record) {
  /** @type {Pair[]} */
  const pairs = [];
  let isRenamed = false;
  for (const key of Reflect.ownKeys(record)) {
    if (!Object.prototype.propertyIsEnumerable.call(record, key)) continue;
    const pair = toPair(key, record[key]);
    isRenamed ||= pair[0] !== key;
    pairs.push(pair);
  }
  // Keys that differ only in their lone surrogates become one.
  return isRenamed ? [...new Map(pairs)] : pairs;
}

/** @type {(name: unknown, value: unknown) => Pair} */
function toPair(name, value) {
  return [`${name}`.toWellFormed(), `${value}`.toWellFormed()];
}

/**
 * Returns a test for pairs with this name, and with this value if one is given.
 * @type {(name: unknown, value?: unknown) => (pair: Pair) => boolean}
 */
function matcher(name, value) {
  const wanted = toPair(name, value);
  return (pair) => pair[0] === wanted[0] && (value === undefined || pair[1] === wanted[1]);
}

/** @type {(params: unknown) => string} */
function serialize(params) {
  return serializeQuery(pairsOf(params));
}

module.exports = { URLSearchParams, createLinked, reset, serialize };
