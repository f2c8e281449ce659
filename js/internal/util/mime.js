// `util.MIMEType` and `util.MIMEParams`, after "parse a MIME type" in the MIME Sniffing standard.

const { coded } = require('internal/errors/codes');

const NOT_TOKEN = /[^\w!#$%&'*+.^`|~-]/;
const NOT_VALUE = /[^\t -~\x80-\xff]/;
/** A name, then a quoted value (and whatever follows it) or a bare one. */
const PARAMETER = /;[\t\n\r ]*([^;=]*)(?:=(?:"((?:[^"\\]|\\.?)*)[^;]*|([^;]*)))?/gsy;

class MIMEParams {
  /** @type {Map<string, string>} */
  #values = new Map();

  /** @param {unknown} name */
  delete(name) {
    this.#values.delete(lower(name));
  }

  /** @param {unknown} name */
  get(name) {
    return this.#values.get(lower(name)) ?? null;
  }

  /** @param {unknown} name */
  has(name) {
    return this.#values.has(lower(name));
  }

  /** @type {(name: unknown, value: unknown) => void} */
  set(name, value) {
    const key = toToken(`${name}`, 'parameter name');
    const text = `${value}`;
    if (NOT_VALUE.test(text)) throw syntaxError('parameter value', text, text.search(NOT_VALUE));
    this.#values.set(key, text);
  }

  entries() {
    return this.#values.entries();
  }

  keys() {
    return this.#values.keys();
  }

  values() {
    return this.#values.values();
  }

  toString() {
    const quote = (/** @type {string} */ value) => (isToken(value) ? value : `"${value.replace(/["\\]/g, '\\$&')}"`);
    return Array.from(this.#values, ([name, value]) => `${name}=${quote(value)}`).join(';');
  }
}

class MIMEType {
  #type;
  #subtype;
  #params = new MIMEParams();

  /** @param {unknown} input */
  constructor(input) {
    const whole = `${input}`;
    const text = trimEnd(whole.replace(/^[\t\n\r ]+/, ''));
    const [essence] = text.split(';', 1);
    const slash = essence.indexOf('/');
    if (slash === -1) throw syntaxError('type', whole, essence.search(NOT_TOKEN));
    this.#type = toToken(essence.slice(0, slash), 'type', whole);
    this.#subtype = toToken(trimEnd(essence.slice(slash + 1)), 'subtype', whole);
    for (const [, name, quoted, bare = ''] of text.slice(essence.length).matchAll(PARAMETER)) {
      const value = quoted?.replace(/\\(.)/gs, '$1') ?? trimEnd(bare);
      const isValid = isToken(name) && !NOT_VALUE.test(value) && (quoted !== undefined || value !== '');
      if (isValid && !this.#params.has(name)) this.#params.set(name, value);
    }
  }

  get type() {
    return this.#type;
  }

  set type(value) {
    this.#type = toToken(`${value}`, 'type');
  }

  get subtype() {
    return this.#subtype;
  }

  set subtype(value) {
    this.#subtype = toToken(`${value}`, 'subtype');
  }

  get essence() {
    return `${this.#type}/${this.#subtype}`;
  }

  get params() {
    return this.#params;
  }

  toString() {
    const params = this.#params.toString();
    return params === '' ? this.essence : `${this.essence};${params}`;
  }
}

Object.defineProperty(MIMEParams.prototype, Symbol.iterator, {
  value: MIMEParams.prototype.entries,
  writable: true,
  configurable: true,
});
for (const { prototype } of [MIMEParams, MIMEType]) {
  Object.defineProperty(prototype, 'toJSON', { value: prototype.toString, writable: true, configurable: true });
}

/** @param {string} text */
function isToken(text) {
  return text !== '' && !NOT_TOKEN.test(text);
}

/** @type {(text: string, part: string, whole?: string) => string} */
function toToken(text, part, whole = text) {
  if (!isToken(text)) throw syntaxError(part, whole, text.search(NOT_TOKEN));
  return lower(text);
}

/** @param {unknown} text */
function lower(text) {
  return `${text}`.replace(/[A-Z]+/g, (letters) => letters.toLowerCase());
}

/**
 * Trims trailing HTTP whitespace with a loop, since a regular expression would take quadratic time.
 * @param {string} text
 */
function trimEnd(text) {
  let end = text.length;
  while (end > 0 && '\t\n\r '.includes(text[end - 1])) end--;
  return text.slice(0, end);
}

/** @type {(part: string, text: string, index: number) => Error} */
function syntaxError(part, text, index) {
  return coded(
    TypeError,
    'ERR_INVALID_MIME_SYNTAX',
    `The MIME syntax for a ${part} in "${text}" is invalid${index === -1 ? '' : ` at ${index}`}`,
  );
}

module.exports = { MIMEParams, MIMEType };
