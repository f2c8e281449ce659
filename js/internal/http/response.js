// `http.ServerResponse`: the status line, informational responses, and taking a turn on a socket.

const { watched } = require('internal/diagnostics/builtin');
const { coded, invalidArgValue } = require('internal/errors/codes');
const { checkUnsent, fields } = require('internal/http/fields');
const { pairsOf } = require('internal/http/head');
const { OutgoingMessage, emitClose } = require('internal/http/outgoing');
const { STATUS_CODES } = require('internal/http/status');
const {
  HAS_CHUNKED,
  statusHasBody,
  validateHeaderName,
  validateHeaderValue,
  validateText,
} = require('internal/http/syntax');
const { inherit } = require('internal/language/inherit');
const { validateInteger, validateObject } = require('internal/errors/validators');

/** RFC 8288's `<target>; name=value`. */
const LINK = /^<[^>\r\n]*>(?:\s*;\s*[^;"\s=]+(?:=(?:"[^"]*"|[^;"\s]*))?)*$/;

/**
 * @this {any}
 * @param {any} request
 * @param {object} [options]
 */
function ServerResponse(request, options) {
  OutgoingMessage.call(this, options);
  this.req = request;
  this.sendDate = true;
  this._hasBody = request.method !== 'HEAD';
  this._sent100 = false;
  this._expect_continue = false;
  if (request.httpVersionMajor < 1 || request.httpVersionMinor < 1) {
    this.useChunkedEncodingByDefault = HAS_CHUNKED.test(request.headers?.te);
    this.shouldKeepAlive = false;
  }
  watched['http.server.response.created']?.publish({ request, response: this });
}

/** @type {ThisType<any> & Record<string, unknown>} */
const members = {
  statusCode: 200,
  statusMessage: undefined,

  /** @type {(status: number, reason?: any, headers?: any) => unknown} */
  writeHead(status, reason, headers) {
    checkUnsent(this, 'write');
    const code = status | 0;
    if (code < 100 || code > 999) {
      const shown = typeof status === 'object' ? require('internal/inspect/index').inspect(status) : status;
      throw coded(RangeError, 'ERR_HTTP_INVALID_STATUS_CODE', `Invalid status code: ${shown}`);
    }
    if (typeof reason === 'string') {
      this.statusMessage = reason;
    } else {
      this.statusMessage ||= STATUS_CODES[code] ?? 'unknown';
      headers ??= reason;
    }
    this.statusCode = code;
    if (headers && this[fields] !== null) merge(this, headers);
    const phrase = `${this.statusMessage}`;
    if (phrase !== STATUS_CODES[code]) validateText(phrase, 'statusMessage');
    if (!statusHasBody(code)) this._hasBody = false;
    // Without a 100 Continue the client may or may not send its body, so the connection cannot be used again.
    if (this._expect_continue && !this._sent100) this.shouldKeepAlive = false;
    this._storeHeader(
      `HTTP/1.1 ${code} ${phrase}\r\n`,
      this[fields] ?? (headers instanceof Map ? [...headers] : headers),
    );
    return this;
  },

  _implicitHeader() {
    this.writeHead(this.statusCode);
  },

  /** @type {(status: number, headers?: any, callback?: Function) => boolean} */
  writeInformation(status, headers, callback) {
    checkUnsent(this, 'write');
    validateInteger(status, 'statusCode', 100, 199);
    if (status === 101) throw coded(RangeError, 'ERR_HTTP_INVALID_STATUS_CODE', 'Invalid status code: 101');
    let text = `HTTP/1.1 ${status} ${STATUS_CODES[status] ?? 'unknown'}\r\n`;
    for (const [name, value] of Array.isArray(headers) ? pairsOf(headers) : Object.entries(headers ?? {})) {
      const line = `${value}`;
      validateHeaderName(name);
      validateHeaderValue(name, line);
      text += `${name}: ${line}\r\n`;
    }
    return this._writeRaw(`${text}\r\n`, 'latin1', callback);
  },

  /** @param {Function} [callback] */
  writeContinue(callback) {
    this.writeInformation(100, undefined, callback);
    this._sent100 = true;
  },

  /** @param {Function} [callback] */
  writeProcessing(callback) {
    this.writeInformation(102, undefined, callback);
  },

  /** @type {(hints: any, callback?: Function) => void} */
  writeEarlyHints(hints, callback) {
    validateObject(hints, 'hints');
    const { link, ...others } = hints;
    const links = [link ?? []].flat();
    if (!links.every((text) => typeof text === 'string' && LINK.test(text))) {
      throw invalidArgValue(
        'hints',
        link,
        'must be an array or string of format "</styles.css>; rel=preload; as=style"',
      );
    }
    if (links.length > 0) this.writeInformation(103, { Link: links.join(', '), ...others }, callback);
  },

  /** @param {any} socket */
  assignSocket(socket) {
    if (socket._httpMessage) {
      throw coded(Error, 'ERR_HTTP_SOCKET_ASSIGNED', 'ServerResponse has an already assigned socket');
    }
    socket.on('close', closeResponse);
    attach(this, socket);
  },

  /** @param {any} socket */
  detachSocket(socket) {
    socket.removeListener('close', closeResponse);
    detach(this, socket);
  },
};
inherit(ServerResponse, OutgoingMessage, members);

/**
 * Gives the socket to a response. Adds no 'close' listener: a server's connection has one for all its responses.
 * @type {(response: any, socket: any) => void}
 */
function attach(response, socket) {
  socket._httpMessage = response;
  response.socket = socket;
  response.emit('socket', socket);
  response._flush();
}

/** @type {(response: any, socket: any) => void} */
function detach(response, socket) {
  response.socket = null;
  socket._httpMessage = null;
}

/** @this {any} */
function closeResponse() {
  if (this._httpMessage) emitClose(this._httpMessage);
}

/**
 * Merges the headers given to `writeHead` into those set before, and replaces any with the same name.
 * @type {(response: any, headers: any) => void}
 */
function merge(response, headers) {
  if (Array.isArray(headers)) {
    const pairs = pairsOf(headers).filter((/** @type {unknown[]} */ pair) => pair[0]);
    for (const [name] of pairs) response.removeHeader(name);
    for (const [name, value] of pairs) response.appendHeader(name, value);
  } else {
    for (const name of Object.keys(headers)) if (name) response.setHeader(name, headers[name]);
  }
}

module.exports = { ServerResponse: /** @type {any} */ (ServerResponse), attach, detach };
