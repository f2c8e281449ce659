// The Streams standard, from web-streams-polyfill, and what `node:stream` needs to know about a web stream.
//
// The library keeps the standard's internal slots in properties such as `_state`. No other file reads them.

const { inspectMembers } = require('internal/inspect/members');
const library = require('vendor/web-streams-polyfill/dist/ponyfill');

const { ReadableStream, TransformStream, WritableStream } = library;

/** @type {(value: any) => boolean} */
function isReadableStream(value) {
  return value instanceof ReadableStream && Object.hasOwn(value, '_readableStreamController');
}

/**
 * Whether a stream has been read from or cancelled.
 * @type {(stream: any) => boolean}
 */
function isDisturbed(stream) {
  return stream._disturbed;
}

/**
 * Closes a WritableStream after its queued writes, even if it is locked.
 * @type {(stream: any) => Promise<void>}
 */
function closeWritable(stream) {
  if (stream._closeRequest === undefined && stream._inFlightCloseRequest === undefined) {
    return (stream._writer ?? stream).close();
  }
  return (endings.get(stream) ?? watchEnding(stream)).promise;
}

/** @type {WeakMap<object, { promise: Promise<void> }>} */
const endings = new WeakMap();

/**
 * Returns a promise that settles when a stream closes or fails, without locking the stream. Only a watched stream pays
 * for the setter on `_state`.
 * @param {any} stream
 */
function watchEnding(stream) {
  const ended = new Promise((resolve) => {
    let state = stream._state;
    /** @param {string} next */
    const set = (next) => {
      state = next;
      if (state === 'closed' || state === 'errored') resolve(undefined);
    };
    Object.defineProperty(stream, '_state', { get: () => state, set });
    set(state);
  });
  const promise = ended.then(() => {
    if (stream._state === 'errored') throw stream._storedError;
  });
  promise.catch(() => {});
  endings.set(stream, { promise });
  return { promise };
}

/** @type {(Class: Function, getters: Record<string, (stream: any) => unknown>) => void} */
function defineNodeSymbols(Class, getters) {
  for (const [name, read] of Object.entries(getters)) {
    Object.defineProperty(Class.prototype, Symbol.for(`nodejs.${name}`), {
      get() {
        return read(this);
      },
      configurable: true,
    });
  }
}

/** @type {Record<string, (stream: any) => unknown>} */
const SHARED_GETTERS = {
  'stream.errored': (stream) => stream._state === 'errored',
  'webstream.isClosedPromise': (stream) => endings.get(stream) ?? watchEnding(stream),
  'webstream.controllerErrorFunction': (stream) => (/** @type {unknown} */ error) =>
    (stream._readableStreamController ?? stream._writableStreamController).error(error),
};
defineNodeSymbols(ReadableStream, {
  ...SHARED_GETTERS,
  'stream.disturbed': isDisturbed,
  'stream.readable': (stream) => stream._state === 'readable',
});
defineNodeSymbols(WritableStream, { ...SHARED_GETTERS, 'stream.writable': (stream) => stream._state === 'writable' });

// By default `inspect` would show the library's internal slots, and `JSON.stringify` would throw at their cycles.
for (const Class of Object.values(library)) {
  inspectMembers(
    Class,
    ['locked', 'readable', 'writable', 'highWaterMark', 'view'].filter((name) => name in Class.prototype),
  );
  if (Class.name.endsWith('Controller')) continue;
  Object.defineProperty(Class.prototype, 'toJSON', { value: () => ({}), writable: true, configurable: true });
}

module.exports = {
  ReadableStream,
  TransformStream,
  WritableStream,
  classes: library,
  closeWritable,
  isDisturbed,
  isReadableStream,
};
Object.assign(module.exports, library);
