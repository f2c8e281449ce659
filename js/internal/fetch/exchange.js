// One HTTP request and its response, from sending until the last byte is read or either side gives up.
//
// Only a pending op keeps the loop alive, and none is pending for a body that nobody is reading.

const { Body } = require('internal/fetch/body');
const { toBytes } = require('internal/fetch/body_mixin');
const { getHeader } = require('internal/fetch/header_list');
const { headersOf, lengthMismatch, targetOf } = require('internal/fetch/outgoing');

const binding = internalBinding('fetch');
const loop = internalBinding('event_loop');

/** @typedef {import('internal/fetch/body').Feed} Feed */
/** @typedef {import('internal/fetch/outgoing').Target} Target */

/** @type {FinalizationRegistry<() => void>} Removes the abort listener of a response that was garbage-collected. */
const collected = new FinalizationRegistry((unlisten) => unlisten());

/**
 * @param {import('web/request').RequestState} request
 * @param {import('web/fetch').Url} url
 * @param {string[]} [connectionHeaders] Headers about the connection, which a script could not send.
 * @returns {Promise<NetworkReply>}
 */
function exchange(request, url, connectionHeaders = undefined) {
  const { body, signal } = request;
  // Known content is not used up, since a redirect may need it again.
  const isStreamed = body !== null && body.content === undefined;
  const bytes = body?.content === undefined ? undefined : toBytes(body.content);
  const target = targetOf(request, url);
  const headers = headersOf(request, url, isStreamed ? body.length : (bytes?.length ?? 0));
  if (connectionHeaders !== undefined) headers.push(...connectionHeaders);
  return new Exchange(signal).send(target, headers, isStreamed ? /** @type {Feed} */ (body.take()) : bytes);
}

/** A response from the network, which becomes the state of a Response. Its headers are split when first read. */
class NetworkReply {
  #lines;
  /** @type {string[] | undefined} */
  #headers;

  /** @param {number} status @param {string} statusText @param {string} lines @param {Feed} feed */
  constructor(status, statusText, lines, feed) {
    this.status = status;
    this.statusText = statusText;
    this.#lines = lines;
    this.body = new Body(undefined, feed);
  }

  get headerLines() {
    return this.#lines;
  }

  get headers() {
    this.#headers ??= this.#lines === '' ? [] : this.#lines.split('\n');
    return this.#headers;
  }
}

/** Sends one request. Once the response's head has come, the Exchange is the feed of the response's body. */
class Exchange {
  isDecoded = false;
  /** @type {number | undefined} */
  length;
  /** @type {string | Uint8Array | undefined} A body that came whole with its head, until it is read. */
  #whole;
  /** @type {NativeDownload | undefined} Any other body, until its end. */
  #download;
  /** @type {{ feed: Feed, pipe: NativeUpload } | undefined} */
  #upload;
  /** @type {{ id: number, reject: (error: unknown) => void } | undefined} The latest op that was waited for. */
  #op;
  /** @type {{ error: unknown } | undefined} */
  #failure;
  /** The request's AbortSignal. Null if it has none, and once the exchange is over. */
  #signal;
  /** @type {(() => void) | undefined} */
  #unlisten;
  /** @type {Feed['onAbort']} */
  #onAbort;
  #hasHead = false;

  /** @param {any} signal */
  constructor(signal) {
    this.#signal = signal;
  }

