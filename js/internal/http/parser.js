// Cuts a stream of bytes into HTTP/1 messages, by RFC 9112.
//
// The parser repairs nothing. It fails on any message that a proxy in front of it could see as ending elsewhere.

const { Buffer } = require('internal/buffer/index');
const { checkMethod, explain, parseError } = require('internal/http/parse_errors');
const { ENDS_CHUNKED, HAS_CHUNKED, HAS_CLOSE, HAS_KEEP_ALIVE, HAS_UPGRADE, METHODS } = require('internal/http/syntax');

const binding = internalBinding('http');

const KNOWN_METHODS = new Set(METHODS);
const CR = 13;
const LF = 10;
const CHUNK_LINE = /^([\da-f]+)(?:;(?:[\w!#$%&'*+.^`|~;=-]|"(?:[\t !#-[\]-~\x80-\xff]|\\[\t -~\x80-\xff])*")+)?\r\n$/i;
const MAX_CHUNK_LINE = 16 * 1024;

// The states of the parser, which say what the next bytes are.
const HEAD = 0;
const SIZED_BODY = 1;
const BODY_UNTIL_CLOSE = 2;
const CHUNK_SIZE = 3;
const CHUNK = 4;
const CHUNK_END = 5;
const TRAILERS = 6;
const STOPPED = 7;

/**
 * What `onHead` tells the parser to expect: a body as the fields frame it, no body whatever they say, or another
 * protocol.
 */
const Next = Object.freeze({ body: 0, noBody: 1, otherProtocol: 2 });

/** A start line and fields, with what they say about the connection. */
class Head {
  /** @type {number | undefined} */
  contentLength;
  /** @type {string | undefined} */
  codings;
  /** @type {string | undefined} */
  expect;
  hasHost = false;

  /** @param {ParsedHead} parsed */
  constructor(parsed) {
    this.minorVersion = parsed[1];
    /** A method and a target, or a status and a reason. */
    this.first = parsed[2];
    this.second = parsed[3];
    const fields = parsed[4];
    this.fields = fields;
    let connection = '';
    let namesProtocol = false;
    for (let index = 0; index < fields.length; index += 2) {
      const value = fields[index + 1];
      switch (fields[index].toLowerCase()) {
        case 'host':
          this.hasHost = true;
          break;
        case 'connection':
          connection = connection === '' ? value : `${connection},${value}`;
          break;
        case 'content-length':
          if (this.contentLength !== undefined) {
            throw parseError('UNEXPECTED_CONTENT_LENGTH', 'Duplicate Content-Length');
          }
          this.contentLength = /^\d+$/.test(value) ? Number(value) : NaN;
          if (!Number.isSafeInteger(this.contentLength)) {
            throw parseError('INVALID_CONTENT_LENGTH', 'Invalid Content-Length');
          }
          break;
        case 'transfer-encoding':
          this.codings = this.codings === undefined ? value : `${this.codings},${value}`;
          break;
        case 'upgrade':
          namesProtocol ||= value !== '';
          break;
        case 'expect':
          this.expect = value;
      }
    }
    if (this.codings !== undefined && this.contentLength !== undefined) {
      throw parseError('INVALID_TRANSFER_ENCODING', "Transfer-Encoding can't be present with Content-Length");
    }
    this.chunked =
      this.codings !== undefined &&
      ENDS_CHUNKED.test(this.codings) &&
      !HAS_CHUNKED.test(this.codings.replace(ENDS_CHUNKED, ''));
    this.upgrade = namesProtocol && HAS_UPGRADE.test(connection);
    this.keepAlive =
      !HAS_CLOSE.test(connection) && (this.minorVersion === 1 || (HAS_KEEP_ALIVE.test(connection) && !this.chunked));
  }
}

/**
 * @typedef {object} Receiver
 * @property {(head: Head) => number} onHead Returns one of `Next`.
 * @property {(bytes: Uint8Array) => void} onBody
 * @property {(trailers: string[] | undefined) => void} onComplete
 * @property {(rest: Uint8Array) => void} onOtherProtocol
 * @property {(error: Error) => void} onParseError
 */

class Parser {
  #state = HEAD;
  /** Bytes to come in this body or chunk. */
  #remaining = 0;
  /** @type {any} The start of a head or line whose end has not arrived. */
  #held = null;
  /** @type {Uint8Array[]} The chunks that the `feed` call in progress has to parse. */
  #queue = [];

  /**
   * @param {'request' | 'response'} kind
   * @param {number} maxHeaderSize
   * @param {Receiver} receiver
   */
  constructor(kind, maxHeaderSize, receiver) {
    this.readsRequests = kind === 'request';
    this.maxHeaderSize = maxHeaderSize;
    this.receiver = receiver;
  }

  get betweenMessages() {
    return (this.#state === HEAD && this.#held === null) || this.#state === STOPPED;
  }

  /** @param {any} bytes A Buffer. */
  feed(bytes) {
    // Over an in-memory stream, a handler's write may be answered before the handler returns. Such a nested call only
    // queues its bytes.
    this.#queue.push(bytes);
    if (this.#queue.length > 1) return;
    try {
      for (let index = 0; index < this.#queue.length; index++) this.#consume(this.#queue[index]);
    } finally {
      this.#queue = [];
    }
  }

  /** @param {any} bytes */
  #consume(bytes) {
    if (this.#held !== null) bytes = Buffer.concat([this.#held, bytes]);
    this.#held = null;
    for (let at = 0; at < bytes.length && this.#state !== STOPPED;) {
      const next = this.#step(bytes, at);
      if (next === at) {
        this.#held = bytes.subarray(at);
        return;
      }
      at = next;
    }
  }

  /** Call when the peer has no more to send. Returns whether a message is cut short. */
  finish() {
    if (this.#state === BODY_UNTIL_CLOSE) this.#complete(undefined);
    return !this.betweenMessages;
  }

  /** Stops parsing. Bytes that arrive later are dropped. */
  stop() {
    this.#state = STOPPED;
  }

  /**
   * Parses one piece from `at`. Returns the offset after the piece, or `at` if more bytes are needed.
   * @type {(bytes: any, at: number) => number}
   */
  #step(bytes, at) {
    switch (this.#state) {
      case HEAD:
        return bytes[at] === CR || bytes[at] === LF ? at + 1 : this.#readHead(bytes, at);
      case CHUNK_SIZE:
        return this.#readChunkSize(bytes, at);
      case CHUNK_END:
        if (bytes.length - at < 2) return at;
        if (bytes[at] !== CR || bytes[at + 1] !== LF) {
          return this.#fail(parseError('STRICT', 'Expected CRLF after chunk data'), bytes, at);
        }
        this.#state = CHUNK_SIZE;
        return at + 2;
      case TRAILERS:
        return this.#readTrailers(bytes, at);
      default:
        return this.#readBody(bytes, at);
    }
  }

  /** @type {(bytes: any, at: number) => number} */
  #readHead(bytes, at) {
    const start = at;
    let head;
    try {
      const parsed = this.readsRequests
        ? binding.parseRequest(bytes, at, this.maxHeaderSize)
        : binding.parseResponse(bytes, at, this.maxHeaderSize);
      if (parsed === undefined) return this.readsRequests ? checkMethod(bytes, at) : at;
      at += parsed[0];
      head = new Head(parsed);
      if (this.readsRequests) checkRequest(head);
    } catch (error) {
      return this.#fail(explain(error, bytes, start, this.readsRequests), bytes, at);
    }

    this.#remaining = head.contentLength ?? (this.readsRequests ? 0 : Infinity);
    if (head.chunked) this.#state = CHUNK_SIZE;
    else this.#state = this.#remaining === Infinity ? BODY_UNTIL_CLOSE : SIZED_BODY;
    const next = this.#notify('onHead', head);
    if (this.#state === STOPPED) return at;
    if (next === Next.otherProtocol) {
      this.stop();
      this.receiver.onOtherProtocol(bytes.subarray(at));
    } else if (next === Next.noBody || (this.#state === SIZED_BODY && this.#remaining === 0)) {
      this.#complete(undefined);
    }
    return at;
  }

  /** @type {(bytes: any, at: number) => number} */
  #readBody(bytes, at) {
    const end = Math.min(bytes.length, at + this.#remaining);
    this.#remaining -= end - at;
    this.#notify('onBody', end - at === bytes.length ? bytes : bytes.subarray(at, end));
    if (this.#remaining === 0 && this.#state === CHUNK) this.#state = CHUNK_END;
    else if (this.#remaining === 0 && this.#state === SIZED_BODY) this.#complete(undefined);
    return end;
  }

  /** @type {(bytes: any, at: number) => number} */
  #readChunkSize(bytes, at) {
    const end = bytes.indexOf(LF, at) + 1;
    if ((end || bytes.length) - at > MAX_CHUNK_LINE) {
      return this.#fail(parseError('CHUNK_EXTENSIONS_OVERFLOW', 'Chunk extensions overflow'), bytes, at);
    }
    if (end === 0) return at;
    this.#remaining = parseInt(CHUNK_LINE.exec(bytes.toString('latin1', at, end))?.[1] ?? '', 16);
    if (!Number.isSafeInteger(this.#remaining)) {
      return this.#fail(parseError('INVALID_CHUNK_SIZE', 'Invalid chunk size'), bytes, at);
    }
    this.#state = this.#remaining === 0 ? TRAILERS : CHUNK;
    return end;
  }

  /** @type {(bytes: any, at: number) => number} */
  #readTrailers(bytes, at) {
    let parsed;
    try {
      parsed = binding.parseTrailers(bytes, at, this.maxHeaderSize);
    } catch (error) {
      return this.#fail(error, bytes, at);
    }
    if (parsed === undefined) return at;
    this.#complete(parsed[1]);
    return at + parsed[0];
  }

  /** @param {string[] | undefined} trailers */
  #complete(trailers) {
    this.#state = HEAD;
    this.#notify('onComplete', trailers);
  }

  /**
   * Calls the receiver, and reports its exception as uncaught. A program may survive the exception, so the parser must
   * not unwind and lose its place.
   * @type {(event: 'onHead' | 'onBody' | 'onComplete', value: any) => unknown}
   */
  #notify(event, value) {
    try {
      return this.receiver[event](value);
    } catch (error) {
      return require('internal/errors/uncaught').reportUncaught(error);
    }
  }

  /** @type {(error: Error, bytes: any, at: number) => number} */
  #fail(error, bytes, at) {
    this.stop();
    this.receiver.onParseError(
      Object.assign(error, { bytesParsed: Reflect.get(error, 'bytesParsed') ?? at, rawPacket: bytes }),
    );
    return bytes.length;
  }
}

/** @param {Head} head */
function checkRequest(head) {
  if (!KNOWN_METHODS.has(head.first)) throw parseError('INVALID_METHOD', 'Invalid method encountered');
  if (head.first !== 'CONNECT' && !/^(?:[/*]|[a-z]+:\/\/)/i.test(head.second)) {
    throw parseError('INVALID_URL', 'Invalid request target');
  }
  if (head.codings !== undefined && !head.chunked) {
    throw parseError('INVALID_TRANSFER_ENCODING', 'Request has invalid `Transfer-Encoding`');
  }
}

module.exports = { Head, Next, Parser, parseError };
