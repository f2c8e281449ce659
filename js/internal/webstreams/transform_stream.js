// TransformStream and TransformStreamDefaultController.

const { invalidArgValue } = require('internal/errors/codes');
const { apply } = require('internal/language/intrinsics');
const {
  FROM_STATE,
  checkInternalCall,
  defineStreamInterface,
  toCallback,
  toStrategy,
  toUnderlying,
} = require('internal/webstreams/idl');
const { isObject, withResolvers } = require('internal/webstreams/promises');
const { streamFor } = require('internal/webstreams/readable_stream');
const { Transform } = require('internal/webstreams/transform');
const { WritableStream } = require('internal/webstreams/writable_stream');

const { hostKey } = internalBinding('extras');

/** @type {(value: unknown) => object[] | undefined} The two sides of a TransformStream. Undefined for other values. */
let pairOf;

class TransformStream {
  /** @type {any} */
  #readable;
  /** @type {any} */
  #writable;

  static {
    pairOf = (value) => (isObject(value) && #readable in value ? [value.#readable, value.#writable] : undefined);
  }

  /** @param {unknown} [transformer] @param {unknown} [writableStrategy] @param {unknown} [readableStrategy] */
  constructor(transformer = undefined, writableStrategy = undefined, readableStrategy = undefined) {
    // `markAsUncloneable(this)`, inlined for speed.
    /** @type {any} */ (this)[hostKey] = '';
    if (transformer === FROM_STATE) {
      this.#writable = writableStrategy;
      this.#readable = readableStrategy;
      return;
    }
    const members = toUnderlying(transformer, 'transformer');
    const inputStrategy = toStrategy(writableStrategy);
    const outputStrategy = toStrategy(readableStrategy);
    const cancel = toCallback(members.cancel, 'transformer.cancel');
    const flush = toCallback(members.flush, 'transformer.flush');
    const { readableType } = members;
    const start = toCallback(members.start, 'transformer.start');
    const transform = toCallback(members.transform, 'transformer.transform');
    const { writableType } = members;
    if (readableType !== undefined) throw invalidArgValue('readableType', readableType, 'is invalid', RangeError);
    if (writableType !== undefined) throw invalidArgValue('writableType', writableType, 'is invalid', RangeError);

    const state = new Transform(transformer, { transform, flush, cancel }, inputStrategy, outputStrategy);
    state.controller = new TransformStreamDefaultController(FROM_STATE, state);
    this.#readable = streamFor(state.readable);
    this.#writable = new WritableStream(FROM_STATE, state.writable);
    const started = withResolvers();
    state.writable.start(started.promise);
    state.readable.start(started.promise);
    started.resolve(start === undefined ? undefined : apply(start, transformer, [state.controller]));
  }

  get readable() {
    return this.#readable;
  }
  get writable() {
    return this.#writable;
  }
}
defineStreamInterface(TransformStream, ['readable', 'writable']);

class TransformStreamDefaultController {
  /** @type {InstanceType<typeof Transform>} */
  #transform;

  /** @param {symbol} [key] @param {any} [transform] */
  constructor(key = undefined, transform = undefined) {
    checkInternalCall(key);
    this.#transform = transform;
  }

  get desiredSize() {
    return this.#transform.readable.desiredSize;
  }

  /** @param {unknown} [chunk] */
  enqueue(chunk = undefined) {
    this.#transform.enqueue(chunk);
  }

  /** @param {unknown} [reason] */
  error(reason = undefined) {
    this.#transform.error(reason);
  }

  terminate() {
    this.#transform.terminate();
  }
}
defineStreamInterface(TransformStreamDefaultController);

/** @type {(readable: object, writable: object) => TransformStream} Joins two streams that something else connects. */
function transformStreamFor(readable, writable) {
  return new TransformStream(FROM_STATE, writable, readable);
}

module.exports = { TransformStream, TransformStreamDefaultController, pairOf, transformStreamFor };
