// Derives the synchronous, callback and promise forms of a file operation from one definition.
//
// An operation is a generator function. It checks its arguments, yields a step for each call into
// the system, and returns the result. A step passes its `done` on to a native. Each `yield` gives
// back what the native produced, or throws what it failed with.

const { validateAbortSignal, validateFunction } = require('internal/validators');

/** @typedef {(done: FsDone) => unknown} Step */
/** @typedef {Generator<Step, unknown, any>} Steps */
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

/** @type {Form} */
function callbackForm(name, operation) {
  return named(name, (...args) => {
    // The callback comes after the path, and last but for any arguments that were left undefined.
    const [callback] = args.splice(Math.max(args.findLastIndex(Boolean), 1));
    validateFunction(callback, 'cb');
    drive(operation(...args), (value) => (value === undefined ? callback(null) : callback(null, value)), callback);
  });
}

/** @type {Form} */
function promiseForm(name, operation) {
  return named(name, (...args) => new Promise((resolve, reject) => drive(operation(...args), resolve, reject)));
}

/**
 * A bad argument throws from here, since it is found before the first step. There must be one.
 * @type {(steps: Steps, succeed: (value: unknown) => void, fail: (error: unknown) => void) => void}
 */
function drive(steps, succeed, fail) {
  /** @type {FsDone} */
  const resume = (error, value) => {
    let state;
    try {
      state = error ? steps.throw(error) : steps.next(value);
      if (!state.done) state.value(resume);
    } catch (failure) {
      return fail(failure);
    }
    // Outside the `try`: what a callback throws is not the operation's failure.
    if (state.done) succeed(state.value);
  };
  /** @type {Step} */ (steps.next().value)(resume);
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
    if (signal.aborted) return require('internal/ticks').nextTick(done, abortError(signal));
    return step((error, value) => done(signal.aborted ? abortError(signal) : error, value));
  };
}

/** @param {{ reason: unknown }} signal */
function abortError(signal) {
  const error = new Error('The operation was aborted', { cause: signal.reason });
  return Object.assign(error, { code: 'ABORT_ERR', name: 'AbortError' });
}

/** @type {(name: string, body: (...args: any[]) => any) => (...args: any[]) => any} */
function named(name, body) {
  return Object.defineProperty(body, 'name', { value: name });
}

module.exports = { abortable, callbackForm, promiseForm, syncForm };