  /** @type {(target: Target, headers: string[], body: Uint8Array | Feed | undefined) => Promise<NetworkReply>} */
  send({ host, port, verifies, method, path }, headers, body) {
    if (this.#signal !== null) this.#unlisten = abortWith(this.#signal, { deref: () => this });
    const content =
      body === undefined || body instanceof Uint8Array
        ? body
        : this.#startUpload(body, getHeader(headers, 'content-length'));
    const head = `${method}\n${path}\n${headers.join('\n')}`;
    return new Promise((resolve, reject) => {
      /** @type {(error: unknown, response?: ResponseHead) => void} */
      const done = (error, response) => {
        this.#op = undefined;
        if (response !== undefined) return resolve(this.#receive(response));
        this.cancel(error);
        reject(error);
      };
      try {
        if (this.#failure) throw this.#failure.error;
        this.#op = { id: binding.send(host, port, verifies, head, content, done), reject };
      } catch (error) {
        done(error);
      }
    });
  }

  /** @param {ResponseHead} head */
  #receive({ 0: status, 1: statusText, 2: lines, 3: isDecoded, 4: length, 5: body }) {
    if (typeof body === 'string' || body instanceof Uint8Array) this.#whole = body;
    else this.#download = body;
    this.isDecoded = isDecoded;
    this.length = length;
    this.#hasHead = true;
    this.#stopListening();
    // A whole body holds nothing open, so it is enough to check the signal when the body is read.
    if (this.#download === undefined) this.#stopUpload(undefined);
    else this.#listenWeakly();
    return new NetworkReply(status, statusText, lines, this);
  }

  /** After a response with the status 101, this holds the connection. */
  get nativeBody() {
    return this.#download;
  }

  get onAbort() {
    return this.#onAbort;
  }
  set onAbort(callback) {
    this.#onAbort = callback;
    if (callback === undefined) return;
    if (this.#failure) callback(this.#failure.error);
    else if (this.#signal?.aborted) this.fail(this.#signal.reason);
    else this.#listenWeakly();
  }

  async read() {
    this.#throwIfFailed();
    const download = this.#download;
    let bytes = this.#whole === undefined ? undefined : toBytes(this.#whole);
    this.#whole = undefined;
    if (download !== undefined) {
      const [chunk, isLast] = await this.#waitForBody((done) => binding.read(download, done));
      bytes = chunk;
      if (isLast) this.#download = undefined;
    }
    if (bytes?.length) return bytes;
    this.cancel(undefined);
    return undefined;
  }

  takeWhole() {
    const whole = this.#signal?.aborted ? undefined : this.#whole;
    if (whole !== undefined) this.cancel(undefined);
    return whole;
  }

  /** @param {NativeUpload} pipe */
  forwardTo(pipe) {
    const download = this.#download;
    if (download === undefined) return undefined;
    const forwarding = this.#waitForBody((done) => binding.forward(download, pipe, this.length, done));
    return forwarding.then((isComplete) => {
      if (isComplete) this.cancel(undefined);
      return isComplete;
    });
  }

  /** @param {unknown} reason */
  cancel(reason) {
    if (this.#op) loop.cancelOp(this.#op.id);
    if (this.#download) binding.cancel(this.#download);
    this.#op?.reject(reason);
    this.#stopListening();
    this.#op = undefined;
    this.#download = undefined;
    this.#whole = undefined;
    this.#signal = null;
    this.#stopUpload(reason);
  }

  /** @type {(error: unknown) => unknown} Ends the exchange with an error. Returns the error of the first failure. */
  fail(error) {
    this.#failure ??= { error };
    this.cancel(this.#failure.error);
    this.#onAbort?.(this.#failure.error);
    return this.#failure.error;
  }

  #throwIfFailed() {
    if (this.#signal?.aborted) this.fail(this.#signal.reason);
    if (this.#failure) throw this.#failure.error;
  }

  /** Listens to the signal without being kept alive by it, since a signal may outlive any number of responses. */
  #listenWeakly() {
    if (this.#signal === null || this.#unlisten !== undefined) return;
    this.#unlisten = abortWith(this.#signal, new WeakRef(this));
    collected.register(this, this.#unlisten);
  }

  #stopListening() {
    this.#unlisten?.();
    this.#unlisten = undefined;
  }

  /** @type {(start: (done: (error: Error | null, value: any) => void) => number) => Promise<any>} */
  async #waitForBody(start) {
    try {
      return await new Promise((resolve, reject) => {
        this.#op = { id: start((error, value) => (error ? reject(error) : resolve(value))), reject };
      });
    } catch (cause) {
      throw this.fail(new TypeError('terminated', { cause }));
    }
  }

  /** @type {(feed: Feed, length: string | null) => NativeUpload} */
  #startUpload(feed, length) {
    const pipe = binding.newUpload();
    this.#upload = { feed, pipe };
    require('internal/fetch/pump')
      .pump(feed, pipe, length === null ? undefined : Number(length), lengthMismatch)
      .then(
        (isComplete) => {
          if (!isComplete) return this.#stopUpload(undefined);
          this.#upload = undefined;
          binding.endUpload(pipe, true);
        },
        (cause) => {
          if (this.#upload) this.fail(this.#hasHead ? new TypeError('terminated', { cause }) : cause);
        },
      );
    return pipe;
  }

  /** @param {unknown} reason */
  #stopUpload(reason) {
    const upload = this.#upload;
    if (upload === undefined) return;
    this.#upload = undefined;
    // Abort the upload before cancelling the feed, or the feed's end would be sent as the end of a complete body.
    binding.endUpload(upload.pipe, false);
    upload.feed.cancel(reason);
  }
}

/**
 * Fails the exchange when `signal` aborts, and returns a function that removes the listener.
 * @type {(signal: any, link: { deref(): Exchange | undefined }) => () => void}
 */
function abortWith(signal, link) {
  const abort = () => link.deref()?.fail(signal.reason);
  signal.addEventListener('abort', abort);
  return () => signal.removeEventListener('abort', abort);
}

module.exports = { exchange };
