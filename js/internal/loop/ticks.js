// What runs after every callback: ticks, then microtasks, then the check for unhandled rejections.
// In the snapshot.

const { TICKS, fields, getContext, setContext } = require('internal/loop/state');
const { SafeMap, apply, promiseThen } = require('internal/language/intrinsics');
const { validateFunction } = require('internal/errors/validators');

const binding = internalBinding('event_loop');

/** @typedef {{ callback: Function, args: unknown[], context: AsyncContext, next: Tick | null }} Tick */
/** @type {Tick | null} */
let first = null;
/** @type {Tick | null} */
let last = null;

/**
 * Rejected promises that have no handler yet.
 * @type {Map<Promise<unknown>, { reason: unknown, context: AsyncContext }>}
 */
const unhandled = new SafeMap();

/**
 * @param {Function} callback
 * @param {...unknown} args
 */
function nextTick(callback, ...args) {
  validateFunction(callback, 'callback');
  const tick = { callback, args, context: getContext(), next: null };
  if (last === null) first = tick;
  else last.next = tick;
  last = tick;
  fields[TICKS] = 1;
}

/**
 * Runs ticks and microtasks until none is left. If a tick throws, the engine reports the error and calls this again.
 */
function runTicks() {
  do {
    while (first !== null) {
      const { callback, args, context } = first;
      first = first.next;
      if (first === null) last = null;
      setContext(context);
      apply(callback, undefined, args);
    }
    setContext(undefined);
    binding.runMicrotasks();
  } while (first !== null || reportRejections());
  fields[TICKS] = 0;
}

/**
 * Runs ticks and microtasks as the engine does after a callback. For a queue that runs several callbacks in one call.
 */
function afterCallback() {
  setContext(undefined);
  if (fields[TICKS] === 0) binding.runMicrotasks();
  if (fields[TICKS] !== 0) runTicks();
}

/**
 * A resolved promise without a prototype, so that `then` on it consults nothing that a script can change. Giving it a
 * `constructor` of its own would do that too, but V8 would then look that property up in every `await` and `then`.
 */
const resolved = Object.setPrototypeOf(Promise.resolve(), null);

/** @param {() => void} callback */
function queueMicrotask(callback) {
  validateFunction(callback, 'callback');
  promiseThen(resolved, () => {
    try {
      callback();
    } catch (error) {
      require('internal/errors/uncaught').reportUncaught(error);
    }
  });
}

/**
 * @param {Promise<unknown>} promise
 * @param {unknown} reason
 * @param {boolean} handled True if a rejected promise has got a handler, and false if a promise without one was
 *   rejected.
 */
function onRejection(promise, reason, handled) {
  if (!handled) {
    unhandled.set(promise, { reason, context: getContext() });
    fields[TICKS] = 1;
  } else if (!unhandled.delete(promise)) {
    nextTick(() => {
      setContext(undefined);
      require('internal/errors/uncaught').reportLateHandler(promise);
    });
  }
}

/** Reports the rejections that are still unhandled. Returns whether there were any. */
function reportRejections() {
  if (unhandled.size === 0) return false;
  // Iterate over a copy, since a rejection that a listener causes must get its own chance to be handled.
  for (const [promise, { reason, context }] of [...unhandled]) {
    if (!unhandled.delete(promise)) continue;
    setContext(context);
    require('internal/errors/uncaught').reportRejection(promise, reason);
  }
  return true;
}

module.exports = { afterCallback, nextTick, onRejection, queueMicrotask, runTicks };
