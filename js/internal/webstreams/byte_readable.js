// A readable stream of bytes, and ReadableByteStreamController. Its queue holds Uint8Arrays that no script has seen.

const { invalidArgType } = require('internal/errors/codes');
const { FROM_STATE, checkInternalCall, defineStreamInterface, invalidState } = require('internal/webstreams/idl');
const { Readable } = require('internal/webstreams/readable');

const { transferToFixedLength } = ArrayBuffer.prototype;

/** @typedef {import('internal/webstreams/readable').ReadRequest} ReadRequest */

class ByteReadable extends Readable {
  /**
   * @param {unknown} source
   * @param {Function | undefined} pull
   * @param {Function | undefined} cancel
   * @param {number} highWaterMark
   * @param {number} [autoAllocateChunkSize]
   */
  constructor(source, pull, cancel, highWaterMark, autoAllocateChunkSize) {
    super(source, pull, cancel, highWaterMark);
    this.autoAllocateChunkSize = autoAllocateChunkSize;
    /**
     * Undefined until a read has brought a buffer, which in most streams none does.
     * @type {InstanceType<typeof import('internal/webstreams/read_buffers').ReadBuffers> | undefined}
     */
    this.buffers = undefined;
  }

  get isBytes() {
    return true;
  }

  createController() {
    return new ReadableByteStreamController(FROM_STATE, this);
  }

  ensureBuffers() {
    this.buffers ??= new (require('internal/webstreams/read_buffers').ReadBuffers)(this);
    return /** @type {NonNullable<typeof this.buffers>} */ (this.buffers);
  }

  /** @param {ReadRequest} request */
  waitForChunk(request) {
    if (this.autoAllocateChunkSize !== undefined) {
      try {
        this.ensureBuffers().allocate(this.autoAllocateChunkSize);
      } catch (error) {
        return request.onError(error);
      }
    }
    super.waitForChunk(request);
  }

  /** @param {ArrayBufferView} view Its buffer is detached. */
  enqueueView({ buffer, byteOffset, byteLength }) {
    if (byteLength === 0) throw invalidState('chunk ArrayBuffer is zero-length or detached');
    this.checkCanEnqueue();
    this.enqueue(new Uint8Array(transfer(buffer), byteOffset, byteLength));
  }

  /** @param {Uint8Array} bytes Not empty. Nothing else may hold their buffer. */
  enqueue(bytes) {
    if (!this.canEnqueue) return;
    if (this.buffers !== undefined) this.buffers.enqueue(bytes);
    else if (this.requests.isEmpty) this.chunks.push(bytes, bytes.length);
    else this.requests.shift().onChunk(bytes);
    this.pullIfNeeded();
  }

  close() {
    if (this.canEnqueue && this.chunks.isEmpty) this.buffers?.checkWholeElements();
    super.close();
  }

  /** Closes the stream for a builtin source, which holds no view, and so also ends the reads into views. */
  closeAndRespond() {
    this.close();
    if (this.state === 'closed' && this.buffers?.hasPending) this.buffers.respond(0);
  }

  release() {
    this.buffers?.release();
    super.release();
  }

  discardQueued() {
    this.buffers?.clear();
    super.discardQueued();
  }
}

/** @type {(buffer: ArrayBufferLike) => ArrayBuffer} Moves a buffer's memory to a new buffer. */
function transfer(buffer) {
  return transferToFixedLength.call(buffer);
}

/** @type {(view: unknown, name: string) => void} */
function validateView(view, name) {
  if (!ArrayBuffer.isView(view)) throw invalidArgType(name, 'an instance of Buffer, TypedArray, or DataView', view);
}

class ReadableByteStreamController {
  /** @type {ByteReadable} */
  #readable;

  /** @param {symbol} [key] @param {any} [readable] */
  constructor(key = undefined, readable = undefined) {
    checkInternalCall(key);
    this.#readable = readable;
  }

  get byobRequest() {
    return this.#readable.buffers?.byobRequest ?? null;
  }

  get desiredSize() {
    return this.#readable.desiredSize;
  }

  close() {
    this.#readable.checkCanEnqueue();
    this.#readable.close();
  }

  /** @param {ArrayBufferView} chunk */
  enqueue(chunk) {
    const readable = this.#readable;
    validateView(chunk, 'chunk');
    readable.enqueueView(chunk);
  }

  /** @param {unknown} [error] */
  error(error = undefined) {
    this.#readable.error(error);
  }
}
defineStreamInterface(ReadableByteStreamController);

module.exports = { ByteReadable, ReadableByteStreamController, transfer, validateView };
