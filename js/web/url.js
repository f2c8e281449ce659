// URL, as the WHATWG standard defines it. Its setters and URLSearchParams are loaded on demand.

const { coded } = require('internal/errors/codes');
const { inspectMembers } = require('internal/inspect/members');
const { SPECIAL_PROTOCOLS, UrlRecord, parseRecord } = require('internal/url/record');
const { defineInterface, missingArguments } = require('internal/webidl/common');

const { hostKey } = internalBinding('extras');

/** @typedef {InstanceType<typeof UrlRecord>} Record */

/** @type {Record | undefined} Hands what `URL.parse` found to the constructor. */
let alreadyParsed;
/** @type {typeof import('web/url_search_params') | undefined} */
let loadedSearchParams;

class URL {
  #record;
  /** @type {object | undefined} */
  #searchParams;
  /**
   * Set until the changes are written into the record. Serializing after each would make a run of `append` calls
   * quadratic.
   */
  #searchParamsChanged = false;

  /** @param {unknown} url @param {unknown} [base] */
  constructor(url, base = undefined) {
    if (arguments.length === 0) throw missingArguments('url');
    this.#record = alreadyParsed ?? parseOrThrow(`${url}`, toBase(base));
    alreadyParsed = undefined;
    // `markAsUncloneable(this)`, inlined for speed.
    /** @type {any} */ (this)[hostKey] = '';
  }

  /** @param {unknown} url @param {unknown} [base] */
  static parse(url, base = undefined) {
    if (arguments.length === 0) throw missingArguments('url');
    alreadyParsed = parseRecord(`${url}`, toBase(base));
    return alreadyParsed ? new URL(url) : null;
  }

  /** @param {unknown} url @param {unknown} [base] */
  static canParse(url, base = undefined) {
    if (arguments.length === 0) throw missingArguments('url');
    return parseRecord(`${url}`, toBase(base)) !== undefined;
  }

  /** @type {(blob: unknown) => string} */
  static createObjectURL(blob) {
    return require('web/blob').createObjectURL(blob);
  }

  /** @param {unknown} url */
  static revokeObjectURL(url) {
    if (arguments.length === 0) throw missingArguments('url');
    require('web/blob').revokeObjectURL(url);
  }

  get href() {
    return this.#current.href;
  }
  set href(value) {
    this.#record = parseOrThrow(`${value}`, undefined);
    this.#resetSearchParams();
  }

  get origin() {
    return originOf(this.#record);
  }

  get protocol() {
    return this.#record.protocol;
  }
  set protocol(value) {
    this.#set('protocol', value);
  }

  get username() {
    return this.#record.username;
  }
  set username(value) {
    this.#set('username', value);
  }

  get password() {
    return this.#record.password;
  }
  set password(value) {
    this.#set('password', value);
  }

  get host() {
    return this.#record.host;
  }
  set host(value) {
    this.#set('host', value);
  }

  get hostname() {
    return this.#record.hostname;
  }
  set hostname(value) {
    this.#set('hostname', value);
  }

  get port() {
    return this.#record.port;
  }
  set port(value) {
    this.#set('port', value);
  }

  get pathname() {
    return this.#record.pathname;
  }
  set pathname(value) {
    this.#set('pathname', value);
  }

  get search() {
    return this.#current.search;
  }
  set search(value) {
    this.#set('search', value);
    this.#resetSearchParams();
  }

  get searchParams() {
    this.#searchParams ??= searchParamsModule().createLinked(this.#record.search, () => {
      this.#searchParamsChanged = true;
    });
    return this.#searchParams;
  }

  get hash() {
    return this.#record.hash;
  }
  set hash(value) {
    this.#set('hash', value);
  }

  toString() {
    return this.#current.href;
  }
  toJSON() {
    return this.#current.href;
  }

  /** The record, with any changes to `searchParams` written into it. */
  get #current() {
    if (this.#searchParamsChanged) {
      const { href, searchStart, hashStart } = this.#record;
      const query = searchParamsModule().serialize(this.#searchParams);
      this.#record = new UrlRecord(href.slice(0, searchStart) + (query && `?${query}`) + href.slice(hashStart));
      this.#searchParamsChanged = false;
    }
    return this.#record;
  }

  /** @type {(part: keyof typeof import('internal/url/setters').setters, value: unknown) => void} */
  #set(part, value) {
    const text = `${value}`;
    this.#record = require('internal/url/setters').setters[part](this.#current, text) ?? this.#record;
  }

  #resetSearchParams() {
    this.#searchParamsChanged = false;
    if (this.#searchParams) searchParamsModule().reset(this.#searchParams, this.#record.search);
  }
}
defineInterface(URL);
inspectMembers(
  URL,
  Object.keys(URL.prototype).filter((name) => !name.startsWith('to')),
);

/** @type {(input: string, base: string | undefined) => Record} */
function parseOrThrow(input, base) {
  const record = parseRecord(input, base);
  if (record) return record;
  throw Object.assign(coded(TypeError, 'ERR_INVALID_URL', 'Invalid URL'), { input }, base !== undefined && { base });
}

/** @param {unknown} base */
function toBase(base) {
  return base === undefined ? undefined : `${base}`;
}

/** @type {(record: Record) => string} */
function originOf(record) {
  const { protocol, href, hostStart, protocolEnd, pathStart } = record;
  if (protocol === 'blob:') {
    const inner = parseRecord(record.pathname);
    return inner?.protocol === 'http:' || inner?.protocol === 'https:' ? originOf(inner) : 'null';
  }
  if (!SPECIAL_PROTOCOLS.includes(protocol) || protocol === 'file:') return 'null';
  return hostStart === protocolEnd + 2 ? href.slice(0, pathStart) : `${protocol}//${record.host}`;
}

function searchParamsModule() {
  return (loadedSearchParams ??= require('web/url_search_params'));
}

/**
 * Whether a value is a URL. As in Node, another implementation's URL counts, and a result of the legacy `url.parse`
 * does not.
 * @type {(value: any) => boolean}
 */
function isURL(value) {
  return Boolean(value?.href && value.protocol && value.auth === undefined && value.path === undefined);
}

module.exports = {
  URL,
  get URLSearchParams() {
    return searchParamsModule().URLSearchParams;
  },
  isURL,
};
