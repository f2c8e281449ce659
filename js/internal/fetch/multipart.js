// multipart/form-data, as the HTML standard writes it and RFC 7578 allows it.

const { Encoding } = require('internal/buffer/encodings');
const { coded } = require('internal/errors/codes');
const { Blob, File, bytesOf } = require('web/blob');
const { encodeUtf8 } = require('web/encoding');

const buffer = internalBinding('buffer');

const MAX_PART_HEAD = 16 * 1024;
const BLANK_LINE = Uint8Array.of(13, 10, 13, 10);
/** @type {Record<string, string>} */
const ESCAPES = { '\n': '%0A', '\r': '%0D', '"': '%22' };
/** A semicolon, then a key with a quoted or a bare value, or text that is no parameter. */
const PARAMETER = /;(?:\s*([\w*-]+)\s*=(?:\s*"([^"]*)"\s*|([^;"]*))|[^;"]*)/gy;
const PARAMETER_WITH_BACKSLASHES = /;(?:\s*([\w*-]+)\s*=(?:\s*"((?:[^"\\]|\\.)*)"\s*|([^;"]*))|[^;"]*)/gsy;

/** @type {(form: Iterable<[string, any]>) => { bytes: Uint8Array, type: string }} */
function encodeMultipart(form) {
  // Whoever could guess the boundary could smuggle fields inside a value.
  const boundary = `----isoproc-${require('web/crypto').crypto.randomUUID()}`;
  const parts = [];
  for (const [name, value] of form) {
    const head = `--${boundary}\r\nContent-Disposition: form-data; name=${quote(withCRLF(name))}`;
    if (typeof value === 'string') {
      parts.push(`${head}\r\n\r\n${withCRLF(value)}\r\n`);
    } else {
      parts.push(
        `${head}; filename=${quote(value.name)}\r\nContent-Type: ${value.type || 'application/octet-stream'}\r\n\r\n`,
        value,
        '\r\n',
      );
    }
  }
  parts.push(`--${boundary}--\r\n`);
  return { bytes: bytesOf(new Blob(parts)), type: `multipart/form-data; boundary=${boundary}` };
}

/** @param {string} text */
function withCRLF(text) {
  return text.replace(/\r\n?|\n/g, '\r\n');
}

/** @param {string} name */
function quote(name) {
  return `"${name.replace(/[\n\r"]/g, (character) => ESCAPES[character])}"`;
}

/** @type {(bytes: Uint8Array, boundary: string | undefined) => [name: string, value: unknown][]} */
function parseMultipart(bytes, boundary) {
  if (!boundary) throw malformed('its Content-Type names no boundary');
  const delimiter = encodeUtf8(`\r\n--${boundary}`);
  /** @type {(needle: Uint8Array, start: number, end?: number) => number} */
  const find = (needle, start, end = bytes.length) => buffer.find(bytes, start, end, needle, false);

  /** @type {[string, unknown][]} */
  const entries = [];
  // The first boundary needs no line break before it.
  const first = find(delimiter.subarray(2), 0);
  if (first === -1) throw malformed('the boundary is not in it');
  let start = first + delimiter.length - 2;
  while (decode(bytes.subarray(start, start + 2)) !== '--') {
    const end = find(delimiter, start);
    if (end === -1) throw malformed('it ends before the closing boundary');
    // A part without content may share its last line break with the delimiter.
    const headEnd = find(BLANK_LINE, start, Math.min(end + 2, start + MAX_PART_HEAD));
    if (headEnd === -1) throw malformed(`the headers of a part do not end within ${MAX_PART_HEAD} bytes`);
    entries.push(parsePart(decode(bytes.subarray(start, headEnd)), bytes.subarray(headEnd + BLANK_LINE.length, end)));
    start = end + delimiter.length;
  }
  return entries;
}

/** @type {(head: string, content: Uint8Array) => [string, unknown]} */
function parsePart(head, content) {
  const [padding, ...lines] = head.split('\r\n');
  if (padding.trim() !== '') throw malformed('a boundary is followed by other text');
  /** @param {string} name */
  const header = (name) =>
    lines
      .find((line) => line.toLowerCase().startsWith(`${name}:`))
      ?.slice(name.length + 1)
      .trim();

  const disposition = header('content-disposition') ?? '';
  const parameters = parametersOf(disposition);
  const name = fromExtended(parameters.get('name*')) ?? parameters.get('name');
  if (!/^form-data\s*;/i.test(disposition) || name === undefined) {
    throw malformed('a part has no Content-Disposition with a name');
  }
  if (header('content-transfer-encoding')?.toLowerCase() === 'base64') {
    content = require('node/buffer').Buffer.from(decode(content), 'base64');
  }
  const filename = fromExtended(parameters.get('filename*')) ?? parameters.get('filename');
  if (filename === undefined) return [name, decode(content)];
  return [name, new File([content], filename, { type: header('content-type') ?? 'text/plain' })];
}

/**
 * Browsers write a quote as `%22` and leave backslashes alone. Go, Python and older curl write `\"` and `\\`.
 * A header that makes no sense by the first rule is read by the second.
 * @param {string} disposition
 */
function parametersOf(disposition) {
  const text = disposition.replace(/^[^;]*/, '');
  const parameters =
    readParameters(text, PARAMETER, (quoted) => quoted.replace(/%0A|%0D|%22/gi, decodeURIComponent)) ??
    readParameters(text, PARAMETER_WITH_BACKSLASHES, (quoted) => quoted.replace(/\\(["\\])/g, '$1'));
  if (parameters === undefined) throw malformed('a Content-Disposition has a stray or missing quote');
  return parameters;
}

/**
 * @param {string} text
 * @param {RegExp} pattern
 * @param {(quoted: string) => string} unescape
 * @returns {Map<string, string> | undefined} Undefined unless the pattern accounts for all of the text.
 */
function readParameters(text, pattern, unescape) {
  const parameters = new Map();
  let length = 0;
  for (const [whole, key, quoted, bare] of text.matchAll(pattern)) {
    length += whole.length;
    if (key !== undefined) parameters.set(key.toLowerCase(), quoted === undefined ? bare.trim() : unescape(quoted));
  }
  return length === text.length ? parameters : undefined;
}

/**
 * Decodes a parameter in RFC 8187's form, as in `UTF-8''caf%C3%A9`.
 * @param {string | undefined} value
 */
function fromExtended(value) {
  const encoded = value?.match(/^utf-8'[^']*'(.*)$/i)?.[1];
  try {
    return encoded && decodeURIComponent(encoded);
  } catch {
    throw malformed('a name is not UTF-8');
  }
}

/**
 * Decodes UTF-8. A byte order mark is kept as part of the value.
 * @param {Uint8Array} bytes
 */
function decode(bytes) {
  return buffer.decode(bytes, Encoding.utf8, 0, bytes.length);
}

/** @param {string} reason */
function malformed(reason) {
  return coded(TypeError, 'ERR_INVALID_FORM_DATA', `Failed to parse body as FormData: ${reason}`);
}

module.exports = { encodeMultipart, parseMultipart };
