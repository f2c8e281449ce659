// Makes the synchronous and the callback form of a computation from one description of it.

const { validateFunction } = require('internal/errors/validators');

/**
 * @template T
 * @typedef {{ start: (done?: JobDone) => T, finish: (value: T) => any, isHeavy?: boolean }} Task
 */

/** @param {Task<any>} task */
function now({ start, finish }) {
  return finish(start());
}

/** @type {(task: Task<any>, callback: JobDone) => void} */
function later({ start, finish, isHeavy }, callback) {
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

module.exports = { later, now };
