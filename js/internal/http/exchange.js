// The client's use of a socket for one request and its response.

const { watched } = require('internal/diagnostics/builtin');
const { runInContext } = require('internal/loop/state');
const { state } = require('internal/http/framing');
const { IncomingMessage, receiveBody, receiveEnd, receiveHead } = require('internal/http/incoming');
const { emitClose, emitDrain } = require('internal/http/outgoing');
const { Next, Parser } = require('internal/http/parser');
const { MAX_HEADER_SIZE, statusHasBody } = require('internal/http/syntax');
const { connectionReset } = require('internal/net/errors');
const { link } = require('internal/net/link');
const { Listeners } = require('internal/net/listeners');
const { nextTick } = require('internal/loop/ticks');

class Exchange {
  /** @type {any} */
  #response = null;
  /** @type {Error | undefined} What went wrong before `start`. */
  #earlyError;
  #started = false;
  #hasFailed = false;
  #hasTimedOut = false;
  #isReleased = false;
  /** Whether the last head was a 1xx response, which another head follows. */
  #isInterim = false;

  /**
   * @param {any} request
   * @param {any} socket
   * @param {AsyncContext} context
   */
  constructor(request, socket, context) {
    this.request = request;
    this.socket = socket;
    this.context = context;
    this.parser = new Parser('response', request.maxHeaderSize || MAX_HEADER_SIZE, this);
    this.errors = new Listeners(socket, { error: (/** @type {Error} */ error) => this.#onError(error) });
    /** @type {InstanceType<typeof Listeners> | undefined} */
    this.listeners = undefined;
  }

  /**
   * Sends the request. Called a tick after the socket was assigned, so that the program has had time to add listeners.
   */
  start() {
    const { request, socket } = this;
    if (request.destroyed || socket.destroyed) {
      if (request.agent && !socket.destroyed) this.#handBack();
      else socket.destroy();
      return abandon(request, this.#earlyError ?? socket.errored);
    }
    this.#started = true;
    request.socket = socket;
    socket._httpMessage = request;
    socket[link]?.setContext(this.context);
    this.listeners = new Listeners(socket, {
      data: (/** @type {Uint8Array} */ bytes) => this.#run(() => this.parser.feed(bytes)),
      end: () => this.#run(() => this.#onEnd()),
      drain: () => this.#run(() => emitDrain(request)),
      timeout: () => this.#run(() => this.#onTimeout()),
      close: () => this.#run(() => this.#onClose()),
    });
    if (request.timeout !== undefined) socket.setTimeout?.(request.timeout);
    request.emit('socket', socket);
    request._flush();
  }

  /**
   * Runs `handle` in the request's async context, whoever has caused the socket's event.
   * @param {() => void} handle
   */
  #run(handle) {
    runInContext(this.context, handle);
  }

  /** @param {InstanceType<typeof import('internal/http/parser').Head>} head */
  onHead(head) {
    const { request, socket } = this;
    if (this.#response !== null) {
      // A second response answers no request, and the next request must not take it for its answer.
      this.parser.stop();
      socket.destroy();
      return Next.noBody;
    }
    const status = head.first;
    const response = new IncomingMessage(socket);
    receiveHead(response, head, request.maxHeadersCount);
    response.joinDuplicateHeaders = request.joinDuplicateHeaders;
    response.statusCode = status;
    response.statusMessage = head.second;
    response.upgrade = request.method === 'CONNECT' || (status === 101 && head.upgrade);
    this.#isInterim = !response.upgrade && status >= 100 && status < 200 && status !== 101;
    if (this.#isInterim) {
      const { statusCode, statusMessage, httpVersion, httpVersionMajor, httpVersionMinor, headers, rawHeaders } =
        response;
      if (status === 100) request.emit('continue');
      request.emit('information', {
        statusCode,
        statusMessage,
        httpVersion,
        httpVersionMajor,
        httpVersionMinor,
        headers,
        rawHeaders,
      });
      return Next.noBody;
    }

    this.#response = response;
    request.res = response;
    if (response.upgrade) return Next.otherProtocol;
    const hasBody = request.method !== 'HEAD' && statusHasBody(status);
    if (!head.keepAlive || (hasBody && !head.chunked && head.contentLength === undefined)) {
      request.shouldKeepAlive = false;
    }
    response.req = request;
    response.on('end', () => this.#onResponseRead());
    watched['http.client.response.finish']?.publish({ request, response });
    if (request.aborted || !request.emit('response', response)) response._dump();
    return hasBody ? Next.body : Next.noBody;
  }

  /** @param {Uint8Array} bytes */
  onBody(bytes) {
    receiveBody(this.#response, bytes);
  }

  /** @param {string[] | undefined} trailers */
  onComplete(trailers) {
    if (!this.#isInterim) receiveEnd(this.#response, trailers);
  }

  /** @param {Uint8Array} rest */
  onOtherProtocol(rest) {
    const { request, socket } = this;
    const event = request.method === 'CONNECT' ? 'connect' : 'upgrade';
    receiveEnd(this.#response, undefined);
    if (request.listenerCount(event) === 0) return void socket.destroy();
    request.upgradeOrConnect = true;
    this.listeners?.remove();
    this.errors.remove();
    socket.emit('agentRemove');
    socket._httpMessage = null;
    socket.readableFlowing = null;
    request.emit(event, this.#response, socket, rest);
    emitClose(request);
  }

  /** @param {Error} error */
  onParseError(error) {
    this.socket.destroy();
    this.#onError(error);
  }

  /** @param {Error} error */
  #onError(error) {
    if (!this.#started) this.#earlyError = error;
    if (!this.#started || this.#hasFailed) return;
    this.#hasFailed = true;
    this.parser.stop();
    this.#run(() => emitError(this.request, error));
  }

  #onEnd() {
    this.parser.finish();
    this.socket.destroy();
    if (this.#response === null) this.#onError(connectionReset('socket hang up'));
  }

  #onTimeout() {
    if (this.#response?.readableEnded) return;
    if (!this.#hasTimedOut) this.request.emit('timeout');
    this.#hasTimedOut = true;
    this.#response?.emit('timeout');
  }

  #onClose() {
    this.parser.stop();
    this.request.destroyed = true;
    if (this.#response === null) this.#onError(connectionReset('socket hang up'));
    else if (!this.#response.complete) this.#response.destroy(connectionReset('aborted'));
    emitClose(this.request);
  }

  #onResponseRead() {
    const { request, socket } = this;
    if (!request.shouldKeepAlive) {
      if (socket.writable && socket.destroySoon) socket.destroySoon();
      else if (socket.writable) socket.end();
    } else if (request.writableFinished) {
      this.#release();
    } else {
      request.once('finish', () => this.#release());
    }
  }

  /** Frees the socket for another request, once both the request and the response are over. */
  #release() {
    const { request, socket } = this;
    if (this.#isReleased || socket.destroyed) return;
    if (!this.parser.betweenMessages) return void socket.destroy();
    this.#isReleased = true;
    request.destroyed = true;
    this.#response.socket = null;
    this.listeners?.remove();
    socket.setTimeout?.(0);
    nextTick(() => {
      emitClose(request);
      this.#handBack();
    });
  }

  #handBack() {
    if (!this.socket.destroyed) this.errors.remove();
    // An idle socket must not keep the request's AsyncLocalStorage stores alive.
    this.socket[link]?.setContext(undefined);
    this.socket.emit('free');
  }
}

/** @type {(request: any, cause: Error | undefined) => void} Ends a request that never used a socket. */
function abandon(request, cause) {
  const error = request[state].error ?? cause ?? (request.aborted ? undefined : connectionReset('socket hang up'));
  request.destroyed = true;
  if (error) emitError(request, error);
  emitClose(request);
}

/** @type {(request: any, error: Error) => void} */
function emitError(request, error) {
  watched['http.client.request.error']?.publish({ request, error });
  request.emit('error', error);
}

module.exports = { Exchange, abandon };
