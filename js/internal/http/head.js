// Turns an outgoing message's fields into text, and decides how its body ends and whether the connection does.

const { coded, invalidArgValue } = require('internal/errors/codes');
const {
  HAS_CHUNKED,
  HAS_CLOSE,
  validateHeaderName,
  validateHeaderValue,
  validateText,
} = require('internal/http/syntax');

/** The key, on a message, of a Set of lower-case header names whose arrays of values go on one line. */
const uniqueHeaders = Symbol('uniqueHeaders');

/** The text of a head so far, and which of the fields that are added by default it already has. */
class HeadBuilder {
  connection = false;
  keepAlive = false;
  length = false;
  codings = false;
  date = false;
  expect = false;
  trailer = false;

  /**
   * @param {any} message
   * @param {string} text
   */
  constructor(message, text) {
    this.message = message;
    this.text = text;
  }

  /** @type {(name: string, value: unknown) => void} */
  checkAndAdd(name, value) {
    validateHeaderName(name);
    validateHeaderValue(name, value);
    this.add(name.toLowerCase(), name, value);
  }

  /** @type {(key: string, name: string, value: any) => void} */
  add(key, name, value) {
    if (typeof value === 'string') return this.#addLine(key, name, value);
    for (const line of linesOf(this.message, key, value)) {
      // An array or object may have changed since it was checked.
      validateHeaderValue(name, line);
      this.#addLine(key, name, line);
    }
  }

  /** @type {(key: string, name: string, value: string) => void} */
  #addLine(key, name, value) {
    const { message } = this;
    this.text += `${name}: ${value}\r\n`;
    switch (key) {
      case 'connection':
        this.connection = true;
        if (HAS_CLOSE.test(value)) message._last = true;
        else message.shouldKeepAlive = true;
        break;
      case 'transfer-encoding':
        this.codings = true;
        if (HAS_CHUNKED.test(value)) message.chunkedEncoding = true;
        break;
      case 'content-length':
        this.length = true;
        message._contentLength = Number(value);
        break;
      case 'keep-alive':
        this.keepAlive = true;
        break;
      case 'date':
      case 'expect':
      case 'trailer':
        this[key] = true;
    }
  }
}

/**
 * Sets `message._header`. Returns whether the head has an Expect field, and so must be sent ahead of the body.
 * @param {any} message
 * @param {string} startLine
 * @param {any} headers The message's own Map, an object, a list of pairs, or names and values in turn.
 */
function composeHead(message, startLine, headers) {
  const builder = new HeadBuilder(message, startLine);
  if (headers instanceof Map) {
    headers.forEach((field, key) => builder.add(key, field[0], field[1]));
  } else if (Array.isArray(headers)) {
    for (const [name, value] of pairsOf(headers)) builder.checkAndAdd(name, value);
  } else if (headers) {
    for (const name of Object.keys(headers)) builder.checkAndAdd(name, headers[name]);
  }

  if (message.chunkedEncoding && (message.statusCode === 204 || message.statusCode === 304)) {
    // Peers disagree on whether a last chunk follows, so the connection cannot be used again.
    message.chunkedEncoding = false;
    message.shouldKeepAlive = false;
  }
  const date = message.sendDate && !builder.date ? dateLine() : '';
  const text = builder.text + date + connectionLines(message, builder) + framingLine(message, builder);
  if (builder.trailer && !message.chunkedEncoding) {
    throw coded(Error, 'ERR_HTTP_TRAILER_INVALID', 'Trailers are invalid with this transfer encoding');
  }
  message._header = `${text}\r\n`;
  return builder.expect;
}

/** @type {(message: any, builder: HeadBuilder) => string} */
function connectionLines(message, builder) {
  if (builder.connection) return '';
  if (message._removedConnection) {
    message._last = !message.shouldKeepAlive;
    return '';
  }
  const canPersist =
    message.shouldKeepAlive && (builder.length || message.useChunkedEncodingByDefault || message.agent);
  if (!canPersist) message._last = true;
  if (!canPersist || message.maxRequestsOnConnectionReached) return 'Connection: close\r\n';
  if (builder.keepAlive || !message._keepAliveTimeout) return 'Connection: keep-alive\r\n';
  const max = message._maxRequestsPerSocket > 0 ? `, max=${message._maxRequestsPerSocket}` : '';
  return `Connection: keep-alive\r\nKeep-Alive: timeout=${Math.floor(message._keepAliveTimeout / 1000)}${max}\r\n`;
}

/** @type {(message: any, builder: HeadBuilder) => string} */
function framingLine(message, builder) {
  if (builder.length || builder.codings) return '';
  message.chunkedEncoding = false;
  if (!message._hasBody) return '';
  if (message.useChunkedEncodingByDefault) {
    if (message._contentLength !== null && !builder.trailer && !message._removedContLen) {
      return `Content-Length: ${message._contentLength}\r\n`;
    }
    message.chunkedEncoding = !message._removedTE;
    if (message.chunkedEncoding) return 'Transfer-Encoding: chunked\r\n';
  }
  message._last = true;
  return '';
}

/** @type {(message: any, trailers: any) => string} */
function composeTrailers(message, trailers) {
  let text = '';
  for (const [name, value] of Array.isArray(trailers) ? trailers : Object.entries(trailers)) {
    validateHeaderName(name, 'Trailer name');
    for (const line of linesOf(message, name.toLowerCase(), value)) {
      validateText(line, 'trailer content', name);
      text += `${name}: ${line}\r\n`;
    }
  }
  return text;
}

/** @type {(message: any, key: string, value: unknown) => string[]} */
function linesOf(message, key, value) {
  if (!Array.isArray(value)) return [`${value}`];
  return value.length > 1 && (key === 'cookie' || message[uniqueHeaders]?.has(key))
    ? [value.join('; ')]
    : Array.from(value, String);
}

/** @type {(list: any[]) => [string, unknown][]} */
function pairsOf(list) {
  if (Array.isArray(list[0])) return list;
  if (list.length % 2 !== 0) throw invalidArgValue('headers', list);
  return Array.from({ length: list.length / 2 }, (_, index) => [list[index * 2], list[index * 2 + 1]]);
}

/** @param {unknown} names */
const nameSet = (names) => (Array.isArray(names) ? new Set(names.map((name) => name.toLowerCase())) : null);

const date = { second: 0, line: '' };

function dateLine() {
  const second = Math.floor(Date.now() / 1000);
  if (second !== date.second) {
    Object.assign(date, { second, line: `Date: ${new Date(second * 1000).toUTCString()}\r\n` });
  }
  return date.line;
}

module.exports = { composeHead, composeTrailers, nameSet, pairsOf, uniqueHeaders };
