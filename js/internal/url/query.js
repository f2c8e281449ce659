// Names and values to `application/x-www-form-urlencoded` text and back.

const binding = internalBinding('url');

/** @typedef {[name: string, value: string]} Pair */

/**
 * Slicing the text here is several times faster than making each string in the binding, which gets only the text that
 * `decodeURIComponent` refuses.
 * @type {(query: string) => Pair[]}
 */
function parseQuery(query) {
  const text = query.toWellFormed();
  const hasEscapes = text.includes('%') || text.includes('+');
  /** @type {Pair[]} */
  const pairs = [];
  try {
    for (let start = 0; start < text.length;) {
      const separator = text.indexOf('&', start);
      const end = separator === -1 ? text.length : separator;
      if (end > start) pairs.push(parseField(text.slice(start, end), hasEscapes));
      start = end + 1;
    }
  } catch {
    return binding.parseQuery(text);
  }
  return pairs;
}

/** @type {(field: string, hasEscapes: boolean) => Pair} */
function parseField(field, hasEscapes) {
  const equals = field.indexOf('=');
  const name = equals === -1 ? field : field.slice(0, equals);
  const value = equals === -1 ? '' : field.slice(equals + 1);
  return hasEscapes ? [decode(name), decode(value)] : [name, value];
}

/** @param {string} text */
function decode(text) {
  const spaced = text.includes('+') ? text.replaceAll('+', ' ') : text;
  return spaced.includes('%') ? decodeURIComponent(spaced) : spaced;
}

/** @param {readonly Pair[]} pairs */
function serializeQuery(pairs) {
  let query = '';
  for (const pair of pairs) query += `${query && '&'}${encode(pair[0])}=${encode(pair[1])}`;
  return query;
}

/** @type {Record<string, string>} What a form's encoding escapes, and `encodeURIComponent` does not. */
const FORM_ESCAPES = { '!': '%21', "'": '%27', '(': '%28', ')': '%29', '~': '%7E' };

/** @param {string} text */
function encode(text) {
  if (!/[^\w*.-]/.test(text)) return text;
  const escaped = encodeURIComponent(text).replaceAll('%20', '+');
  return /[!'()~]/.test(escaped) ? escaped.replace(/[!'()~]/g, (match) => FORM_ESCAPES[match]) : escaped;
}

module.exports = { parseQuery, serializeQuery };
