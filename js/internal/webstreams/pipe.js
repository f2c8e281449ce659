// `pipeTo` and `pipeThrough`.
//
// A pipe is the reader of one stream and the writer of the other. Their events only schedule `#step`, which does all the
// work in a microtask: so a script's `enqueue` never calls a sink, and a chunk costs no promise of its own.

const { invalidArgType } = require('internal/errors/codes');
const { SavedPromise } = require('internal/language/intrinsics');
const { getContext, setContext } = require('internal/loop/state');
const { toDictionary } = require('internal/webidl/common');
const { invalidState } = require('internal/webstreams/idl');
const { queueStep, rejected, whenSettled } = require('internal/webstreams/promises');
const readableStream = require('internal/webstreams/readable_stream');
const writableStream = require('internal/webstreams/writable_stream');

/** @typedef {import('internal/webstreams/readable_stream').Readable} Readable */
/** @typedef {import('internal/webstreams/writable_stream').WritableState} Writable */
/** @typedef {{ preventAbort: boolean, preventCancel: boolean, preventClose: boolean, signal: any }} Options */

/**
 * @typedef {object} Shutdown
 * @property {(() => unknown) | undefined} action Tells the streams. If it fails, so does the pipe.
 * @property {{ error: unknown } | undefined} failure
 */

const NO_CHUNK = Symbol('NO_CHUNK');

/**
 * Starts a pipe, or throws if the arguments allow none.
 * @param {Readable} source
 * @param {unknown} destination
 * @param {unknown} options
 * @param {PromiseWithResolvers<void> | undefined} outcome Settled when the pipe has ended.
 */
function pipe(source, destination, options, outcome) {
  const writable = writableStream.toWritable(destination, 'destination');
  const converted = toOptions(options);
  new Pipe(readableStream.unlocked(source), writableStream.unlocked(writable), converted, outcome).start();
}

/** @type {(value: unknown) => Options} */
function toOptions(value) {
  const { preventAbort, preventCancel, preventClose, signal } = toDictionary(value, 'options');
  if (signal !== undefined && !require('web/abort').isAbortSignal(signal)) {
    throw invalidArgType('options.signal', 'an instance of AbortSignal', signal);
  }
  return { preventAbort, preventCancel, preventClose, signal };
}

class Pipe {
  /** @type {unknown} A chunk that has been read and not yet written. */
  #chunk = NO_CHUNK;
  #isReading = false;
  #unfinishedWrites = 0;
  /** Whether `#step` is queued or running, or is never to run again. */
  #isScheduled = false;
  /** @type {Shutdown | undefined} */
  #shutdown;
  /** @type {Disposable | undefined} */
  #abortListener;
  /** As in Node, the pipe works in the context that started it, but writes a chunk in the one that delivered it. */
  #context = getContext();
  #chunkContext = this.#context;
  #source;
  #destination;
  #options;
  #outcome;

  /**
   * @param {Readable} source
   * @param {Writable} destination
   * @param {Options} options
   * @param {PromiseWithResolvers<void> | undefined} outcome
   */
  constructor(source, destination, options, outcome) {
    this.#source = source;
    this.#destination = destination;
    this.#options = options;
    this.#outcome = outcome;
  }

