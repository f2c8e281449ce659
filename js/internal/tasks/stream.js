// What a task's generator yields, as its caller sees it. `internal/tasks/produce` has the protocol.

const { invalidArgType } = require('internal/errors/codes');
const { clearTimeout, setTimeout } = require('internal/timers/index');
const { DEFAULT_GRACE } = require('internal/tasks/waits');

/** @typedef {InstanceType<typeof import('internal/tasks/waits').Waits>} Waits */

/** The values that have arrived. Only waiting for more keeps the caller alive, as with a generator of its own. */
class StreamBuffer {
  /** @type {unknown[]} */
  #values = [];
  /** @type {TaskEnding | undefined} */
  #ending;
  #isClosed = false;
  #id;
  #waits;
  #tokens;
  #grace;

  /** @param {number} id @param {Waits} waits @param {any} tokens @param {number} [grace] */
  constructor(id, waits, tokens, grace = DEFAULT_GRACE) {
    this.#id = id;
    this.#waits = waits;
    this.#tokens = tokens;
    this.#grace = grace;
  }

  /** @param {unknown} value */
  push(value) {
    if (this.#isClosed) return;
    this.#values.push(value);
    this.#wake();
  }

  /** @type {(ending: TaskEnding, wasCancelled: boolean) => void} */
  end(ending, wasCancelled) {
    if (wasCancelled) this.#values = [];
    this.#ending = ending;
    this.close();
    this.#wake();
  }

  /** Tells the generator to return at its next `yield`. */
  close() {
    if (!this.#isClosed) this.#tokens.close();
    this.#isClosed = true;
  }

  /** @returns {Promise<IteratorResult<unknown>>} */
  async next() {
    while (this.#values.length === 0 && this.#ending === undefined) await this.#waits.add(this.#id, 'task').promise;
    if (this.#values.length === 0) return this.#takeEnding();
    if (!this.#isClosed) this.#tokens.recv();
    return { value: this.#values.shift(), done: false };
  }

  /** Waits for the generator's `finally` blocks, but not for long: it may be far from its next `yield`. */
  async abandon() {
    this.#values = [];
    if (this.#ending === undefined) {
      this.close();
      const timer = setTimeout(() => this.#wake(), this.#grace);
      await this.#waits.add(this.#id, 'task').promise;
      clearTimeout(timer);
    }
    // The caller has not asked for the value that an error may have come in place of.
    this.#ending = { failed: false, value: undefined };
  }

  #takeEnding() {
    const { failed, value } = /** @type {TaskEnding} */ (this.#ending);
    this.#ending = { failed: false, value: undefined };
    if (failed) throw value;
    return { value, done: /** @type {const} */ (true) };
  }

  #wake() {
    this.#waits.take(this.#id)?.resolve(undefined);
  }
}

/** @type {FinalizationRegistry<StreamBuffer>} Ends the generators of streams that were dropped unfinished. */
const dropped = new FinalizationRegistry((buffer) => buffer.close());

/** @param {StreamBuffer} buffer */
function createStream(buffer) {
  const stream = read(buffer);
  // Runs it into the `try`, so that a `return` before the first `next` reaches the task too.
  stream.next();
  dropped.register(stream, buffer);
  return stream;
}

/** @param {StreamBuffer} buffer */
async function* read(buffer) {
  try {
    yield;
    for (;;) {
      const { value, done } = await buffer.next();
      if (done) return value;
      yield value;
    }
  } finally {
    await buffer.abandon();
  }
}

/**
 * Lets `for await` take a task's promise, and not only the stream that the promise resolves to.
 * @param {Promise<any>} promise
 */
async function* iterateResult(promise) {
  const result = await promise;
  if (result?.[Symbol.asyncIterator] === undefined && result?.[Symbol.iterator] === undefined) {
    throw invalidArgType('result', 'a generator or an iterable', result);
  }
  return yield* result;
}

module.exports = { StreamBuffer, createStream, iterateResult };
