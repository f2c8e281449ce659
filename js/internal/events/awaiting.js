// `events.once` and `events.on`: events as a promise and as an async iterator.

const { invalidArgType } = require('internal/errors/codes');
const { abortError, addAbortListener } = require('internal/events/abort');
const { validateAbortSignal, validateInteger, validateObject } = require('internal/errors/validators');

const AsyncIteratorPrototype = Object.getPrototypeOf(Object.getPrototypeOf(async function* () {}).prototype);

/** @type {(source: any, type: string | symbol, options?: { signal?: any }) => Promise<unknown[]>} */
async function once(source, type, options = {}) {
  validateObject(options, 'options');
  return new Promise((resolve, reject) => {
    const stop = subscribe(source, type, options.signal, {
      isOnce: true,
      event(...args) {
        stop();
        resolve(args);
      },
      failure(error) {
        stop();
        reject(error);
      },
    });
  });
}

/** @type {(source: any, type: string | symbol, options?: Record<string, any>) => AsyncIterableIterator<unknown[]>} */
function on(source, type, options = {}) {
  validateObject(options, 'options');
  const high = options.highWaterMark ?? options.highWatermark ?? Number.MAX_SAFE_INTEGER;
  const low = options.lowWaterMark ?? options.lowWatermark ?? 1;
  validateInteger(high, 'options.highWaterMark', 1);
  validateInteger(low, 'options.lowWaterMark', 1);

  /** @type {Queue<unknown[]>} Events that nobody has asked for yet. */
  const events = new Queue();
  /** @type {Queue<(result: any) => void>} The calls of `next` that wait for an event. */
  const readers = new Queue();
  /** @type {{ error: unknown } | undefined} A failure to throw once the earlier events have been read. */
  let failed;
  let paused = false;
  let finished = false;

  /** @param {unknown[]} value */
  function event(...value) {
    if (readers.size > 0) return readers.shift()({ value, done: false });
    events.push(value);
    if (paused || events.size <= high) return;
    paused = true;
    source.pause();
  }

  /** @param {unknown} error */
  function failure(error) {
    if (readers.size > 0) readers.shift()(Promise.reject(error));
    else failed = { error };
    close();
  }

  function close() {
    stop();
    finished = true;
    while (readers.size > 0) readers.shift()({ value: undefined, done: true });
    return { value: undefined, done: true };
  }

  const stop = subscribe(source, type, options.signal, { event, failure, close }, options.close);
  return Object.setPrototypeOf(
    {
      next() {
        if (events.size > 0) {
          const value = events.shift();
          if (paused && events.size < low) {
            paused = false;
            source.resume();
          }
          return Promise.resolve({ value, done: false });
        }
        if (failed) {
          const { error } = failed;
          failed = undefined;
          return Promise.reject(error);
        }
        return finished ? Promise.resolve(close()) : new Promise((resolve) => readers.push(resolve));
      },
      return: async () => close(),
      /** @param {unknown} error */
      throw(error) {
        if (!(error instanceof Error)) {
          throw invalidArgType('EventEmitter.AsyncIterator', 'an instance of Error', error);
        }
        failure(error);
      },
    },
    AsyncIteratorPrototype,
  );
}

/**
 * Listens for one type of event on an emitter or an event target, and for the errors, abort and closing events that end
 * the wait.
 * @param {any} source
 * @param {string | symbol} type
 * @param {any} signal
 * @param {{ event(...args: unknown[]): void, failure(error: unknown): void, close?(): void, isOnce?: true }} handlers
 * @param {Iterable<string | symbol>} closingTypes
 * @returns {() => void} Removes every listener.
 */
function subscribe(source, type, signal, { event, failure, close, isOnce }, closingTypes = []) {
  validateAbortSignal(signal, 'options.signal');
  if (signal?.aborted) throw abortError(signal);

  const isEmitter = typeof source?.on === 'function';
  if (!isEmitter && typeof source?.addEventListener !== 'function') {
    throw invalidArgType('emitter', 'an instance of EventEmitter', source);
  }
  // A wrapper's `once` may differ from its `on`, as tinypool's does.
  const add = isEmitter ? (isOnce && typeof source.once === 'function' ? 'once' : 'on') : 'addEventListener';
  const remove = isEmitter ? 'removeListener' : 'removeEventListener';
  const listeners = [[type, event], ...Array.from(closingTypes, (closing) => [closing, close])];
  if (isEmitter && type !== 'error') listeners.push(['error', failure]);

  for (const [name, listener] of listeners) source[add](name, listener);
  const abort = signal && addAbortListener(signal, () => failure(abortError(signal)));
  return () => {
    // Some packages pass a wrapper that can only add listeners.
    for (const [name, listener] of listeners.splice(0)) source[remove]?.(name, listener);
    abort?.[Symbol.dispose]();
  };
}

/**
 * A first-in, first-out queue. `Array.prototype.shift` would take linear time on a long backlog.
 * @template T
 */
class Queue {
  /** @type {T[]} */
  #incoming = [];
  /** @type {T[]} The oldest items, in reverse order. */
  #outgoing = [];

  get size() {
    return this.#incoming.length + this.#outgoing.length;
  }

  /** @param {T} item */
  push(item) {
    this.#incoming.push(item);
  }

  shift() {
    if (this.#outgoing.length === 0) this.#outgoing = this.#incoming.splice(0).toReversed();
    return /** @type {T} */ (this.#outgoing.pop());
  }
}

module.exports = { on, once };
