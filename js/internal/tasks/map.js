// `go.map`: results in order, with a bounded number of items in flight.

const { resourceOf } = require('internal/channels');
const { invalidArgType } = require('internal/errors');
const { addAbortListener } = require('internal/events/abort');
const { readOptions } = require('internal/waits');

/** Enough that no processor waits for the consumer, when tasks differ in length. */
const IN_FLIGHT_PER_PROC = 4;

/**
 * @param {any} items
 * @param {(item: unknown) => Promise<unknown>} start
 * @param {unknown} options
 * @param {any} abortSignal
 */
function map(items, start, options, abortSignal) {
  if (items?.[Symbol.asyncIterator] === undefined && items?.[Symbol.iterator] === undefined) {
    throw invalidArgType('items', 'an iterable or an async iterable', items);
  }
  const { concurrency = IN_FLIGHT_PER_PROC * internalBinding('scheduler').maxProcs(undefined) } = readOptions(options, ['concurrency']);
  return results(items, start, concurrency, abortSignal);
}

/**
 * Unlike a channel's own iterator, it can withdraw a receive that nobody wants any more.
 * @type {(channel: any, signal: object) => AsyncGenerator<unknown>}
 */
async function* receiveAll(channel, signal) {
  try {
    for (;;) yield await channel.recv({ signal });
  } catch (error) {
    if (error?.code !== 'ERR_CHANNEL_CLOSED') throw error;
  }
}

/**
 * Items are read apart from results, so that a source which is slow to give the next holds back none that are ready.
 * @type {(items: any, start: (item: unknown) => Promise<unknown>, concurrency: number, abortSignal: any) => AsyncGenerator<unknown>}
 */
async function* results(items, start, concurrency, abortSignal) {
  abortSignal?.throwIfAborted();
  /** @type {Promise<unknown>[]} Started and not yet yielded. */
  const inFlight = [];
  const state = { exhausted: false, abandoned: false, changed: Promise.withResolvers() };
  const signal = () => {
    state.changed.resolve(undefined);
    state.changed = Promise.withResolvers();
  };
  /** @param {Promise<unknown>} result Its failure is thrown in its turn, or never if the loop has ended before. */
  const add = (result) => {
    result.catch(() => {});
    inFlight.push(result);
    signal();
  };

  const listener = abortSignal && addAbortListener(abortSignal, () => add(Promise.reject(abortSignal.reason)));
  const receiving = resourceOf(items) && new (require('web/abort').AbortController)();

  (async () => {
    try {
      for await (const item of receiving ? receiveAll(items, receiving.signal) : items) {
        if (!state.abandoned) add(start(item));
        while (inFlight.length >= concurrency && !state.abandoned) await state.changed.promise;
        if (state.abandoned) break;
      }
    } catch (error) {
      add(Promise.reject(error));
    }
    state.exhausted = true;
    signal();
  })();

  try {
    for (;;) {
      while (inFlight.length === 0 && !state.exhausted) await state.changed.promise;
      if (inFlight.length === 0) return;
      const value = await inFlight[0];
      inFlight.shift();
      signal();
      yield value;
    }
  } finally {
    state.abandoned = true;
    receiving?.abort();
    listener?.[Symbol.dispose]();
    signal();
  }
}

module.exports = { map };
