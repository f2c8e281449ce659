// The queue that streams keep their chunks and their waiting requests in.

const { invalidArgValue } = require('internal/errors/codes');

/**
 * @template T
 * @typedef {{ value: T, size: number, next: Entry<T> | undefined }} Entry
 */

/**
 * A linked list that adds up its values' sizes. Most queues hold one value or none, for which an array costs more.
 * @template T
 */
class Queue {
  constructor() {
    /** @type {Entry<T> | undefined} */
    this.first = undefined;
    /** @type {Entry<T> | undefined} */
    this.last = undefined;
    this.totalSize = 0;
  }

  get isEmpty() {
    return this.first === undefined;
  }

  /** @type {(value: T, size?: number) => void} */
  push(value, size = 0) {
    const entry = { value, size, next: undefined };
    if (this.last === undefined) this.first = entry;
    else this.last.next = entry;
    this.last = entry;
    this.totalSize += size;
  }

  /** The first value. The queue must not be empty. */
  peek() {
    return /** @type {Entry<T>} */ (this.first).value;
  }

  /** Removes the first value, and returns it. The queue must not be empty. */
  shift() {
    const { value, size, next } = /** @type {Entry<T>} */ (this.first);
    this.first = next;
    if (next === undefined) this.last = undefined;
    // Fractional sizes can round to a total below zero.
    this.totalSize = size < this.totalSize ? this.totalSize - size : 0;
    return value;
  }

  /** @type {(value: T, size: number) => void} The queue must not be empty. */
  replaceFirst(value, size) {
    const first = /** @type {Entry<T>} */ (this.first);
    this.totalSize += size - first.size;
    first.value = value;
    first.size = size;
  }

  clear() {
    this.first = undefined;
    this.last = undefined;
    this.totalSize = 0;
  }

  /**
   * Empties the queue, and then calls `visit` with each value that was in it.
   * @param {(value: T) => void} visit
   */
  drain(visit) {
    let entry = this.first;
    this.clear();
    for (; entry !== undefined; entry = entry.next) visit(entry.value);
  }
}

/**
 * The size of a chunk by a queuing strategy's function. Throws what that throws, or if the size is not valid.
 * @type {(sizeOf: Function | undefined, chunk: unknown) => number}
 */
function measure(sizeOf, chunk) {
  if (sizeOf === undefined) return 1;
  const size = +sizeOf(chunk);
  if (size >= 0 && size !== Infinity) return size;
  throw invalidArgValue('size', size, 'must be a finite number that is not negative', RangeError);
}

module.exports = { Queue, measure };
