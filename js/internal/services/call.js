// One call through a service binding, from sending until the last byte of its response has come or either side gives
// up.

const { coded } = require('internal/errors/codes');
const { Body } = require('internal/fetch/body');
const { currentExchange } = require('internal/handler/exchange');

const binding = internalBinding('services');
const pipes = internalBinding('fetch');
const loop = internalBinding('event_loop');

/** @typedef {import('internal/fetch/body').Feed} Feed */
/** @typedef {InstanceType<typeof import('internal/handler/exchange').Exchange>} Exchange */

/** A longer body is streamed, so that it enters the callee's memory only as fast as the callee reads it. */
const MAX_WHOLE = 64 << 10;

/** The response to a call, which can become the state of a Response. Its headers are split when first read. */
class ServiceReply {
  /** @type {string[] | undefined} */
  #headers;

  /** @param {number} status @param {string} statusText @param {string} headerLines @param {any} body */
  constructor(status, statusText, headerLines, body) {
    this.status = status;
    this.statusText = statusText;
    this.headerLines = headerLines;
    /** @type {InstanceType<typeof Body>} */
    this.body = body;
  }

  get headers() {
    this.#headers ??= this.headerLines === '' ? [] : this.headerLines.split('\n');
    return this.#headers;
  }
}

/** The calls that a request is waiting for. */
class CallsOfRequest extends Set {
  /**
   * Cancels the calls, since nobody wants the request's response. A call may be part of the request's `waitUntil` work,
   * so the calls go on for as long as there is any.
   * @param {Exchange} exchange
   */
  abandon(exchange) {
    const calls = [...this];
    const cancel = () => calls.forEach((call) => this.has(call) && call.fail(exchange.reason));
    if (exchange.pending > (exchange.isAnswered ? 0 : 1)) (exchange.cleanups ??= new Set()).add(cancel);
    else cancel();
  }
}

/** Once the head of a response that streams has come, the Call is the feed of the response's body. */
class Call {
  /** @type {Feed['onAbort']} */
  onAbort;
  /** @type {number | undefined} */
  length;
  /** @type {{ id: number, reject: (error: unknown) => void } | undefined} The op that the script waits for. */
  #op;
  /** @type {number | undefined} The op that receives the response's body. */
  #relay;
  /** @type {NativeServiceBody | undefined} */
  #body;
  /** @type {{ feed: Feed, pipe: NativeUpload } | undefined} */
  #upload;
  /** @type {{ error: unknown } | undefined} */
  #failure;
  #signal;
  /** @type {(() => void) | undefined} */
  #onSignal;
  /** @type {Set<Call> | undefined} */
  #siblings;

  /** @param {any} signal An AbortSignal, or null. */
  constructor(signal) {
    this.#signal = signal;
  }

  /**
   * @param {number} index The binding's.
   * @param {string | undefined} member The method or getter. A `fetch` has a `head` instead.
   * @param {string | undefined} head
   * @param {string | Uint8Array | Feed | undefined} content
   * @returns {Promise<ServiceReply>}
   */
  send(index, member, head, content) {
    return new Promise((resolve, reject) => {
      /** @type {(error: unknown, reply?: NativeServiceReply) => void} */
      const done = (error, reply) => {
        this.#op = undefined;
        if (reply !== undefined) return resolve(this.#receive(reply));
        this.cancel(error);
        reject(error);
      };
      const isWhole = content === undefined || (isContent(content) && content.length <= MAX_WHOLE);
      const upload = isWhole ? undefined : { feed: toFeed(content), pipe: pipes.newUpload() };
      this.#upload = upload;
      try {
        const body = upload?.pipe ?? /** @type {string | Uint8Array | undefined} */ (content);
        this.#op = { id: binding.send(index, member, head, body, upload?.feed.length, done), reject };
      } catch (error) {
        return done(error);
      }
      this.#watchForCancel();
      if (upload !== undefined) void this.#sendBody(upload.feed, upload.pipe);
    });
  }

  #watchForCancel() {
    const exchange = currentExchange();
    if (exchange !== undefined) this.#siblings = (exchange.calls ??= new CallsOfRequest()).add(this);
    if (this.#signal === null) return;
    this.#onSignal = () => this.fail(this.#signal.reason);
    this.#signal.addEventListener('abort', this.#onSignal);
  }

  /** @type {(feed: Feed, pipe: NativeUpload) => Promise<void>} */
  async #sendBody(feed, pipe) {
    try {
      const isComplete = await require('internal/fetch/pump').pump(feed, pipe, feed.length, lengthMismatch);
      if (!isComplete) return this.#stopUpload(undefined);
      this.#upload = undefined;
      pipes.endUpload(pipe, true);
    } catch (error) {
      if (this.#upload !== undefined) this.fail(error);
    }
  }

  /** @param {NativeServiceReply} reply */
  #receive({ 0: status, 1: statusText, 2: lines, 3: length, 4: body }) {
    if (isContent(body)) {
      this.#finish(undefined);
      return new ServiceReply(status, statusText, lines, new Body(body));
    }
    this.length = length;
    this.#body = body;
    if (status !== 101) this.#relay = binding.relay(body, () => this.#finish(undefined));
    return new ServiceReply(status, statusText, lines, new Body(undefined, this));
  }

