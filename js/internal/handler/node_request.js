// One request to a `node:http` server, over a `net.Socket` whose transport is in memory.
//
// The server reads and writes HTTP as on any connection, so middleware patches and inspects the real objects.

const { Buffer } = require('internal/buffer/index');
const { coded } = require('internal/errors/codes');
const { Body } = require('internal/fetch/body');
const { toBytes } = require('internal/fetch/body_mixin');
const { getHeader } = require('internal/fetch/header_list');
const { Exchange } = require('internal/handler/exchange');
const { Next, Parser } = require('internal/http/parser');
const { link } = require('internal/net/link');
const { Socket } = require('internal/net/socket');
const { stateOfRequest } = require('web/request');
const { NULL_BODY_STATUSES, createResponse } = require('web/response');

/** @typedef {import('web/request').RequestState} RequestState */
/** @typedef {import('internal/fetch/body').Feed} Feed */

/** Headers that describe the client's connection. They are not passed on to the in-memory connection. */
const CONNECTION_HEADERS = new Set([
  'connection',
  'content-length',
  'expect',
  'keep-alive',
  'transfer-encoding',
  'upgrade',
]);

/** The same limit as `isoproc serve` has for a response's head. */
const MAX_HEAD_BYTES = 64 << 10;
/** A response body streams in pieces of this size, unless it fits in one piece and is written in one go. */
const PIECE_BYTES = 128 << 10;

const upgrades = () => require('internal/handler/websocket');

const PROVENANCE = { type: 'default', url: '', redirected: false, immutable: false };

/**
 * Sends a Request to a `node:http` server, and resolves to the Response.
 * @type {(server: any, request: unknown) => Promise<object>}
 */
function askNodeServer(server, request) {
  const state = stateOfRequest(request);
  if (state === undefined) throw coded(TypeError, 'ERR_INVALID_ARG_TYPE', 'The request must be a Request');
  const socket = new Socket({ allowHalfOpen: true, highWaterMark: server.highWaterMark });
  if (state.url.startsWith('https:')) socket.encrypted = true;
  const transport = new MemoryTransport(socket, state, server.address()?.port ?? 80);
  if (state instanceof Exchange) state.onFailure = (error) => transport.cancel(error);
  else state.signal?.addEventListener('abort', () => transport.cancel(state.signal.reason), { once: true });
  socket[link].attach(transport);
  server.emit('connection', socket);
  transport.sendHead(server.listenerCount('upgrade') > 0 && upgrades().asksForWebSocket(state));
  return transport.response.promise;
}

/**
 * The transport under the socket that the `node:http` server is given. It is also the feed of the response's body.
 * @implements {Transport}
 */
class MemoryTransport {
  /** @type {PromiseWithResolvers<object>} */
  response = Promise.withResolvers();
  /** @type {Feed['onAbort']} */
  onAbort;
  /** @type {number | undefined} The length of the response's body. */
  length;

  #socket;
  #request;
  #port;
  /** @type {Feed | undefined} What is left of the request's body. */
  #upload;
  #isChunked = false;
  #wantsBytes = false;
  #isUploading = false;
  #isUpgrade = false;
  /** @type {(Transport & SocketUpgrade) | undefined} What has taken over the socket, after a response with the status 101. */
  #successor;

  #parser = new Parser('response', MAX_HEAD_BYTES, this);
  /** @type {InstanceType<typeof import('internal/http/parser').Head> | undefined} */
  #head;
  #hasResponded = false;
  #isComplete = false;
  /** @type {{ error: unknown } | undefined} */
  #failure;
  /**
   * Unread chunks of the response's body. The server may reuse their memory once `#onWritten` is called.
   * @type {Uint8Array[]}
   */
  #unread = [];
  /** @type {(() => void) | undefined} */
  #onWritten;
  /**
   * Wakes a read that waits.
   * @type {(() => void) | undefined}
   */
  #onProgress;

