// The state of a ReadableStream and its controller, as far as streams of values and streams of bytes share it.

const { invalidState } = require('internal/webstreams/idl');
const {
  attempt,
  ignore,
  isObject,
  rejected,
  resolved,
  whenSettled,
  whenSettledExactly,
} = require('internal/webstreams/promises');
const { Queue } = require('internal/webstreams/queue');

/**
 * One read. Exactly one of its methods is called, perhaps before the read returns, and perhaps inside a script's call
 * of `enqueue`.
 * @typedef {object} ReadRequest
 * @property {(chunk: any) => void} onChunk
 * @property {(view?: ArrayBufferView) => void} onClose A read into a view gets its memory back.
 * @property {(error: unknown) => void} onError
 */

/**
 * What has locked a stream: a script's reader, or a builtin such as a pipe.
 * @typedef {object} Reader
 * @property {boolean} [isByob] The reader reads into views of its own.
 * @property {() => void} [onEnd] Called when the stream has closed or failed, before the waiting reads are told.
 */

/** What a builtin's `pull` returns if it may be called again at once, without the microtask that a script's gets. */
const PULLED = Symbol('PULLED');

/** `ValueReadable` and `ByteReadable` extend this class, and add `enqueue`. */
class Readable {
  /** @type {'readable' | 'closed' | 'errored'} */
  state = 'readable';
  /** @type {unknown} */
  storedError;
  isDisturbed = false;
  /** @type {Reader | undefined} */
  reader;
  /** @type {InstanceType<typeof Queue<ReadRequest>>} */
  requests = new Queue();
  /** @type {InstanceType<typeof Queue<any>>} Empty unless the state is 'readable'. */
  chunks = new Queue();
  /** @type {object | undefined} What a script's `pull` is given. */
  controller;
  isStarted = false;
  isCloseRequested = false;
  /** @type {{ onEnd(): void } | undefined} Set if `node:stream` watches the stream. */
  ending;
  /** @type {import('internal/fetch/stream_facts').StreamFacts | undefined} */
  facts;
  /** @type {unknown} The `this` of the two callbacks. All three are dropped when the stream ends. */
  source;
  #pull;
  #cancel;
  #highWaterMark;
  #isPulling = false;
  #mustPullAgain = false;

  /**
   * @param {unknown} source
   * @param {Function | undefined} pull
   * @param {Function | undefined} cancel
   * @param {number} highWaterMark
   */
  constructor(source, pull, cancel, highWaterMark) {
    this.source = source;
    this.#pull = pull;
    this.#cancel = cancel;
    this.#highWaterMark = highWaterMark;
  }

  #onPulled = () => {
    this.isStarted = true;
    this.#isPulling = false;
    if (!this.#mustPullAgain) return;
    this.#mustPullAgain = false;
    this.pullIfNeeded();
  };

  onFailed = (/** @type {unknown} */ error) => this.error(error);

  /** @param {unknown} result What the source's `start` has returned. */
  start(result) {
    // The end of `start` is handled as the end of a pull after which another is due.
    this.#mustPullAgain = true;
    whenSettledExactly(result, this.#onPulled, this.onFailed);
  }

  get isBytes() {
    return false;
  }

  get canEnqueue() {
    return this.state === 'readable' && !this.isCloseRequested;
  }

  checkCanEnqueue() {
    if (!this.canEnqueue) throw invalidState('Controller is already closed');
  }

  get desiredSize() {
    if (this.state === 'readable') return this.#highWaterMark - this.chunks.totalSize;
    return this.state === 'closed' ? 0 : null;
  }

  get wantsChunk() {
    return this.isStarted && this.canEnqueue && (!this.requests.isEmpty || this.#highWaterMark > this.chunks.totalSize);
  }

  pullIfNeeded() {
    if (this.#pull === undefined || !this.wantsChunk) return;
    if (this.#isPulling) {
      this.#mustPullAgain = true;
      return;
    }
    this.#isPulling = true;
    const result = attempt(this.#pull, this.source, [this.controller]);
    if (result === PULLED) this.#isPulling = false;
    else if (this.canEnqueue || isObject(result)) whenSettled(result, this.#onPulled, this.onFailed);
  }

  /** @param {ReadRequest} request */
  read(request) {
    this.isDisturbed = true;
    if (!this.chunks.isEmpty) request.onChunk(this.takeChunk());
    else if (this.state === 'readable') this.waitForChunk(request);
    else if (this.state === 'closed') request.onClose();
    else request.onError(this.storedError);
  }

  /** Reads a chunk from the queue, which must not be empty. */
  takeChunk() {
    this.isDisturbed = true;
    const chunk = this.chunks.shift();
    this.afterDequeue();
    return chunk;
  }

  afterDequeue() {
    if (this.isCloseRequested && this.chunks.isEmpty) this.finishClose();
    else this.pullIfNeeded();
  }

  /** @param {ReadRequest} request */
  waitForChunk(request) {
    this.requests.push(request);
    this.pullIfNeeded();
  }

  /** Closes the stream once its queue has been read. */
  close() {
    if (!this.canEnqueue) return;
    this.isCloseRequested = true;
    if (this.chunks.isEmpty) this.finishClose();
  }

  finishClose() {
    this.end('closed');
    // A read into a view stays open until the source has given the view back.
    if (!this.reader?.isByob) this.requests.drain(closeRequest);
  }

  /** @param {unknown} error */
  error(error) {
    if (this.state !== 'readable') return;
    this.storedError = error;
    this.discardQueued();
    this.end('errored');
    this.requests.drain((request) => request.onError(error));
  }

  /** @type {(reason: unknown) => Promise<void>} */
  cancel(reason) {
    this.isDisturbed = true;
    if (this.state === 'closed') return resolved();
    if (this.state === 'errored') return rejected(this.storedError);
    const { source } = this;
    const cancel = this.#cancel;
    this.discardQueued();
    this.end('closed');
    this.requests.drain(closeRequest);
    return whenSettled(attempt(cancel, source, [reason]), ignore);
  }

  /** Unlocks the stream, and fails the reads that still wait. */
  release() {
    this.reader = undefined;
    if (this.requests.isEmpty) return;
    const error = invalidState('Releasing reader');
    this.requests.drain((request) => request.onError(error));
  }

  discardQueued() {
    this.chunks.clear();
  }

  /** @param {'closed' | 'errored'} state */
  end(state) {
    this.state = state;
    this.source = undefined;
    this.#pull = undefined;
    this.#cancel = undefined;
    this.reader?.onEnd?.();
    this.ending?.onEnd();
  }
}

/** @param {ReadRequest} request */
function closeRequest(request) {
  request.onClose();
}

module.exports = { PULLED, Readable };
