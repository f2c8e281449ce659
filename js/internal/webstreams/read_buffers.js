// The buffers that the reads of a byte stream wait to have filled, and ReadableStreamBYOBRequest, which lends the first
// of them to the source. The standard calls them pull-into descriptors.

const { invalidArgValue, outOfRange } = require('internal/errors/codes');
const { missingArguments } = require('internal/webidl/common');
const { transfer, validateView } = require('internal/webstreams/byte_readable');
const {
  FROM_STATE,
  checkInternalCall,
  defineStreamInterface,
  invalidState,
  toByteCount,
} = require('internal/webstreams/idl');
const { Queue } = require('internal/webstreams/queue');

/** @typedef {InstanceType<typeof import('internal/webstreams/byte_readable').ByteReadable>} ByteReadable */
/** @typedef {import('internal/webstreams/readable').ReadRequest} ReadRequest */

const VIEW_CLASSES = new Map(
  [
    Int8Array,
    Uint8Array,
    Uint8ClampedArray,
    Int16Array,
    Uint16Array,
    Int32Array,
    Uint32Array,
    Float16Array,
    Float32Array,
    Float64Array,
    BigInt64Array,
    BigUint64Array,
  ].map((Class) => [Class.name, Class]),
);
const TypedArrayPrototype = Object.getPrototypeOf(Uint8Array.prototype);

/** @type {(view: ArrayBufferView) => any} The builtin class of a view, whatever its prototype says. */
function classOf(view) {
  return VIEW_CLASSES.get(Reflect.get(TypedArrayPrototype, Symbol.toStringTag, view)) ?? DataView;
}

/** @param {ArrayBufferView} view */
function elementSizeOf(view) {
  return classOf(view).BYTES_PER_ELEMENT ?? 1;
}

/** The memory of one read. All its numbers are in bytes. */
class ReadBuffer {
  filled = 0;
  /** The read's reader has been released, so what the source writes goes to the stream's queue. */
  isAbandoned = false;

  /** @param {ArrayBufferView} view Its buffer is taken over. @param {number} minElements */
  constructor(view, minElements) {
    this.View = classOf(view);
    this.elementSize = elementSizeOf(view);
    this.minimum = minElements * this.elementSize;
    this.offset = view.byteOffset;
    this.length = view.byteLength;
    this.buffer = transfer(view.buffer);
    this.bufferLength = this.buffer.byteLength;
  }

  get unfilledBytes() {
    return new Uint8Array(this.buffer, this.offset + this.filled, this.length - this.filled);
  }

  /** @type {(start: number) => Uint8Array} Copies the filled bytes from `start` on. */
  copyFrom(start) {
    return new Uint8Array(new Uint8Array(this.buffer, this.offset + start, this.filled - start));
  }

  /** What the read results in. */
  toView() {
    return new this.View(this.buffer, this.offset, this.filled / this.elementSize);
  }
}

class ReadBuffers {
  #readable;
  /** @type {InstanceType<typeof Queue<ReadBuffer>>} */
  #pending = new Queue();
  /** @type {ReadableStreamBYOBRequest | undefined} */
  #byobRequest;

  /** @param {ByteReadable} readable */
  constructor(readable) {
    this.#readable = readable;
  }

  get hasPending() {
    return !this.#pending.isEmpty;
  }

  get byobRequest() {
    if (this.#byobRequest === undefined && this.hasPending) {
      this.#byobRequest = new ReadableStreamBYOBRequest(FROM_STATE, this, this.#pending.peek().unfilledBytes);
    }
    return this.#byobRequest;
  }

  /** @param {number} size Adds a buffer for a default reader's read. */
  allocate(size) {
    this.#pending.push(new ReadBuffer(new Uint8Array(size), 1));
  }

