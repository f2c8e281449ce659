// What a task's generator yields, as its caller sees it. `internal/tasks/produce` has the protocol.

const { invalidArgType } = require('internal/errors/codes');
const { clearTimeout, setTimeout } = require('internal/timers/index');
const { DEFAULT_GRACE } = require('internal/tasks/waits');

/** @typedef {InstanceType<typeof import('internal/tasks/waits').Waits>} Waits */

/**
 * Buffers the values that a task's generator has yielded. As with a local generator, only a pending `next` keeps the
 * caller's loop alive.
 */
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

  /**
   * Stops the generator. Waits for its `finally` blocks only for the grace period, since its next `yield` may be far
   * off.
   */
  async abandon() {
    this.#values = [];
    if (this.#ending === undefined) {
      this.close();
      const timer = setTimeout(() => this.#wake(), this.#grace);
      await this.#waits.add(this.#id, 'task').promise;
      clearTimeout(timer);
    }
    // Drop any error from the generator: it took the place of a value that the caller never asked for.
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
  // Advance `read` into its `try`, so that a `return` before the first `next` stops the task too.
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
