// node:querystring. `parse` and `stringify` look up `unescape` and `escape` on the module, where a script may replace
// them.

const { coded } = require('internal/errors/codes');

/** @typedef {(text: string) => string} Codec */

/**
 * @type {(
 *   query: unknown,
 *   separator?: unknown,
 *   equals?: unknown,
 *   options?: { maxKeys?: number, decodeURIComponent?: Codec },
 * ) => Record<string, any>}
 */
function parse(query, separator, equals, options) {
  const result = Object.create(null);
  if (typeof query !== 'string') return result;
  const maxKeys = typeof options?.maxKeys === 'number' ? options.maxKeys : 1000;
  const custom = typeof options?.decodeURIComponent === 'function' ? options.decodeURIComponent : querystring.unescape;
  const decode =
    custom === unescape
      ? decodeField
      : (/** @type {string} */ text) => text && decodeWith(custom, text.replaceAll('+', '%20'));
  const assignment = String(equals || '=');

  for (const pair of query.split(String(separator || '&'), maxKeys > 0 && maxKeys < 2 ** 32 ? maxKeys : undefined)) {
    if (pair === '') continue;
    const split = pair.indexOf(assignment);
    const key = decode(split === -1 ? pair : pair.slice(0, split));
    const value = split === -1 ? '' : decode(pair.slice(split + assignment.length));
    const earlier = result[key];
    if (Array.isArray(earlier)) earlier.push(value);
    else result[key] = earlier === undefined ? value : [earlier, value];
  }
  return result;
}

/** @type {Codec} */
function decodeField(text) {
  if (text.includes('+')) text = text.replaceAll('+', ' ');
  return /%[\da-f]{2}/i.test(text) ? unescape(text) : text;
}

/**
 * Calls `decode`. If that throws, the text is decoded leniently, with malformed escapes kept as they are.
 * @type {(decode: Codec, text: string, decodeSpaces?: boolean) => string}
 */
function decodeWith(decode, text, decodeSpaces) {
  try {
    return decode(text);
  } catch {
    return unescapeBuffer(text, decodeSpaces).toString();
  }
}

/** @type {(text: string, decodeSpaces?: boolean) => string} */
function unescape(text, decodeSpaces) {
  return decodeWith(decodeURIComponent, text, decodeSpaces);
}

/** @type {(text: string, decodeSpaces?: boolean) => Uint8Array} */
function unescapeBuffer(text, decodeSpaces) {
  const { Buffer } = require('node/buffer');
  // The split leaves each pair of hex digits at an odd index.
  const parts = (decodeSpaces ? text.replaceAll('+', ' ') : text).split(/%([\da-f]{2})/i);
  return Buffer.concat(parts.map((part, index) => Buffer.from(part, index % 2 === 1 ? 'hex' : 'utf8')));
}

/** @type {(object: any, separator?: string, equals?: string, options?: { encodeURIComponent?: Codec }) => string} */
function stringify(object, separator, equals, options) {
  if (typeof object !== 'object' || object === null) return '';
  const encode = typeof options?.encodeURIComponent === 'function' ? options.encodeURIComponent : querystring.escape;
  let query;
  for (const key of Object.keys(object)) {
    const values = object[key];
    const prefix = encode(key) + (equals || '=');
    for (const value of Array.isArray(values) ? values : [values]) {
      query = (query === undefined ? '' : query + (separator || '&')) + prefix + encode(toField(value));
    }
  }
  return query ?? '';
}

/** @param {unknown} value */
function toField(value) {
  return ['string', 'bigint', 'boolean'].includes(typeof value) || Number.isFinite(value) ? `${value}` : '';
}

/** @param {unknown} value */
function escape(value) {
  const text = `${value}`;
  if (!/[^\w.-]/.test(text)) return text;
  if (!text.isWellFormed()) throw coded(URIError, 'ERR_INVALID_URI', 'URI malformed');
  return encodeURIComponent(text);
}

const querystring = { decode: parse, encode: stringify, escape, parse, stringify, unescape, unescapeBuffer };

module.exports = querystring;