  /** @type {(view: ArrayBufferView, minElements: number, request: ReadRequest) => void} A BYOB reader's read. */
  readInto(view, minElements, request) {
    const readable = this.#readable;
    readable.isDisturbed = true;
    if (readable.state === 'errored') return request.onError(readable.storedError);
    let target;
    try {
      target = new ReadBuffer(view, minElements);
    } catch (error) {
      return request.onError(error);
    }
    const isFirst = !this.hasPending;
    if (isFirst && readable.state === 'closed') return request.onClose(target.toView());
    if (isFirst && !readable.chunks.isEmpty) {
      if (this.#fillFromQueue(target)) {
        readable.afterDequeue();
        return request.onChunk(target.toView());
      }
      if (readable.isCloseRequested) {
        const error = invalidState('The stream has too few bytes left for this read');
        readable.error(error);
        return request.onError(error);
      }
    }
    this.#pending.push(target);
    readable.requests.push(request);
    if (isFirst) readable.pullIfNeeded();
  }

  /** @param {Uint8Array} bytes A chunk that the source gives instead of filling a buffer. */
  enqueue(bytes) {
    const { chunks, requests, reader } = this.#readable;
    if (this.hasPending) {
      const first = this.#pending.peek();
      first.buffer = transfer(first.buffer);
      this.#withdrawRequest();
      if (first.isAbandoned) this.#queueAbandoned();
    }
    if (reader?.isByob) {
      chunks.push(bytes, bytes.length);
      return this.#fillPending().forEach(this.#complete, this);
    }
    while (!requests.isEmpty && !chunks.isEmpty) requests.shift().onChunk(this.#readable.takeChunk());
    if (requests.isEmpty) return chunks.push(bytes, bytes.length);
    if (this.hasPending) this.#pending.shift();
    requests.shift().onChunk(bytes);
  }

  /** @param {number} written */
  respond(written) {
    const first = this.#pending.peek();
    this.#checkWritten(written);
    if (first.filled + written > first.length) {
      throw outOfRange('bytesWritten', `<= ${first.length - first.filled}`, written);
    }
    this.#accept(first.buffer, written);
  }

  /** @param {ArrayBufferView} view */
  respondWithNewView({ buffer, byteOffset, byteLength }) {
    const first = this.#pending.peek();
    this.#checkWritten(byteLength);
    const isSameRegion = byteOffset === first.offset + first.filled && first.filled + byteLength <= first.length;
    if (!isSameRegion || buffer.byteLength !== first.bufferLength) {
      throw invalidArgValue('view', buffer, "must start where the request's view does, and fit in it", RangeError);
    }
    this.#accept(buffer, byteLength);
  }

  /** Fails the stream, and throws, if closing it would leave a read with part of an element. */
  checkWholeElements() {
    if (!this.hasPending) return;
    const { filled, elementSize } = this.#pending.peek();
    if (filled % elementSize === 0) return;
    const error = invalidState('The stream ends in the middle of an element');
    this.#readable.error(error);
    throw error;
  }

  /** Drops the buffers of a reader that is released. The source may be writing to the first, so that one stays. */
  release() {
    if (!this.hasPending) return;
    const first = this.#pending.peek();
    first.isAbandoned = true;
    this.#pending.clear();
    this.#pending.push(first);
  }

  clear() {
    this.#withdrawRequest();
    this.#pending.clear();
  }

  /** @param {number} written */
  #checkWritten(written) {
    const isClosed = this.#readable.state === 'closed';
    if (isClosed && written !== 0) throw invalidState('A closed stream takes a response of no bytes');
    if (!isClosed && written === 0) throw invalidState('A stream that is open takes a response of at least one byte');
  }

  /** @type {(buffer: ArrayBufferLike, written: number) => void} Takes the first buffer back from the source. */
  #accept(buffer, written) {
    const first = this.#pending.peek();
    first.buffer = transfer(buffer);
    first.filled += written;
    this.#withdrawRequest();
    const done = this.#readable.state === 'closed' ? this.#takeAllReads(first) : this.#takeFilledReads(first);
    done.forEach(this.#complete, this);
    this.#readable.pullIfNeeded();
  }

  /** @param {ReadBuffer} first */
  #takeAllReads(first) {
    if (first.isAbandoned) this.#pending.shift();
    /** @type {ReadBuffer[]} */
    const done = [];
    if (this.#readable.reader?.isByob) this.#pending.drain((target) => done.push(target));
    return done;
  }