  /** @param {any} socket @param {RequestState} request @param {number} port */
  constructor(socket, request, port) {
    /** @type {TransportReceiver} */
    this.receiver = socket[link];
    this.#socket = socket;
    this.#request = request;
    this.#port = port;
  }

  // The request, on its way to the server.

  /** @param {boolean} isUpgrade Whether to pass on the client's request for a WebSocket. */
  sendHead(isUpgrade) {
    this.#isUpgrade = isUpgrade;
    const { method, url, headers } = this.#request;
    const exchange = this.#request instanceof Exchange ? this.#request : undefined;
    const body = exchange?.hiddenBody ?? this.#request.body;
    const hostStart = url.indexOf('//') + 2;
    const pathStart = url.indexOf('/', hostStart);
    let head = `${method} ${exchange?.target ?? url.slice(pathStart).split('#', 1)[0]} HTTP/1.1\r\n`;
    if (getHeader(headers, 'host') === null) head += `host: ${url.slice(hostStart, pathStart)}\r\n`;
    for (let index = 0; index < headers.length; index += 2) {
      if (!CONNECTION_HEADERS.has(headers[index])) head += `${headers[index]}: ${headers[index + 1]}\r\n`;
    }
    const source = body?.take();
    const content = typeof source === 'string' || source instanceof Uint8Array ? toBytes(source) : undefined;
    let length = content?.length.toString() ?? null;
    if (source !== undefined && content === undefined) {
      this.#upload = /** @type {Feed} */ (source);
      length = this.#upload.length?.toString() ?? null;
      this.#isChunked = length === null;
    } else if (source === undefined && method !== 'GET' && method !== 'HEAD') {
      length = '0';
    }
    if (this.#isChunked) head += 'transfer-encoding: chunked\r\n';
    else if (length !== null) head += `content-length: ${length}\r\n`;
    this.#send(`${head}${isUpgrade ? 'connection: Upgrade\r\nupgrade: websocket' : 'connection: close'}\r\n\r\n`);
    if (content?.length) this.receiver.onBytes(content);
  }

  /** @param {string} text */
  #send(text) {
    this.receiver.onBytes(Buffer.from(text, 'latin1'));
  }

