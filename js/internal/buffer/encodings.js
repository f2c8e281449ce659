// The names of Buffer's encodings, and the conversion of strings to bytes.

const { coded } = require('internal/errors/codes');

const binding = internalBinding('buffer');

/** Numbered as in src/bindings/buffer/text.rs. */
const Encoding = Object.freeze({ utf8: 0, ucs2: 1, latin1: 2, ascii: 3, base64: 4, base64url: 5, hex: 6 });

/** @type {Map<unknown, number>} */
const BY_NAME = new Map(
  Object.entries({
    ...Encoding,
    'utf-8': Encoding.utf8,
    'ucs-2': Encoding.ucs2,
    'utf-16le': Encoding.ucs2,
    utf16le: Encoding.ucs2,
    binary: Encoding.latin1,
  }),
);

/** Up to this many bytes, a loop in JavaScript is over before a native call would be. */
const SHORT = 16;

/** @param {unknown} name */
function findEncoding(name) {
  return BY_NAME.get(name) ?? BY_NAME.get(`${name}`.toLowerCase());
}

/** @param {unknown} name */
function isEncoding(name) {
  return typeof name === 'string' && findEncoding(name) !== undefined;
}

/** @type {(name: unknown) => number} UTF-8 when no name is given. */
function getEncoding(name) {
  if (name === undefined || name === 'utf8') return Encoding.utf8;
  const encoding = findEncoding(name);
  if (encoding === undefined) throw coded(TypeError, 'ERR_UNKNOWN_ENCODING', `Unknown encoding: ${name}`);
  return encoding;
}

/**
 * The size of `text` once encoded, in bytes. An overestimate for malformed base64 or hex.
 * @type {(text: string, encoding: number) => number}
 */
function encodedLength(text, encoding) {
  const { length } = text;
  switch (encoding) {
    case Encoding.utf8:
      return binding.utf8Length(text);
    case Encoding.ucs2:
      return length * 2;
    case Encoding.hex:
      return length >>> 1;
    case Encoding.base64:
    case Encoding.base64url: {
      const padding = text.endsWith('==') ? 2 : Number(text.endsWith('='));
      return ((length - padding) * 3) >>> 2;
    }
    default:
      return length;
  }
}

/**
 * Writes as much of `text` as fits, and returns the number of bytes.
 * @type {(text: string, encoding: number, target: Uint8Array, start: number, end: number) => number}
 */
function encodeInto(text, encoding, target, start, end) {
  const { length } = text;
  if (encoding === Encoding.utf8 && length <= SHORT && length <= end - start) {
    let index = 0;
    for (; index < length; index++) {
      const code = text.charCodeAt(index);
      if (code >= 0x80) break;
      target[start + index] = code;
    }
    if (index === length) return length;
  }
  return binding.encode(text, encoding, target, start, end);
}

module.exports = { Encoding, SHORT, encodeInto, encodedLength, findEncoding, getEncoding, isEncoding };
