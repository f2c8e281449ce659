// A readable stream of any values, and ReadableStreamDefaultController.

const { FROM_STATE, checkInternalCall, defineStreamInterface } = require('internal/webstreams/idl');
const { measure } = require('internal/webstreams/queue');
const { Readable } = require('internal/webstreams/readable');

class ValueReadable extends Readable {
  /**
   * @param {unknown} source
   * @param {Function | undefined} pull
   * @param {Function | undefined} cancel
   * @param {number} highWaterMark
   * @param {Function} [sizeOf]
   */
  constructor(source, pull, cancel, highWaterMark, sizeOf) {
    super(source, pull, cancel, highWaterMark);
    this.sizeOf = sizeOf;
  }

  createController() {
    return new ReadableStreamDefaultController(FROM_STATE, this);
  }

  /** @param {unknown} chunk */
  enqueue(chunk) {
    if (!this.canEnqueue) return;
    if (this.requests.isEmpty) {
      try {
        const size = measure(this.sizeOf, chunk);
        // The strategy's function may have ended the stream.
        if (this.state === 'readable') this.chunks.push(chunk, size);
      } catch (error) {
        this.error(error);
        throw error;
      }
    } else {
      this.requests.shift().onChunk(chunk);
    }
    this.pullIfNeeded();
  }
}

class ReadableStreamDefaultController {
  /** @type {ValueReadable} */
  #readable;

  /** @param {symbol} [key] @param {any} [readable] */
  constructor(key = undefined, readable = undefined) {
    checkInternalCall(key);
    this.#readable = readable;
  }

  get desiredSize() {
    return this.#readable.desiredSize;
  }

  close() {
    this.#readable.checkCanEnqueue();
    this.#readable.close();
  }

  /** @param {unknown} [chunk] */
  enqueue(chunk = undefined) {
    this.#readable.checkCanEnqueue();
    this.#readable.enqueue(chunk);
  }

  /** @param {unknown} [error] */
  error(error = undefined) {
    this.#readable.error(error);
  }
}
defineStreamInterface(ReadableStreamDefaultController);

module.exports = { ReadableStreamDefaultController, ValueReadable };