  start() {
    this.#source.reader = this;
    this.#source.isDisturbed = true;
    this.#destination.writer = this;
    const { signal } = this.#options;
    if (signal?.aborted) {
      this.#onAbort();
    } else if (signal !== undefined) {
      this.#abortListener = require('internal/events/abort').addAbortListener(signal, () => {
        this.#onAbort();
        this.#schedule();
      });
    }
    this.#shutdown ??= this.#findShutdown();
    // A destination that is closing or failing must be told before it gets any further.
    if (this.#shutdown !== undefined && !this.#destination.acceptsWrites) this.#shutDown(this.#shutdown);
    else this.#schedule();
  }

  // What the streams call.

  /** @param {unknown} chunk */
  onChunk(chunk) {
    this.#isReading = false;
    this.#chunk = chunk;
    this.#chunkContext = getContext();
    this.#schedule();
  }
  onClose() {}
  onError() {}
  onErroring() {}

  onBackpressure() {
    if (!this.#destination.hasBackpressure) this.#schedule();
  }

  onEnd() {
    this.#shutdown ??= this.#findShutdown();
    this.#schedule();
  }

  /** A write has finished. If it has failed, the destination fails too, and that ends the pipe. */
  resolve() {
    this.#unfinishedWrites--;
    if (this.#shutdown !== undefined) this.#schedule();
  }
  reject() {
    this.resolve();
  }

  #schedule() {
    if (this.#isScheduled) return;
    this.#isScheduled = true;
    queueStep(this.#step);
  }

  #step = () => {
    setContext(this.#context);
    const destination = this.#destination;
    for (;;) {
      if (this.#chunk !== NO_CHUNK) this.#write();
      if (this.#shutdown !== undefined || this.#isReading) break;
      if (destination.hasBackpressure || !destination.acceptsWrites) break;
      this.#isReading = true;
      this.#source.read(this);
    }
    const mustWait = this.#unfinishedWrites > 0 && destination.acceptsWrites;
    if (this.#shutdown === undefined || mustWait) this.#isScheduled = false;
    else this.#shutDown(this.#shutdown);
  };

  #write() {
    const chunk = this.#chunk;
    this.#chunk = NO_CHUNK;
    this.#unfinishedWrites++;
    setContext(this.#chunkContext);
    this.#chunkContext = this.#context;
    this.#destination.write(chunk, this.#destination.measure(chunk), this);
    setContext(this.#context);
  }

  /** @returns {Shutdown | undefined} How the pipe must end, if either stream has. */
  #findShutdown() {
    const source = this.#source;
    const destination = this.#destination;
    const { preventAbort, preventCancel, preventClose } = this.#options;
    if (source.state === 'errored') {
      const error = source.storedError;
      return { action: preventAbort ? undefined : () => destination.abort(error), failure: { error } };
    }
    if (source.state === 'closed' && destination.state !== 'errored') {
      return { action: preventClose ? undefined : () => close(destination), failure: undefined };
    }
    if (destination.state !== 'errored' && destination.state !== 'closed' && !destination.isClosing) return undefined;
    const error =
      destination.state === 'errored' ? destination.storedError : invalidState('Destination WritableStream is closed');
    return { action: preventCancel ? undefined : () => source.cancel(error), failure: { error } };
  }

  #onAbort() {
    const { preventAbort, preventCancel, signal } = this.#options;
    const error = signal.reason;
    const action = () => {
      const mustAbort = !preventAbort && this.#destination.state === 'writable';
      const aborted = mustAbort ? this.#destination.abort(error) : undefined;
      const mustCancel = !preventCancel && this.#source.state === 'readable';
      return SavedPromise.all([aborted, mustCancel ? this.#source.cancel(error) : undefined]);
    };
    this.#shutdown ??= { action: preventAbort && preventCancel ? undefined : action, failure: { error } };
  }

  /** @param {Shutdown} shutdown */
  #shutDown({ action, failure }) {
    this.#isScheduled = true;
    if (action === undefined) return this.#finish(failure);
    whenSettled(
      action(),
      () => this.#finish(failure),
      (error) => this.#finish({ error }),
    );
  }

  /** @param {Shutdown['failure']} failure */
  #finish(failure) {
    this.#destination.writer = undefined;
    // A read that still waits is the pipe's own, and needs no error.
    this.#source.requests.clear();
    this.#source.release();
    this.#abortListener?.[Symbol.dispose]();
    if (failure === undefined) this.#outcome?.resolve();
    else this.#outcome?.reject(failure.error);
  }
}

/** @param {Writable} destination */
function close(destination) {
  if (destination.isClosing || destination.state === 'closed') return undefined;
  return destination.state === 'errored' ? rejected(destination.storedError) : destination.close();
}

module.exports = { pipe };
