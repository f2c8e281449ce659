// Derives the synchronous, callback and promise forms of a file operation from one definition.
//
// An operation is a generator function. It checks its arguments, yields a step for each call into
// the system, and returns the result. A step passes its `done` on to a native. Each `yield` gives
// back what the native produced, or throws what it failed with.

const { validateAbortSignal, validateFunction } = require('internal/errors/validators');

/** @typedef {(done: FsDone) => unknown} Step */
/** @typedef {Generator<Step, any, any>} Steps */
/** @typedef {(...args: any[]) => Steps} Operation */
/** @typedef {(name: string, operation: Operation) => (...args: any[]) => any} Form */

/** @type {Form} */
function syncForm(name, operation) {
  return named(name, (...args) => {
    const steps = operation(...args);
    let state = steps.next();
    while (!state.done) {
      let value;
      try {
        value = state.value(undefined);
      } catch (error) {
        state = steps.throw(error);
        continue;
      }
      state = steps.next(value);
    }
    return state.value;
  });
}

/** @type {(name: string, operation: Operation, toArguments?: (value: any) => unknown[]) => (...args: any[]) => void} */
function callbackForm(
  name,
  operation,
  toArguments = (/** @type {unknown} */ value) => (value === undefined ? [] : [value]),
) {
  return named(name, (...args) => {
    // The callback is the last truthy argument, and never the first argument, which is the path.
    const last = Math.max(args.findLastIndex(Boolean), 1);
    const callback = args[last];
    const steps = operation(...(typeof callback === 'function' ? args.slice(0, last) : args));
    const first = steps.next();
    validateFunction(callback, 'cb');
    drive(steps, first, (value) => callback(null, ...toArguments(value)), callback);
  });
}

/** @type {Form} */
function promiseForm(name, operation) {
  return named(name, async (...args) => await perform(operation(...args)));
}

/** @type {(steps: Steps) => Promise<any>} */
async function perform(steps) {
  try {
    return await new Promise((resolve, reject) => drive(steps, steps.next(), resolve, reject));
  } catch (error) {
    // A native's error has no stack frames. Give the error the frames of the functions that await this one.
    if (error?.syscall && error.stack === `${error}`) Error.captureStackTrace(error, perform);
    throw error;
  }
}

/**
 * Runs an operation asynchronously to its end. The caller has run the operation as far as its `first` step, so that a
 * bad argument throws synchronously.
 * @type {(
 *   steps: Steps,
 *   first: IteratorResult<Step>,
 *   succeed: (value: unknown) => void,
 *   fail: (error: unknown) => void,
 * ) => void}
 */
function drive(steps, first, succeed, fail) {
  /** @type {FsDone} */
  const resume = (error, value) => {
    let state;
    try {
      state = error ? steps.throw(error) : steps.next(value);
      if (!state.done) state.value(resume);
    } catch (failure) {
      return fail(failure);
    }
    // `succeed` runs outside the `try`, because what a callback throws is not the operation's failure.
    if (state.done) succeed(state.value);
  };
  if (first.done) require('internal/timers/immediate').setImmediate(succeed, first.value);
  else first.value(resume);
}

/**
 * A step that calls a script's function and, in an asynchronous form, waits for what that returns.
 * @type {(call: () => unknown) => Step}
 */
function awaited(call) {
  return (done) => {
    if (!done) return call();
    // `done` runs in a tick, so that what a callback throws is an uncaught exception and not a rejection.
    const { nextTick } = require('internal/loop/ticks');
    return Promise.try(call).then(
      (value) => nextTick(done, null, value),
      (error) => nextTick(done, error || new Error(`Rejected with ${error}`)),
    );
  };
}

/** @type {(milliseconds: number) => Step} */
function pause(milliseconds) {
  return (done) => {
    if (done) require('internal/timers/index').setTimeout(done, milliseconds);
    else Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, milliseconds);
  };
}

/**
 * Makes a step fail if the signal has fired before it starts or ends. The system call is not interrupted.
 * @type {(signal: any, step: Step) => Step}
 */
function abortable(signal, step) {
  if (signal === undefined) return step;
  validateAbortSignal(signal, 'options.signal');
  return (done) => {
    if (!done) return step(done);
    if (signal.aborted) {
      return require('internal/loop/ticks').nextTick(done, require('internal/events/abort').abortError(signal));
    }
    return step((error, value) =>
      done(signal.aborted ? require('internal/events/abort').abortError(signal) : error, value),
    );
  };
}

/** @type {(name: string, body: (...args: any[]) => any) => (...args: any[]) => any} */
function named(name, body) {
  return Object.defineProperty(body, 'name', { value: name });
}

module.exports = { abortable, awaited, callbackForm, pause, perform, promiseForm, syncForm };
