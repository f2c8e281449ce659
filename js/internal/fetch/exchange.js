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

/** @type {FinalizationRegistry<() => void>} Removes the abort listener of a response that was garbage-collected. */
const collected = new FinalizationRegistry((unlisten) => unlisten());

/**
 * @type {(
 *   request: import('web/request').RequestState,
 *   url: import('web/fetch').Url,
 * ) => Promise<import('web/fetch').Reply>}
 */
async function exchange(request, url) {
  const { body, signal } = request;
  // Known content is not used up, since a redirect may need it again.
  const isStreamed = body !== null && body.content === undefined;
  const bytes = body?.content === undefined ? undefined : toBytes(body.content);
  const target = targetOf(request, url);
  const headers = headersOf(request, url, isStreamed ? body.length : (bytes?.length ?? 0));
  const feed = new Exchange();
  const head = await feed.send(target, headers, isStreamed ? /** @type {Feed} */ (body.take()) : bytes, signal);
  return { status: head.status, statusText: head.statusText, headers: head.headers, body: new Body(undefined, feed) };
}

/** Sends one request. Once the response's head has come, the Exchange is the feed of the response's body. */
class Exchange {
  /** @type {Feed['onAbort']} */
  onAbort;
  isDecoded = false;
  /** @type {number | undefined} */
  length;
  /** @type {Uint8Array | undefined} Received, and not yet read. */
  #bytes;
  /** @type {NativeDownload | undefined} */
  #download;
  /** @type {{ feed: Feed, pipe: NativeUpload } | undefined} */
  #upload;
  /** @type {{ id: number, reject: (error: unknown) => void } | undefined} The latest op that was waited for. */
  #op;
  /** @type {{ error: unknown } | undefined} */
  #failure;
  /** @type {(() => void) | undefined} */
  #unlisten;
  #hasHead = false;

  /**
   * @type {(
   *   target: Parameters<typeof binding.send>[0],
   *   headers: string[],
   *   body: Uint8Array | Feed | undefined,
   *   signal: any,
   * ) => Promise<ResponseHead>}
   */
  async send(target, headers, body, signal) {
    if (signal !== null) {
      this.#unlisten = abortWith(signal, new WeakRef(this));
      collected.register(this, this.#unlisten);
    }
    const content =
      body === undefined || body instanceof Uint8Array
        ? body
        : this.#startUpload(body, getHeader(headers, 'content-length'));
    try {
      /** @type {ResponseHead} */
      const head = await this.#wait((done) => binding.send(target, headers, content, done));
      this.#download = head.download;
      this.#bytes = head.bytes;
      this.isDecoded = head.isDecoded;
      this.length = head.length;
      this.#hasHead = true;
      if (this.#failure) throw this.#failure.error;
      if (head.download === undefined) this.#stopUpload(undefined);
      return head;
    } catch (error) {
      this.cancel(error);
      throw error;
    }
  }

  async read() {
    if (this.#failure) throw this.#failure.error;
    const download = this.#download;
    if (!this.#bytes?.length && download !== undefined) {
      try {
        const [bytes, isLast] = await this.#wait((done) => binding.read(download, done));
        this.#bytes = bytes;
        if (isLast) this.#download = undefined;
      } catch (cause) {
        throw this.fail(new TypeError('terminated', { cause }));
      }
    }
    const bytes = this.#bytes;
    this.#bytes = undefined;
    if (bytes?.length) return bytes;
    this.cancel(undefined);
    return undefined;
  }

  /** @param {unknown} reason */
  cancel(reason) {
    if (this.#op) loop.cancelOp(this.#op.id);
    if (this.#download) binding.cancel(this.#download);
    this.#op?.reject(reason);
    this.#unlisten?.();
    this.#op = undefined;
    this.#download = undefined;
    this.#bytes = undefined;
    this.#unlisten = undefined;
    this.#stopUpload(reason);
  }

  /** @type {(error: unknown) => unknown} Ends the exchange with an error. Returns the error of the first failure. */
  fail(error) {
    this.#failure ??= { error };
    this.cancel(this.#failure.error);
    this.onAbort?.(this.#failure.error);
    return this.#failure.error;
  }

  /** @type {(start: (done: (error: Error | null, value: any) => void) => number) => Promise<any>} */
  #wait(start) {
    return new Promise((resolve, reject) => {
      if (this.#failure) throw this.#failure.error;
      this.#op = { id: start((error, value) => (error ? reject(error) : resolve(value))), reject };
    });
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
 * Fails the exchange when `signal` aborts, and returns a function that removes the listener. The exchange is held
 * weakly, because a signal may outlive any number of responses.
 * @type {(signal: any, link: WeakRef<Exchange>) => () => void}
 */
function abortWith(signal, link) {
  const abort = () => link.deref()?.fail(signal.reason);
  signal.addEventListener('abort', abort);
  return () => signal.removeEventListener('abort', abort);
}

module.exports = { exchange };