  /** @param {boolean} reading */
  setReading(reading) {
    this.#wantsBytes = reading;
    if (reading && this.#upload !== undefined && !this.#isUploading) void this.#sendBody();
  }

  async #sendBody() {
    this.#isUploading = true;
    try {
      while (this.#wantsBytes && this.#upload !== undefined) {
        const chunk = await this.#upload.read();
        if (this.#socket.destroyed || chunk?.length === 0) continue;
        if (chunk === undefined) this.#upload = undefined;
        if (this.#isChunked) this.#send(`${(chunk?.length ?? 0).toString(16)}\r\n`);
        if (chunk !== undefined) this.receiver.onBytes(chunk);
        if (this.#isChunked) this.#send('\r\n');
      }
    } catch (error) {
      if (!this.#isComplete) this.cancel(error);
    }
    this.#isUploading = false;
  }

  // The response, as the server writes it.

  /** @type {Transport['write']} */
  write(chunks, done) {
    for (const chunk of chunks) {
      if (this.#successor !== undefined) this.#successor.write([chunk], () => {});
      else this.#parser.feed(Buffer.from(chunk.buffer, chunk.byteOffset, chunk.length));
    }
    this.#deliver();
    if (this.#unread.length === 0) done();
    else this.#onWritten = done;
  }

  /** @type {Transport['shutdown']} */
  shutdown(done) {
    this.#parser.finish();
    this.#deliver();
    done();
  }

  /** @param {InstanceType<typeof import('internal/http/parser').Head>} head */
  onHead(head) {
    const status = Number(head.first);
    const switchesProtocol = status === 101 && this.#isUpgrade;
    if (status >= 200 || switchesProtocol) this.#head = head;
    if (switchesProtocol) return Next.otherProtocol;
    return status < 200 || status === 204 || status === 304 || this.#request.method === 'HEAD'
      ? Next.noBody
      : Next.body;
  }

  /** @param {Uint8Array} bytes */
  onBody(bytes) {
    this.#unread.push(bytes);
  }

  onComplete() {
    if (this.#head === undefined) return;
    this.#isComplete = true;
    this.#parser.stop();
  }

  /** @param {Uint8Array} rest */
  onOtherProtocol(rest) {
    const { UpgradedTransport } = require('internal/handler/node_upgrade');
    this.#successor = new UpgradedTransport(this.#socket, this.address.bind(this));
    this.#isComplete = true;
    this.#socket[link].attach(this.#successor);
    this.#successor.write([rest], () => {});
  }

  /** @param {Error} error */
  onParseError(error) {
    this.cancel(error);
  }

  #deliver() {
    const head = this.#head;
    if (this.#hasResponded || head === undefined) return this.#onProgress?.();
    this.#hasResponded = true;
    this.length = head.contentLength;
    const status = Number(head.first);
    const isWhole = this.#isComplete && this.#unread.reduce((size, chunk) => size + chunk.length, 0) <= PIECE_BYTES;
    const body = isWhole ? new Body(Buffer.concat(this.#unread.splice(0))) : new Body(undefined, this);
    const headers = head.fields.map((text, index) => (index % 2 === 0 ? text.toLowerCase() : text));
    const hasBody = !isWhole || !NULL_BODY_STATUSES.includes(status);
    const state = {
      status,
      statusText: head.second,
      headers,
      body: hasBody ? body : null,
      provenance: PROVENANCE,
      isEncoded: true,
      upgrade: this.#successor,
    };
    return this.response.resolve(createResponse(state));
  }

  /** @returns {Promise<Uint8Array | undefined>} */
  async read() {
    while (this.#unread.length === 0) {
      if (this.#failure) throw this.#failure.error;
      if (this.#isComplete) return undefined;
      await new Promise((resolve) => {
        this.#onProgress = () => resolve(undefined);
      });
    }
    const [first] = this.#unread;
    const piece = new Uint8Array(first.subarray(0, PIECE_BYTES));
    if (first.length > PIECE_BYTES) this.#unread[0] = first.subarray(PIECE_BYTES);
    else this.#unread.shift();
    if (this.#unread.length === 0) this.#finishWrite();
    return piece;
  }

  #finishWrite() {
    const done = this.#onWritten;
    this.#onWritten = undefined;
    done?.();
  }

  /** @param {unknown} reason Why the response is no longer wanted, or cannot be finished. */
  cancel(reason) {
    if (this.#isComplete && this.#unread.length === 0) return;
    this.#failure ??= { error: reason };
    this.#socket.destroy();
  }

  close() {
    this.#wantsBytes = false;
    this.#upload?.cancel(undefined);
    this.#upload = undefined;
    if (this.#isComplete && this.#unread.length === 0) return;
    this.#failure ??= {
      error: coded(
        Error,
        'ERR_STREAM_PREMATURE_CLOSE',
        'The app closed the connection before its response was complete',
      ),
    };
    this.#unread = [];
    this.response.reject(this.#failure.error);
    this.#onProgress?.();
    this.#finishWrite();
  }

  /** @param {boolean} ofPeer */
  address(ofPeer) {
    // Another tenant's call need not name a client, and must not then pass for one on loopback.
    const unnamed = this.#request instanceof Exchange ? '0.0.0.0' : '127.0.0.1';
    const address = ofPeer ? getHeader(this.#request.headers, 'cf-connecting-ip') || unnamed : '127.0.0.1';
    return { address, family: address.includes(':') ? 'IPv6' : 'IPv4', port: ofPeer ? 0 : this.#port };
  }

  /** Socket options are refused, since there is no TCP socket. */
  setOption() {
    return false;
  }

  /** Does nothing: the tenant stays loaded for as long as the request is open. */
  setReferenced() {}
}

module.exports = { askNodeServer };
