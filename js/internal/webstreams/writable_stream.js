// WritableStream and WritableStreamDefaultController.

const { invalidArgType, invalidArgValue } = require('internal/errors/codes');
const { apply } = require('internal/language/intrinsics');
const { invalidThis } = require('internal/webidl/common');
const {
  FROM_STATE,
  checkInternalCall,
  defineStreamInterface,
  highWaterMarkOf,
  invalidState,
  toCallback,
  toStrategy,
  toUnderlying,
} = require('internal/webstreams/idl');
const { defineNodeSymbols, endingOf } = require('internal/webstreams/node_interop');
const { isObject, rejected } = require('internal/webstreams/promises');
const { Writable } = require('internal/webstreams/writable');

const { hostKey } = internalBinding('extras');

/** @typedef {InstanceType<typeof Writable>} WritableState */

/** @type {(value: unknown) => WritableState | undefined} The state of a WritableStream. Undefined for other values. */
let writableOf;

class WritableStream {
  /** @type {WritableState} */
  #writable;

  /** @param {unknown} [sink] @param {any} [strategy] */
  constructor(sink = undefined, strategy = undefined) {
    // `markAsUncloneable(this)`, inlined for speed.
    /** @type {any} */ (this)[hostKey] = '';
    this.#writable = sink === FROM_STATE ? strategy : startWritable(sink, strategy);
  }

  static {
    writableOf = (value) => (isObject(value) && #writable in value ? value.#writable : undefined);
  }

  get locked() {
    return checked(this).writer !== undefined;
  }

  /** @param {unknown} [reason] */
  abort(reason = undefined) {
    try {
      return unlocked(checked(this)).abort(reason);
    } catch (error) {
      return rejected(error);
    }
  }

  close() {
    try {
      return unlocked(checked(this)).close();
    } catch (error) {
      return rejected(error);
    }
  }

  getWriter() {
    checked(this);
    return new (require('internal/webstreams/writer').WritableStreamDefaultWriter)(this);
  }
}
defineStreamInterface(WritableStream, ['locked'], (stream) => ({ state: checked(stream).state }));
defineNodeSymbols(WritableStream, checked, { writable: (writable) => writable.state === 'writable' });

class WritableStreamDefaultController {
  /** @type {WritableState} */
  #writable;

  /** @param {symbol} [key] @param {any} [writable] */
  constructor(key = undefined, writable = undefined) {
    checkInternalCall(key);
    this.#writable = writable;
  }

  get signal() {
    return this.#writable.abortController.signal;
  }

  /** @param {unknown} [error] */
  error(error = undefined) {
    this.#writable.error(error);
  }
}
defineStreamInterface(WritableStreamDefaultController);

/** @type {(sink: unknown, strategyArgument: unknown) => WritableState} */
function startWritable(sink, strategyArgument) {
  const members = toUnderlying(sink, 'sink');
  const strategy = toStrategy(strategyArgument);
  const abort = toCallback(members.abort, 'sink.abort');
  const close = toCallback(members.close, 'sink.close');
  const start = toCallback(members.start, 'sink.start');
  const { type } = members;
  const write = toCallback(members.write, 'sink.write');
  if (type !== undefined) throw invalidArgValue('sink.type', type, 'is invalid', RangeError);

  const writable = new Writable(sink, { write, close, abort, size: strategy.size }, highWaterMarkOf(strategy, 1));
  writable.controller = new WritableStreamDefaultController(FROM_STATE, writable);
  writable.start(start === undefined ? undefined : apply(start, sink, [writable.controller]));
  return writable;
}

/**
 * Closes a WritableStream after its queued writes, even if it is locked.
 * @type {(stream: unknown) => Promise<void>}
 */
function closeWritable(stream) {
  const writable = checked(stream);
  return writable.isClosing ? endingOf(writable).promise : writable.close();
}

/** @param {unknown} self */
function checked(self) {
  const writable = writableOf(self);
  if (writable === undefined) throw invalidThis('WritableStream');
  return writable;
}

/** @type {(value: unknown, name: string) => WritableState} */
function toWritable(value, name) {
  const writable = writableOf(value);
  if (writable === undefined) throw invalidArgType(name, 'an instance of WritableStream', value);
  return writable;
}

/** @param {WritableState} writable */
function unlocked(writable) {
  if (writable.writer !== undefined) throw invalidState('WritableStream is locked');
  return writable;
}

module.exports = { WritableStream, WritableStreamDefaultController, closeWritable, toWritable, unlocked, writableOf };
