// Splits a readable stream into two branches that give the same chunks.

const { queueStep, withResolvers } = require('internal/webstreams/promises');

/** @typedef {import('internal/webstreams/readable_stream').Readable} Readable */

/**
 * @typedef {object} Branch
 * @property {any} readable Of the same class as the source.
 * @property {boolean} mustPullAgain The branch has pulled while a read was in progress.
 * @property {boolean} isCancelled
 * @property {unknown} reason Why the branch was cancelled.
 */

/**
 * @param {Readable} source
 * @param {(chunk: any) => unknown} [copy] Makes the second branch's chunk. Without it, streams of values share chunks.
 * @returns {Readable[]}
 */
function tee(source, copy) {
  return new Tee(source, source.isBytes ? copyBytes : copy).branches.map((branch) => branch.readable);
}

/** @param {ArrayBufferView} view */
function copyBytes({ buffer, byteOffset, byteLength }) {
  return new Uint8Array(new Uint8Array(buffer, byteOffset, byteLength));
}

/** The reader of the source, and its read request. One read is in progress at a time. */
class Tee {
  /** Whether the last read was into a view that a branch's reader gave. */
  isByob = false;
  /** @type {Branch} The branch that gets the source's own chunk. The other gets the copy. */
  #first;
  #isReading = false;
  #source;
  #copy;
  /** What cancelling a branch returns. It settles when both are cancelled, or the source has ended. */
  #cancelled = withResolvers();

  /** @param {Readable} source @param {((chunk: any) => unknown) | undefined} copy */
  constructor(source, copy) {
    this.#source = source;
    this.#copy = copy;
    this.branches = [this.#createBranch(), this.#createBranch()];
    this.#first = this.branches[0];
    source.reader = this;
    this.onEnd();
  }

  #createBranch() {
    const pull = () => this.#pull(branch);
    const cancel = (/** @type {unknown} */ reason) => this.#cancel(branch, reason);
    const readable = this.#source.isBytes
      ? new (require('internal/webstreams/byte_readable').ByteReadable)(undefined, pull, cancel, 0)
      : new (require('internal/webstreams/value_readable').ValueReadable)(undefined, pull, cancel, 1);
    readable.start(undefined);
    /** @type {Branch} */
    const branch = { readable, mustPullAgain: false, isCancelled: false, reason: undefined };
    return branch;
  }

  get #second() {
    return this.branches[this.#first === this.branches[0] ? 1 : 0];
  }

  /** @param {Branch} branch */
  #pull(branch) {
    if (this.#isReading) {
      branch.mustPullAgain = true;
      return;
    }
    this.#isReading = true;
    const view = branch.readable.buffers?.byobRequest?.view;
    this.isByob = view !== undefined;
    this.#first = this.isByob ? branch : this.branches[0];
    if (this.isByob) /** @type {any} */ (this.#source).ensureBuffers().readInto(view, 1, this);
    else this.#source.read(this);
  }

  /** @param {any} chunk */
  onChunk(chunk) {
    // The source's failure reaches the branches in a microtask, and a chunk that is read later must not overtake it.
    queueStep(() => this.#deliver(chunk));
  }

  /** @param {any} chunk */
  #deliver(chunk) {
    const first = this.#first;
    const second = this.#second;
    first.mustPullAgain = false;
    second.mustPullAgain = false;
    let copy = chunk;
    try {
      if (this.#copy !== undefined && !second.isCancelled) copy = this.#copy(chunk);
    } catch (error) {
      for (const { readable } of this.branches) readable.error(error);
      return this.#cancelled.resolve(this.#source.cancel(error));
    }
    if (!this.isByob) first.readable.enqueue(chunk);
    else if (first.readable.buffers.hasPending) first.readable.buffers.respondWithNewView(chunk);
    second.readable.enqueue(copy);
    this.#isReading = false;
    const waiting = this.branches.find((branch) => branch.mustPullAgain);
    if (waiting !== undefined) this.#pull(waiting);
  }

  /** @param {ArrayBufferView} [view] */
  onClose(view) {
    this.#isReading = false;
    const branches = [this.#first.readable, this.#second.readable];
    for (const readable of branches) closeBranch(readable);
    for (const readable of branches) {
      if (readable.state !== 'closed' || !readable.buffers?.hasPending) continue;
      if (view !== undefined && readable === branches[0]) readable.buffers.respondWithNewView(view);
      else readable.buffers.respond(0);
    }
    this.#settleCancels();
  }

  onError() {
    this.#isReading = false;
  }

  onEnd() {
    if (this.#source.state !== 'errored') return;
    queueStep(() => {
      for (const { readable } of this.branches) readable.error(this.#source.storedError);
      this.#settleCancels();
    });
  }

  #settleCancels() {
    if (!this.branches.every((branch) => branch.isCancelled)) this.#cancelled.resolve(undefined);
  }

  /** @type {(branch: Branch, reason: unknown) => Promise<void>} */
  #cancel(branch, reason) {
    branch.isCancelled = true;
    branch.reason = reason;
    if (this.branches.every(({ isCancelled }) => isCancelled)) {
      this.#cancelled.resolve(this.#source.cancel(this.branches.map(({ reason }) => reason)));
    }
    return this.#cancelled.promise;
  }
}

/** @param {Readable} readable */
function closeBranch(readable) {
  try {
    readable.close();
  } catch {
    // The branch has ended in the middle of an element, and has failed. The source and the other branch have not.
  }
}

module.exports = { tee };
