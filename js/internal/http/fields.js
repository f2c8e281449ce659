// The header fields of an outgoing message, until its head is written.

const { coded, invalidArgType } = require('internal/errors/codes');
const { validateHeaderName, validateHeaderValue } = require('internal/http/syntax');
const { validateString } = require('internal/errors/validators');

/** The key, on a message, of its header fields: `null`, or a Map from lower-case names to `[name, value]`. */
const fields = Symbol('fields');

/** @type {(message: any, verb: string) => void} */
function checkUnsent(message, verb) {
  if (message._header) {
    throw coded(Error, 'ERR_HTTP_HEADERS_SENT', `Cannot ${verb} headers after they are sent to the client`);
  }
}

/** @type {(message: any, name: string, value: unknown) => void} */
function store(message, name, value) {
  message[fields] ??= new Map();
  message[fields].set(name.toLowerCase(), [name, value]);
}

/** @type {ThisType<any> & Record<string, unknown>} */
const fieldMembers = {
  /** @type {(name: string, value: unknown) => unknown} */
  setHeader(name, value) {
    checkUnsent(this, 'set');
    validateHeaderName(name);
    validateHeaderValue(name, value);
    store(this, name, value);
    return this;
  },

  /** @param {any} headers */
  setHeaders(headers) {
    checkUnsent(this, 'set');
    if (Array.isArray(headers) || typeof headers?.keys !== 'function' || typeof headers.get !== 'function') {
      throw invalidArgType('headers', 'an instance of Headers or Map', headers);
    }
    const cookies = [];
    for (const [name, value] of headers) {
      if (name === 'set-cookie') cookies.push(value);
      else this.setHeader(name, value);
    }
    if (cookies.length > 0) this.setHeader('set-cookie', cookies.flat());
    return this;
  },

  /** @type {(name: string, value: unknown) => unknown} */
  appendHeader(name, value) {
    checkUnsent(this, 'append');
    validateHeaderName(name);
    validateHeaderValue(name, value);
    const field = this[fields]?.get(name.toLowerCase());
    if (field === undefined) return this.setHeader(name, value);
    field[1] = [field[1], value].flat();
    return this;
  },

  /** @param {string} name */
  getHeader(name) {
    validateString(name, 'name');
    return this[fields]?.get(name.toLowerCase())?.[1];
  },

  /** @param {string} name */
  hasHeader(name) {
    validateString(name, 'name');
    return this[fields]?.has(name.toLowerCase()) ?? false;
  },

  getHeaderNames() {
    return Array.from(this[fields]?.keys() ?? []);
  },

  getRawHeaderNames() {
    return Array.from(this[fields]?.values() ?? [], (field) => field[0]);
  },

  getHeaders() {
    const all = Object.create(null);
    for (const [key, field] of this[fields] ?? []) all[key] = field[1];
    return all;
  },

  /**
   * Removing a field that is added by default also stops it from being added.
   * @param {string} name
   */
  removeHeader(name) {
    validateString(name, 'name');
    checkUnsent(this, 'remove');
    const key = name.toLowerCase();
    if (key === 'connection') this._removedConnection = true;
    else if (key === 'content-length') this._removedContLen = true;
    else if (key === 'transfer-encoding') this._removedTE = true;
    else if (key === 'date') this.sendDate = false;
    this[fields]?.delete(key);
  },

  get headersSent() {
    return Boolean(this._header);
  },
};

module.exports = { checkUnsent, fieldMembers, fields };
