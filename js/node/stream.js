// node:stream, on the classes of readable-stream. `pipeline`, `compose` and the operators are loaded when first called.

const { Buffer } = require('node/buffer');
const { addAbortSignal } = require('vendor/readable-stream/lib/internal/streams/add-abort-signal');
const { destroyer } = require('vendor/readable-stream/lib/internal/streams/destroy');
const Duplex = require('vendor/readable-stream/lib/internal/streams/duplex');
const finished = require('vendor/readable-stream/lib/internal/streams/end-of-stream');
const { Stream } = require('vendor/readable-stream/lib/internal/streams/legacy');
const PassThrough = require('vendor/readable-stream/lib/internal/streams/passthrough');
const Readable = require('vendor/readable-stream/lib/internal/streams/readable');
const {
  getDefaultHighWaterMark,
  setDefaultHighWaterMark,
} = require('vendor/readable-stream/lib/internal/streams/state');
const Transform = require('vendor/readable-stream/lib/internal/streams/transform');
const {
  isDestroyed,
  isDisturbed,
  isErrored,
  isReadable,
  isWritable,
} = require('vendor/readable-stream/lib/internal/streams/utils');
const Writable = require('vendor/readable-stream/lib/internal/streams/writable');

setDefaultHighWaterMark(false, 64 * 1024);

/** @param {unknown[]} streams */
function pipeline(...streams) {
  return require('vendor/readable-stream/lib/internal/streams/pipeline').pipeline(...streams);
}

/** @param {unknown[]} streams */
function compose(...streams) {
  return require('vendor/readable-stream/lib/internal/streams/compose')(...streams);
}

for (const [name, callbackForm] of /** @type {const} */ ([
  ['finished', finished],
  ['pipeline', pipeline],
])) {
  Object.defineProperty(callbackForm, Symbol.for('nodejs.util.promisify.custom'), {
    get: () => require('node/stream/promises')[name],
  });
}

for (const [kind, Class] of /** @type {const} */ ([
  ['readable', Readable],
  ['writable', Writable],
  ['duplex', Duplex],
])) {
  Class.fromWeb = (/** @type {unknown} */ web, /** @type {object} */ options) =>
    require('internal/stream/from_web')[kind](web, options);
  Class.toWeb = (/** @type {unknown} */ stream, /** @type {object} */ options) =>
    require('internal/stream/to_web')[kind](stream, options);
}

const operators = () => require('vendor/readable-stream/lib/internal/streams/operators');
for (const name of ['compose', 'drop', 'filter', 'flatMap', 'map', 'take']) {
  addOperator(name, (stream, args) => {
    const result = operators().streamReturningOperators[name].apply(stream, args);
    return name === 'compose' ? result : Readable.from(result);
  });
}
for (const name of ['every', 'find', 'forEach', 'reduce', 'some', 'toArray']) {
  addOperator(name, (stream, args) => operators().promiseReturningOperators[name].apply(stream, args));
}

/** @type {(name: string, operate: (stream: unknown, args: unknown[]) => unknown) => void} */
function addOperator(name, operate) {
  const { [name]: value } = {
    [name](/** @type {unknown[]} */ ...args) {
      return operate(this, args);
    },
  };
  Object.defineProperty(Readable.prototype, name, { value, writable: true, configurable: true });
}

// A Duplex inherits Readable's `destroy`, which would leave the callbacks of buffered writes uncalled.
Duplex.prototype.destroy = Writable.prototype.destroy;

/** @this {any} */
Writable.prototype[Symbol.asyncDispose] = async function () {
  const abort = this.destroyed || this.writableFinished ? null : new (require('internal/events/abort').AbortError)();
  this.destroy(abort);
  const error = await new Promise((resolve) => finished(this, resolve));
  if (error && error.name !== 'AbortError') throw error;
};

module.exports = Object.assign(/** @type {Function} */ (Stream), {
  Duplex,
  PassThrough,
  Readable,
  Stream,
  Transform,
  Writable,
  addAbortSignal,
  compose,
  destroy: destroyer,
  duplexPair: (/** @type {object} */ options) => require('internal/stream/pair').duplexPair(options),
  finished,
  getDefaultHighWaterMark,
  isDestroyed,
  isDisturbed,
  isErrored,
  isReadable,
  isWritable,
  pipeline,
  setDefaultHighWaterMark,
  _isArrayBufferView: ArrayBuffer.isView,
  _isUint8Array: (/** @type {unknown} */ value) => value instanceof Uint8Array,
  _uint8ArrayToBuffer: (/** @type {ArrayBufferView} */ view) =>
    Buffer.from(view.buffer, view.byteOffset, view.byteLength),
});
Object.defineProperty(Stream, 'promises', {
  get: () => require('node/stream/promises'),
  enumerable: true,
  configurable: true,
});
