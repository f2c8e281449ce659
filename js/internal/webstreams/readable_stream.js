// ReadableStream. The modules of readers, pipes, tees and iterators are loaded when a script first needs them.

const { invalidArgType, invalidArgValue } = require('internal/errors/codes');
const { apply } = require('internal/language/intrinsics');
const { invalidThis, toDictionary } = require('internal/webidl/common');
const {
  FROM_STATE,
  defineStreamInterface,
  highWaterMarkOf,
  invalidState,
  toByteCount,
  toCallback,
  toStrategy,
  toUnderlying,
} = require('internal/webstreams/idl');
const { defineNodeSymbols } = require('internal/webstreams/node_interop');
const { isObject, rejected, withResolvers } = require('internal/webstreams/promises');

const { hostKey } = internalBinding('extras');

/**
 * @typedef {InstanceType<typeof import('internal/webstreams/value_readable').ValueReadable>} ValueReadable
 * @typedef {InstanceType<typeof import('internal/webstreams/byte_readable').ByteReadable>} ByteReadable
 * @typedef {ValueReadable | ByteReadable} Readable
 */

/** @type {(value: unknown) => Readable | undefined} The state of a ReadableStream. Undefined for any other value. */
let readableOf;

class ReadableStream {
  /** @type {Readable} */
  #readable;

  /** @param {unknown} [source] @param {any} [strategy] */
  constructor(source = undefined, strategy = undefined) {
    // `markAsUncloneable(this)`, inlined for speed.
    /** @type {any} */ (this)[hostKey] = '';
    this.#readable = source === FROM_STATE ? strategy : startReadable(source, strategy);
  }

  static {
    readableOf = (value) => (isObject(value) && #readable in value ? value.#readable : undefined);
  }

  /** @param {unknown} iterable */
  static from(iterable) {
    return streamFor(require('internal/webstreams/from_iterable').readableFrom(iterable));
  }

  get locked() {
    return checked(this).reader !== undefined;
  }

  /** @param {unknown} [reason] */
  cancel(reason = undefined) {
    try {
      return unlocked(checked(this)).cancel(reason);
    } catch (error) {
      return rejected(error);
    }
  }

  /** @param {unknown} [options] */
  getReader(options = undefined) {
    checked(this);
    const { mode } = toDictionary(options, 'options');
    if (mode === undefined) return new (require('internal/webstreams/readers').ReadableStreamDefaultReader)(this);
    if (`${mode}` !== 'byob') throw invalidArgValue('options.mode', mode);
    return new (require('internal/webstreams/readers').ReadableStreamBYOBReader)(this);
  }

  /** @param {unknown} transform @param {unknown} [options] */
  pipeThrough(transform, options = undefined) {
    const source = checked(this);
    const pair = toDictionary(transform, 'transform');
    const { readable } = pair;
    toReadable(readable, 'transform.readable');
    require('internal/webstreams/pipe').pipe(source, pair.writable, options, undefined);
    return readable;
  }

  /** @param {unknown} destination @param {unknown} [options] */
  pipeTo(destination, options = undefined) {
    const outcome = withResolvers();
    try {
      require('internal/webstreams/pipe').pipe(checked(this), destination, options, outcome);
    } catch (error) {
      outcome.reject(error);
    }
    return outcome.promise;
  }

  tee() {
    return require('internal/webstreams/tee')
      .tee(unlocked(checked(this)))
      .map(streamFor);
  }

  /** @param {unknown} [options] */
  values(options = undefined) {
    const readable = checked(this);
    const preventCancel = Boolean(toDictionary(options, 'options').preventCancel);
    return new (require('internal/webstreams/iterator').StreamIterator)(unlocked(readable), preventCancel);
  }
}
defineStreamInterface(ReadableStream, ['locked'], (stream) => ({
  state: checked(stream).state,
  supportsBYOB: checked(stream) instanceof require('internal/webstreams/byte_readable').ByteReadable,
}));
Object.defineProperty(ReadableStream.prototype, Symbol.asyncIterator, {
  value: ReadableStream.prototype.values,
  writable: true,
  configurable: true,
});
defineNodeSymbols(ReadableStream, checked, {
  disturbed: (readable) => readable.isDisturbed,
  readable: (readable) => readable.state === 'readable',
});

/** @type {(source: unknown, strategyArgument: unknown) => Readable} */
function startReadable(source, strategyArgument) {
  const members = toUnderlying(source, 'source');
  const strategy = toStrategy(strategyArgument);
  let chunkSize = members.autoAllocateChunkSize;
  if (chunkSize !== undefined) chunkSize = toByteCount(chunkSize, 'source.autoAllocateChunkSize');
  const cancel = toCallback(members.cancel, 'source.cancel');
  const pull = toCallback(members.pull, 'source.pull');
  const start = toCallback(members.start, 'source.start');
  const { type } = members;

  /** @type {Readable} */
  let readable;
  if (type === undefined) {
    const { ValueReadable } = require('internal/webstreams/value_readable');
    readable = new ValueReadable(source, pull, cancel, highWaterMarkOf(strategy, 1), strategy.size);
  } else {
    if (`${type}` !== 'bytes') throw invalidArgValue('source.type', type);
    if (strategy.size !== undefined) throw invalidArgValue('strategy.size', strategy.size, 'is invalid', RangeError);
    const highWaterMark = highWaterMarkOf(strategy, 0);
    if (chunkSize === 0) throw invalidArgValue('source.autoAllocateChunkSize', chunkSize);
    const { ByteReadable } = require('internal/webstreams/byte_readable');
    readable = new ByteReadable(source, pull, cancel, highWaterMark, chunkSize);
  }
  readable.controller = readable.createController();
  readable.start(start === undefined ? undefined : apply(start, source, [readable.controller]));
  return readable;
}

/** @param {Readable} readable A state that a builtin has made. */
function streamFor(readable) {
  return new ReadableStream(FROM_STATE, readable);
}

/** @param {unknown} self */
function checked(self) {
  const readable = readableOf(self);
  if (readable === undefined) throw invalidThis('ReadableStream');
  return readable;
}

/** @type {(value: unknown, name: string) => Readable} */
function toReadable(value, name) {
  const readable = readableOf(value);
  if (readable === undefined) throw invalidArgType(name, 'an instance of ReadableStream', value);
  return readable;
}

/** @param {Readable} readable */
function unlocked(readable) {
  if (readable.reader !== undefined) throw invalidState('ReadableStream is locked');
  return readable;
}

module.exports = { ReadableStream, readableOf, streamFor, toReadable, unlocked };
