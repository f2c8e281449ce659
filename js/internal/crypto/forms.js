// Makes the synchronous and the callback form of a computation from one description of it.

const { validateFunction } = require('internal/errors/validators');

/**
 * A computation. `start` calls the binding, which works in the background if given `done`. `finish` converts the
 * binding's result for the caller. `isHeavy` marks work that needs much memory.
 * @template T
 * @typedef {{ start: (done?: JobDone) => T, finish: (value: T) => any, isHeavy?: boolean }} Task
 */

/** @param {Task<any>} task */
function runSync({ start, finish }) {
  return finish(start());
}

/** @type {(task: Task<any>, callback: JobDone) => void} */
function runAsync({ start, finish, isHeavy }, callback) {
  validateFunction(callback, 'callback');
  const { runJob, runWork } = require('internal/loop/jobs');
  /** @type {JobDone} */
  const onDone = (error, value) => {
    try {
      if (!error) value = finish(value);
    } catch (failure) {
      error = failure;
    }
    return error ? callback(error) : callback(null, value);
  };
  if (isHeavy) runWork(true, (done) => runJob(start, done), onDone);
  else runJob(start, onDone);
}

module.exports = { runAsync, runSync };