  /** @param {ReadBuffer} first */
  #takeFilledReads(first) {
    if (first.isAbandoned) {
      this.#queueAbandoned();
      return this.#fillPending();
    }
    if (first.filled < first.minimum) return [];
    this.#pending.shift();
    const whole = first.filled - (first.filled % first.elementSize);
    this.#queueCopy(first, whole);
    first.filled = whole;
    return [first, ...this.#fillPending()];
  }

  #queueAbandoned() {
    this.#queueCopy(this.#pending.shift(), 0);
  }

  /** @type {(target: ReadBuffer, start: number) => void} Queues the filled bytes from `start` on. */
  #queueCopy(target, start) {
    if (start < target.filled) this.#readable.chunks.push(target.copyFrom(start), target.filled - start);
  }

  /**
   * Fills buffers from the stream's queue, and returns those that have enough. They are completed only afterwards,
   * since resolving a promise can run a script's `then` getter.
   */
  #fillPending() {
    const done = [];
    while (this.hasPending && !this.#readable.chunks.isEmpty && this.#fillFromQueue(this.#pending.peek())) {
      done.push(this.#pending.shift());
    }
    return done;
  }

  /** @param {ReadBuffer} target @returns {boolean} Whether the buffer now has its minimum. */
  #fillFromQueue(target) {
    const { chunks } = this.#readable;
    const most = Math.min(target.filled + chunks.totalSize, target.length);
    const whole = most - (most % target.elementSize);
    const isEnough = whole >= target.minimum;
    const goal = isEnough ? whole : most;
    while (target.filled < goal) {
      const chunk = chunks.peek();
      const count = Math.min(chunk.length, goal - target.filled);
      target.unfilledBytes.set(chunk.subarray(0, count));
      target.filled += count;
      if (count === chunk.length) chunks.shift();
      else chunks.replaceFirst(chunk.subarray(count), chunk.length - count);
    }
    return isEnough;
  }

  /** @param {ReadBuffer} target */
  #complete(target) {
    const { requests, state } = this.#readable;
    // An earlier read's `then` getter may have cancelled the stream, or released the reader.
    if (requests.isEmpty) return;
    if (state === 'closed') requests.shift().onClose(target.toView());
    else requests.shift().onChunk(target.toView());
  }

  #withdrawRequest() {
    if (this.#byobRequest !== undefined) invalidate(this.#byobRequest);
    this.#byobRequest = undefined;
  }
}

/** @type {(request: ReadableStreamBYOBRequest) => void} */
let invalidate;

class ReadableStreamBYOBRequest {
  /** @type {ReadBuffers} */
  #buffers;
  /** @type {Uint8Array | null} Null once the request has been answered or withdrawn. */
  #view;

  /** @param {symbol} [key] @param {any} [buffers] @param {any} [view] */
  constructor(key = undefined, buffers = undefined, view = undefined) {
    checkInternalCall(key);
    this.#buffers = buffers;
    this.#view = view;
  }

  static {
    invalidate = (request) => {
      request.#view = null;
    };
  }

  get view() {
    return this.#view;
  }

  /** @param {number} bytesWritten */
  respond(bytesWritten) {
    const buffers = this.#buffers;
    if (arguments.length === 0) throw missingArguments('bytesWritten');
    const written = toByteCount(bytesWritten, 'bytesWritten');
    this.#checkAnswerable(this.#view);
    buffers.respond(written);
  }

  /** @param {ArrayBufferView} view */
  respondWithNewView(view) {
    validateView(view, 'view');
    this.#checkAnswerable(view);
    this.#buffers.respondWithNewView(view);
  }

  /** @param {any} view The view that has been written to. */
  #checkAnswerable(view) {
    if (this.#view === null) throw invalidState('This BYOB request has been invalidated');
    if (view.buffer.detached) throw invalidState('Viewed ArrayBuffer is detached');
  }
}
defineStreamInterface(ReadableStreamBYOBRequest, ['view']);

module.exports = { ReadBuffers, ReadableStreamBYOBRequest, elementSizeOf };
