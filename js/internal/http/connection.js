// The server's side of one connection: requests come in, and their responses take the socket in turn.

const { watched } = require('internal/diagnostics/builtin');
const { coded } = require('internal/errors/codes');
const { getContext, runInContext, setContext } = require('internal/loop/state');
const { uniqueHeaders } = require('internal/http/head');
const { endUnread, receiveBody, receiveEnd, receiveHead, responseOf } = require('internal/http/incoming');
const { emitClose, emitDrain } = require('internal/http/outgoing');
const { Next, Parser, parseError } = require('internal/http/parser');
const { attach, detach } = require('internal/http/response');
const { STATUS_CODES } = require('internal/http/status');
const { HAS_CONTINUE, MAX_HEADER_SIZE } = require('internal/http/syntax');
const { connectionReset } = require('internal/net/errors');
const { Listeners } = require('internal/net/listeners');
const { nextTick } = require('internal/loop/ticks');

const clock = internalBinding('event_loop');

/** The key, on a server, of the state that its connections share. */
const settings = Symbol('settings');

/** Reading stops while this many requests wait for their responses. */
const MAX_PIPELINED = 128;

/** @type {Record<string, number>} The status for a client's error, by error code. Any other error gets a 400. */
const STATUS_OF_ERROR = { HPE_HEADER_OVERFLOW: 431, HPE_CHUNK_EXTENSIONS_OVERFLOW: 413, ERR_HTTP_REQUEST_TIMEOUT: 408 };

class Connection {
  /** @type {any[]} Unfinished responses, in order. The first one has the socket. */
  #responses = [];
  /** @type {any} The request whose body is arriving. */
  #request = null;
  /** When the request that is arriving began. Infinite between requests. */
  #startedAt = clock.now();
  #requestCount = 0;
  #takesMore = true;
  #awaitsReuse = false;
  #hasFailed = false;
  /** The async context in which each request starts, whatever context the previous request entered. */
  #context = getContext();

  /**
   * @param {any} server
   * @param {any} socket
   */
  constructor(server, socket) {
    this.server = server;
    socket.server = server;
    this.socket = socket;
    this.parser = new Parser('request', server.maxHeaderSize || MAX_HEADER_SIZE, this);
    socket._paused = false;
    socket._httpMessage = null;
    socket.setEncoding = refuseEncoding;
    if (server.timeout) socket.setTimeout?.(server.timeout);
    this.listeners = new Listeners(socket, {
      data: (/** @type {Uint8Array} */ bytes) => this.#onData(bytes),
      end: () => this.#onEnd(),
      drain: () => this.#onDrain(),
      timeout: () => this.#onTimeout(),
      error: (/** @type {Error} */ error) => this.onParseError(error),
      close: () => this.#onClose(),
    });
  }

  get isIdle() {
    return this.parser.betweenMessages && this.#responses.every((response) => response.writableFinished);
  }

