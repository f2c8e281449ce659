// Adds the caller's frames to a task's error.
//
// Capturing a stack costs more than a tiny task does. So only a function's first calls capture their stacks. An error
// from a later call gets the frames of the async functions that await it, which V8 can list when the error is thrown.

const { SavedPromise } = require('internal/language/intrinsics');
const { isNativeError } = require('internal/language/types');

const SAMPLED_CALLS = 256;

/** @type {number[]} Indexed by the pool's number for a task's code: how many calls have captured their stack. */
const sampled = [];

/** @param {Function} above This function's frame and the frames of the functions that it has called are left out. */
function captureFrames(above) {
  const holder = {};
  Error.captureStackTrace(holder, above);
  return holder;
}

/** @type {(code: number, above: Function) => object | undefined} */
function sampleFrames(code, above) {
  const count = sampled[code] ?? 0;
  if (count === SAMPLED_CALLS) return undefined;
  sampled[code] = count + 1;
  return captureFrames(above);
}

/** @type {(error: any, frames?: { stack?: unknown }) => unknown} */
function addFrames(error, frames) {
  if (frames === undefined || !isNativeError(error)) return error;
  try {
    if (typeof error.stack !== 'string' || typeof frames.stack !== 'string') return error;
    const lines = frames.stack
      .split('\n')
      .slice(1)
      .filter((line) => !/[( ]node:\w+\//.test(line));
    error.stack = [error.stack, ...lines].join('\n');
  } catch {
    // A script's `Error.prepareStackTrace` has thrown. The error is still worth having.
  }
  return error;
}

/**
 * Rejects a wait, adding to the error the frames of the functions that await it. The wait's promise is resolved with
 * another promise, in whose callback V8's async stack includes those functions.
 * @type {(wait: { resolve(value: unknown): void }, error: unknown) => void}
 */
function rejectWithAwaiters(wait, error) {
  const fail = () => {
    throw addFrames(error, captureFrames(fail));
  };
  // The empty `then` delays `fail` until the wait's promise has subscribed to this one.
  wait.resolve(
    SavedPromise.resolve()
      .then(() => {})
      .then(fail),
  );
}

module.exports = { addFrames, captureFrames, rejectWithAwaiters, sampleFrames };
