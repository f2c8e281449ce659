// `go.map`: a task for each item, with a bounded number of items in flight.

const { receiveUntil, resourceOf } = require('internal/tasks/channels');
const { invalidArgType } = require('internal/errors/codes');
const { addAbortListener } = require('internal/events/abort');
const { captureFrames } = require('internal/tasks/frames');
const { either } = require('internal/tasks/scopes');
const { readOptions } = require('internal/tasks/waits');
const { AbortController } = require('web/abort');

/** The default concurrency for each P: enough that no P waits for the consumer when tasks differ in length. */
const IN_FLIGHT_PER_PROC = 4;

/** @typedef {(args: unknown[], options: TaskOptions) => Promise<unknown>} Start */

/** @type {(items: any, start: Start, mapOptions: unknown, taskOptions?: TaskOptions) => AsyncGenerator<unknown>} */
function map(items, start, mapOptions, taskOptions) {
  if (items?.[Symbol.asyncIterator] === undefined && items?.[Symbol.iterator] === undefined) {
    throw invalidArgType('items', 'an iterable or an async iterable', items);
  }
  const given = readOptions(mapOptions, ['concurrency', 'ordered']);
  const concurrency = given.concurrency ?? IN_FLIGHT_PER_PROC * internalBinding('scheduler').maxProcs(undefined);
  const flight = new InFlight(concurrency, given.ordered ?? true);
  return results(items, start, flight, { ...taskOptions, frames: captureFrames(map) });
}

/** @type {(items: any, start: Start, flight: InFlight, options: TaskOptions) => AsyncGenerator<unknown>} */
async function* results(items, start, flight, options) {
  options.signal?.throwIfAborted();
  const controller = new AbortController();
  const signal = either(options.signal, controller.signal);
  const own = { ...options, signal };
  const listener = addAbortListener(signal, () => flight.close());
  // `feed` runs concurrently with the loop below, so that a slow source of items does not hold back finished results.
  feed(resourceOf(items) ? receiveUntil(items, signal) : items, (args) => start(args, own), flight);
  let isComplete = false;
  try {
    for (;;) {
      while (!flight.hasResult && !flight.isOver && !signal.aborted) await flight.changed();
      signal.throwIfAborted();
      if (flight.isOver) break;
      const { failed, value } = flight.take();
      if (failed) throw value;
      yield value;
    }
    isComplete = true;
  } finally {
    if (!isComplete) controller.abort();
    listener[Symbol.dispose]();
    while (flight.running > 0) await flight.changed();
  }
}

/** @type {(items: any, start: (args: unknown[]) => Promise<unknown>, flight: InFlight) => Promise<void>} */
async function feed(items, start, flight) {
  let index = 0;
  try {
    for await (const item of items) {
      if (!flight.isClosed) flight.add(start([item, index++]));
      while (flight.isFull && !flight.isClosed) await flight.changed();
      if (flight.isClosed) break;
    }
  } catch (error) {
    flight.add(Promise.reject(error));
  }
  flight.close();
}

/** The items that have been started and not yet yielded. */
class InFlight {
  running = 0;
  /**
   * Set when no more items are to be started: the items have run out, a task has failed, or the consumer has stopped.
   */
  isClosed = false;
  /** @type {Map<number, TaskEnding>} The results of finished tasks, by the position at which each is to be yielded. */
  #ready = new Map();
  #added = 0;
  #taken = 0;
  /** @type {PromiseWithResolvers<void> | undefined} */
  #change;
  #concurrency;
  #isOrdered;

  /** @param {number} concurrency @param {boolean} isOrdered */
  constructor(concurrency, isOrdered) {
    this.#concurrency = concurrency;
    this.#isOrdered = isOrdered;
  }

  get isFull() {
    return this.#added - this.#taken >= this.#concurrency;
  }

  get hasResult() {
    return this.#ready.has(this.#taken);
  }

  get isOver() {
    return this.isClosed && this.#taken === this.#added;
  }

  /** @param {Promise<unknown>} result */
  add(result) {
    const index = this.#added++;
    this.running++;
    /** @param {TaskEnding} ending */
    const finish = (ending) => {
      this.#ready.set(this.#isOrdered ? index : this.#added - this.running, ending);
      this.running--;
      this.isClosed ||= ending.failed;
      this.#notify();
    };
    result.then(
      (value) => finish({ failed: false, value }),
      (value) => finish({ failed: true, value }),
    );
  }

  take() {
    const ending = /** @type {TaskEnding} */ (this.#ready.get(this.#taken));
    this.#ready.delete(this.#taken++);
    this.#notify();
    return ending;
  }

  close() {
    this.isClosed = true;
    this.#notify();
  }

  changed() {
    this.#change ??= Promise.withResolvers();
    return this.#change.promise;
  }

  #notify() {
    this.#change?.resolve();
    this.#change = undefined;
  }
}

module.exports = { map };