  /** After a response with the status 101, this holds the connection. */
  get nativeBody() {
    return this.#body;
  }

  /** @returns {Promise<Uint8Array | undefined>} */
  read() {
    return this.#waitForBody(undefined, (body, done) => binding.read(body, done));
  }

  /** @type {(pipe: NativeUpload) => Promise<boolean>} */
  forwardTo(pipe) {
    return this.#waitForBody(false, (body, done) => binding.forward(body, pipe, this.length, done));
  }

  /**
   * @param {unknown} ifCancelled The result for a body that has been cancelled.
   * @param {(body: NativeServiceBody, done: (error: Error | null, value: any) => void) => number} start
   * @returns {Promise<any>}
   */
  #waitForBody(ifCancelled, start) {
    return new Promise((resolve, reject) => {
      if (this.#signal?.aborted) this.fail(this.#signal.reason);
      if (this.#failure !== undefined) return reject(this.#failure.error);
      if (this.#body === undefined) return resolve(ifCancelled);
      const id = start(this.#body, (error, value) => {
        this.#op = undefined;
        if (error === null) resolve(value);
        else reject(error);
      });
      this.#op = { id, reject };
    });
  }

  /** @param {unknown} reason */
  cancel(reason) {
    if (this.#op !== undefined) loop.cancelOp(this.#op.id);
    if (this.#relay !== undefined) loop.cancelOp(this.#relay);
    this.#op?.reject(reason);
    this.#op = undefined;
    this.#body = undefined;
    this.#finish(reason);
  }

  /** @param {unknown} error */
  fail(error) {
    this.#failure ??= { error };
    this.cancel(this.#failure.error);
    this.onAbort?.(this.#failure.error);
  }

  /** @param {unknown} reason Why the request's body is cut short, if it still streams. */
  #finish(reason) {
    this.#relay = undefined;
    this.#siblings?.delete(this);
    if (this.#onSignal !== undefined) this.#signal.removeEventListener('abort', this.#onSignal);
    this.#stopUpload(reason);
  }

  /** @param {unknown} reason */
  #stopUpload(reason) {
    if (this.#upload === undefined) return;
    const { feed, pipe } = this.#upload;
    this.#upload = undefined;
    // The pipe is ended first, or the feed's end would be sent as the end of a complete body.
    pipes.endUpload(pipe, false);
    feed.cancel(reason);
  }
}

/** @type {(value: unknown) => value is string | Uint8Array} */
function isContent(value) {
  return typeof value === 'string' || value instanceof Uint8Array;
}

/** @type {(content: string | Uint8Array | Feed) => Feed} */
function toFeed(content) {
  if (!isContent(content)) return content;
  return require('internal/handler/streams').feedOfBytes(require('internal/fetch/body_mixin').toBytes(content));
}

function lengthMismatch() {
  const message = "The request's body does not have the length that it was said to have";
  return coded(TypeError, 'ERR_HTTP_CONTENT_LENGTH_MISMATCH', message);
}

module.exports = { Call };
