// node:timers/promises: timers as promises and async iterators, which a signal can abort.

const timers = require('internal/timers/index');
const { validateAbortSignal, validateBoolean, validateNumber, validateObject } = require('internal/errors/validators');

/** @typedef {{ signal?: any, ref?: boolean }} Options */
/** @typedef {Disposable & { unref(): unknown }} Timer */

/** @type {(delay?: number, value?: unknown, options?: Options) => Promise<unknown>} */
function setTimeout(delay, value, options = {}) {
  return new Promise((resolve, reject) => {
    if (delay !== undefined) validateNumber(delay, 'delay');
    const timer = start(
      (fire) => timers.setTimeout(fire, delay),
      options,
      reject,
      () => {
        timer[Symbol.dispose]();
        resolve(value);
      },
    );
  });
}

/** @type {(value?: unknown, options?: Options) => Promise<unknown>} */
function setImmediate(value, options = {}) {
  return new Promise((resolve, reject) => {
    const timer = start(timers.setImmediate, options, reject, () => {
      timer[Symbol.dispose]();
      resolve(value);
    });
  });
}

/**
 * Ticks are counted, so that a slow reader misses none.
 * @type {(delay?: number, value?: unknown, options?: Options) => AsyncGenerator<unknown>}
 */
async function* setInterval(delay, value, options = {}) {
  if (delay !== undefined) validateNumber(delay, 'delay');
  let ticks = 0;
  /** @type {unknown} */
  let failure;
  /** @type {((value?: unknown) => void) | undefined} */
  let wake;
  const onAbort = (/** @type {unknown} */ error) => {
    failure = error;
    wake?.();
  };
  const timer = start(
    (fire) => timers.setInterval(fire, delay),
    options,
    onAbort,
    () => {
      ticks++;
      wake?.();
    },
  );
  try {
    for (;;) {
      for (; ticks > 0; ticks--) yield value;
      if (failure) throw failure;
      await new Promise((resolve) => {
        wake = resolve;
      });
    }
  } finally {
    timer[Symbol.dispose]();
  }
}

/**
 * Starts a timer under `options`. Disposing of the result stops the timer, and removes the listener from the signal.
 * @param {(fire: () => void) => Timer} arm
 * @param {Options} options
 * @param {(error: Error) => void} onAbort
 * @param {() => void} fire
 * @returns {Disposable}
 */
function start(arm, options, onAbort, fire) {
  validateObject(options, 'options');
  const { signal, ref = true } = options;
  validateAbortSignal(signal, 'options.signal');
  validateBoolean(ref, 'options.ref');
  if (signal?.aborted) throw require('internal/events/abort').abortError(signal);
  const timer = arm(fire);
  if (!ref) timer.unref();
  if (signal === undefined) return timer;

  const listener = require('internal/events/abort').addAbortListener(signal, () => {
    timer[Symbol.dispose]();
    onAbort(require('internal/events/abort').abortError(signal));
  });
  return {
    [Symbol.dispose]() {
      timer[Symbol.dispose]();
      listener[Symbol.dispose]();
    },
  };
}

const scheduler = {
  /** @type {(delay?: number, options?: Options) => Promise<unknown>} */
  wait: (delay, options) => setTimeout(delay, undefined, options),
  yield: () => setImmediate(),
};

module.exports = { scheduler, setImmediate, setInterval, setTimeout };