  /** @param {number} now */
  checkDeadlines(now) {
    const { headersTimeout, requestTimeout } = this.server;
    const age = now - this.#startedAt;
    if (
      (requestTimeout > 0 && age > requestTimeout) ||
      (headersTimeout > 0 && age > headersTimeout && this.#request === null)
    ) {
      this.#startedAt = Infinity;
      this.onParseError(coded(Error, 'ERR_HTTP_REQUEST_TIMEOUT', 'Request timeout'));
    }
  }

  /** @param {Uint8Array} bytes */
  #onData(bytes) {
    runInContext(this.#context, () => this.parser.feed(bytes));
    // Most requests arrive whole, and never need the clock.
    if (this.#startedAt === Infinity && !this.parser.betweenMessages) this.#startedAt = clock.now();
  }

  /** @param {InstanceType<typeof import('internal/http/parser').Head>} head */
  onHead(head) {
    const { server, socket } = this;
    const own = server[settings];
    if (this.#awaitsReuse) socket.setTimeout(server.timeout || 0);
    this.#awaitsReuse = false;
    this.#takesMore = head.keepAlive;

    const request = new own.Request(socket);
    this.#request = request;
    receiveHead(request, head, server.maxHeadersCount);
    request.joinDuplicateHeaders = server.joinDuplicateHeaders;
    request.method = head.first;
    request.url = head.second;
    request.upgrade = head.first === 'CONNECT' || (head.upgrade && Boolean(server.shouldUpgradeCallback(request)));
    if (request.upgrade) return Next.otherProtocol;

    const { rejectNonStandardBodyWrites } = server;
    const response = new own.Response(request, {
      highWaterMark: socket.writableHighWaterMark,
      rejectNonStandardBodyWrites,
    });
    request[responseOf] = response;
    response[uniqueHeaders] = own.uniqueHeaders;
    response.shouldKeepAlive = head.keepAlive;
    response._keepAliveTimeout = server.keepAliveTimeout;
    response._maxRequestsPerSocket = server.maxRequestsPerSocket;
    watched['http.server.request.start']?.publish({ request, response, socket, server });
    response.on('finish', () => this.#onFinish(request, response));
    this.#responses.push(response);
    if (this.#responses.length === 1) attach(response, socket);
    else this.#applyBackpressure();
    if (own.dumpsEmptyRequests && head.contentLength === undefined && !head.chunked) endUnread(request);
    this.#dispatch(head, request, response);
    setContext(this.#context);
    return Next.body;
  }

  /**
   * @type {(head: InstanceType<typeof import('internal/http/parser').Head>, request: any, response: any) => unknown}
   */
  #dispatch(head, request, response) {
    const { server } = this;
    if (head.minorVersion === 0) return server.emit('request', request, response);
    if (!head.hasHost && server.requireHostHeader) return response.writeHead(400, ['Connection', 'close']).end();
    if (server.maxRequestsPerSocket > 0) {
      this.#requestCount++;
      response.maxRequestsOnConnectionReached = this.#requestCount >= server.maxRequestsPerSocket;
      if (this.#requestCount > server.maxRequestsPerSocket) {
        server.emit('dropRequest', request, this.socket);
        return response.writeHead(503).end();
      }
    }
    if (head.expect !== undefined) {
      if (!HAS_CONTINUE.test(head.expect)) {
        return server.emit('checkExpectation', request, response) || response.writeHead(417).end();
      }
      response._expect_continue = true;
      if (server.emit('checkContinue', request, response)) return undefined;
      response.writeContinue();
    }
    return server.emit('request', request, response);
  }

  /** @param {Uint8Array} bytes */
  onBody(bytes) {
    receiveBody(this.#request, bytes);
  }

  /** @param {string[] | undefined} trailers */
  onComplete(trailers) {
    const request = this.#request;
    this.#request = null;
    this.#startedAt = Infinity;
    if (!this.#takesMore) this.parser.stop();
    if (request !== null && !request.complete) receiveEnd(request, trailers);
  }

  /** @param {Uint8Array} rest */
  onOtherProtocol(rest) {
    const { server, socket } = this;
    const request = this.#request;
    receiveEnd(request, undefined);
    server[settings].connections.delete(this);
    this.listeners.remove();
    delete socket.setEncoding;
    socket.readableFlowing = null;
    if (!server.emit(request.method === 'CONNECT' ? 'connect' : 'upgrade', request, socket, rest)) socket.destroy();
  }

  /** @param {Error & { code?: string }} error */
  onParseError(error) {
    const { socket } = this;
    if (this.#hasFailed && socket.destroyed) return;
    this.#hasFailed = true;
    if (this.server.emit('clientError', error, socket)) return;
    if (socket.writable && !socket._httpMessage?._headerSent) {
      const status = STATUS_OF_ERROR[error.code ?? ''] ?? 400;
      socket.write(`HTTP/1.1 ${status} ${STATUS_CODES[status]}\r\nConnection: close\r\n\r\n`);
    }
    // A response to an earlier request may be waiting for the end of the tick.
    while (socket.writableCorked) socket.uncork();
    socket.destroy(error);
  }

  /** @type {(request: any, response: any) => void} */
  #onFinish(request, response) {
    const { server, socket } = this;
    if (this.#responses[0] !== response) return;
    watched['http.server.response.finish']?.publish({ request, response, socket, server });
    this.#responses.shift();
    if (!request._consuming && !request.readableDidRead) request._dump();
    detach(response, socket);
    nextTick(emitClose, response);
    if (response._last || (!this.#takesMore && this.#responses.length === 0)) {
      if (socket.destroySoon) socket.destroySoon();
      else socket.end();
    } else if (this.#responses.length > 0) {
      attach(this.#responses[0], socket);
    } else if (server.keepAliveTimeout > 0 && socket.setTimeout) {
      // Close later than the client was told, so that the client is not sending a request just as the socket closes.
      const margin = server.keepAliveTimeoutBuffer >= 0 ? server.keepAliveTimeoutBuffer : 1000;
      socket.setTimeout(server.keepAliveTimeout + margin);
      this.#awaitsReuse = true;
    }
    if (socket._paused) this.#applyBackpressure();
  }

  /** Pauses or resumes reading, so that responses do not pile up for a client that sends requests and never reads. */
  #applyBackpressure() {
    const { socket } = this;
    const isBehind =
      this.#responses.length >= MAX_PIPELINED || (this.#responses.length > 1 && socket.writableNeedDrain === true);
    if (isBehind === socket._paused) return;
    socket._paused = isBehind;
    if (isBehind) socket.pause();
    else socket.resume();
  }

  #onDrain() {
    this.#applyBackpressure();
    emitDrain(this.socket._httpMessage);
  }

  #onEnd() {
    this.#takesMore = false;
    if (this.parser.finish()) this.onParseError(parseError('INVALID_EOF_STATE', 'The request ended early'));
    else if (!this.server.httpAllowHalfOpen || this.#responses.length === 0) this.socket.end();
  }

  #onTimeout() {
    const { socket } = this;
    const heard = [this.#request, socket._httpMessage, this.server].map((emitter) => emitter?.emit('timeout', socket));
    if (!heard.includes(true)) socket.destroy();
  }

  #onClose() {
    this.server[settings].connections.delete(this);
    this.parser.stop();
    const responses = this.#responses.splice(0);
    for (const { req } of responses) req.destroy(connectionReset('aborted'));
    this.#request?.destroy(connectionReset('aborted'));
    responses.forEach(emitClose);
  }
}

function refuseEncoding() {
  throw coded(Error, 'ERR_HTTP_SOCKET_ENCODING', 'Changing the socket encoding is not allowed per RFC7230 Section 3.');
}

module.exports = { Connection, settings };
