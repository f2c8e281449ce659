// The symbols through which `node:stream` and its npm twin ask about a web stream, in `finished` and `isDisturbed`.

const { LazyPromise } = require('internal/webstreams/promises');

/** Settles when a stream closes or fails, without locking the stream. */
class Ending extends LazyPromise {
  #stream;

  /** @param {{ state: string, storedError: unknown }} stream The state of a readable or a writable stream. */
  constructor(stream) {
    super();
    this.#stream = stream;
    this.onEnd();
  }

  onEnd() {
    const { state, storedError } = this.#stream;
    if (state === 'closed') this.resolve();
    else if (state === 'errored') this.toRejected(() => storedError);
  }
}

/** @type {(stream: any) => Ending} */
function endingOf(stream) {
  stream.ending ??= new Ending(stream);
  return stream.ending;
}

/**
 * @param {Function} Class
 * @param {(self: unknown) => any} stateOf
 * @param {Record<string, (state: any) => boolean>} flags What the class has besides `errored`.
 */
function defineNodeSymbols(Class, stateOf, flags) {
  /** @type {(name: string, read: (state: any) => unknown) => void} */
  function define(name, read) {
    Object.defineProperty(Class.prototype, Symbol.for(`nodejs.${name}`), {
      get() {
        return read(stateOf(this));
      },
      configurable: true,
    });
  }
  for (const [name, read] of Object.entries(flags)) define(`stream.${name}`, read);
  define('stream.errored', (stream) => stream.state === 'errored');
  define('webstream.isClosedPromise', (stream) => ({ promise: endingOf(stream).promise }));
  define('webstream.controllerErrorFunction', (stream) => (/** @type {unknown} */ error) => stream.error(error));
}

module.exports = { defineNodeSymbols, endingOf };
