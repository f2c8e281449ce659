// Streams the bodies of incoming requests and of their responses.

const { coded } = require('internal/errors/codes');
const { toBytes } = require('internal/fetch/body_mixin');
const { deleteHeader, getHeader, setHeader } = require('internal/fetch/header_list');
const { pump } = require('internal/fetch/pump');

const binding = internalBinding('handler');
const pipes = internalBinding('fetch');

/** @typedef {import('internal/fetch/body').Feed} Feed */
/** @typedef {InstanceType<typeof import('internal/handler/exchange').Exchange>} Exchange */

/** The feed of a request's body that has not all arrived. */
class RequestFeed {
  /** @type {Feed['onAbort']} */
  onAbort;
  #body;
  #exchange;
  /**
   * Ends the read in progress.
   * @type {(() => void) | undefined}
   */
  #interrupt;

  /** @param {NativeRequestBody} body @param {Exchange} exchange */
  constructor(body, exchange) {
    this.#body = body;
    this.#exchange = exchange;
    // The server has validated `content-length`, and fails a body of any other length.
    const stated = getHeader(exchange.headers, 'content-length');
    this.length = stated === null ? undefined : Number.parseInt(stated, 10);
  }

  /** @returns {Promise<Uint8Array | undefined>} */
  read() {
    return this.#wait((done) => binding.read(this.#body, done));
  }

  /** @type {(pipe: NativeUpload) => Promise<boolean>} */
  forwardTo(pipe) {
    return this.#wait((done) => binding.forward(this.#body, pipe, this.length, done));
  }

  /** @type {(start: (done: (error: Error | null, value: any) => void) => number) => Promise<any>} */
  #wait(start) {
    return new Promise((resolve, reject) => {
      const op = start((error, value) => {
        this.#interrupt = undefined;
        if (error === null) return resolve(value);
        // A failed read is the client's fault, and the server has already told the client.
        if (this.#exchange.pending > 0) this.#exchange.abort(error);
        reject(this.#exchange.reason ?? error);
      });
      this.#interrupt = () => {
        internalBinding('event_loop').cancelOp(op);
        // An interrupted read must not abort the exchange, whose response may still be streaming.
        reject(this.#exchange.reason ?? coded(TypeError, 'ERR_REQUEST_BODY', 'The request is over'));
      };
    });
  }

  cancel() {
    this.#interrupt?.();
    this.#interrupt = undefined;
    binding.discard(this.#body);
  }
}

/** @typedef {import('web/response').ResponseState} ResponseState */

/**
 * @type {(
 *   exchange: Exchange,
 *   state: ResponseState,
 *   content: string | Uint8Array | Feed,
 *   mayNeedCoding: boolean,
 * ) => void}
 */
function send(exchange, state, content, mayNeedCoding) {
  const headers = state.headers.slice();
  const feed = typeof content === 'string' || content instanceof Uint8Array ? feedOfBytes(toBytes(content)) : content;
  exchange.outgoing = feed;
  if (mayNeedCoding || feed.isDecoded) void sendWithCoding(exchange, state, headers, feed);
  else start(exchange, state, headers, feed);
}

/** @type {(exchange: Exchange, state: ResponseState, headers: string[], feed: Feed) => Promise<void>} */
async function sendWithCoding(exchange, state, headers, feed) {
  try {
    const { applyCoding } = require('internal/handler/content_coding');
    start(exchange, state, headers, await applyCoding(feed, state.status, headers, exchange.headers));
  } catch (error) {
    feed.cancel(error);
    exchange.fail(error);
  }
}

/** @type {(exchange: Exchange, state: ResponseState, headers: string[], feed: Feed) => void} */
function start(exchange, state, headers, feed) {
  const whole = feed.takeWhole?.();
  if (whole !== undefined) return exchange.sendWhole(state, headers.join('\n'), whole);

  // A `content-length` header may have been copied from a response with another body, so only the feed's length counts.
  if (feed.length === undefined) deleteHeader(headers, 'content-length');
  else setHeader(headers, 'content-length', `${feed.length}`);

  const pipe = exchange.method === 'HEAD' ? undefined : pipes.newUpload();
  if (!exchange.sendHead(state, headers.join('\n'), pipe, false) || pipe === undefined) {
    feed.cancel(exchange.reason);
    return exchange.endResponse();
  }
  exchange.outgoing = feed;
  void stream(exchange, feed, pipe, feed.length);
}

/** @type {(exchange: Exchange, feed: Feed, pipe: NativeUpload, length: number | undefined) => Promise<void>} */
async function stream(exchange, feed, pipe, length) {
  try {
    const isComplete = await pump(feed, pipe, length, lengthMismatch);
    if (!isComplete) {
      exchange.abort(new (require('web/dom_exception').DOMException)('The client has left', 'AbortError'));
    }
    pipes.endUpload(pipe, exchange.reason === undefined);
    exchange.endResponse();
  } catch (error) {
    feed.cancel(error);
    exchange.fail(exchange.reason ?? error);
    pipes.endUpload(pipe, false);
  }
}

/** @type {(bytes: Uint8Array) => Feed} */
function feedOfBytes(bytes) {
  const left = [bytes];
  return { read: async () => left.pop(), cancel: () => void left.pop(), onAbort: undefined, length: bytes.length };
}

function lengthMismatch() {
  return coded(
    TypeError,
    'ERR_HTTP_CONTENT_LENGTH_MISMATCH',
    "The response's body does not have the length that it was said to have",
  );
}

module.exports = { RequestFeed, feedOfBytes, send };
