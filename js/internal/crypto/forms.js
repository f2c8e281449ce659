// Makes the synchronous and the callback form of a computation from one description of it.

const { validateFunction } = require('internal/validators');

/**
 * @template T
 * @typedef {{ start: (done?: JobDone) => T, finish: (value: T) => any }} Task
 */

/** @param {Task<any>} task */
function now({ start, finish }) {
  return finish(start());
}

/** @type {(task: Task<any>, callback: JobDone) => void} */
function later({ start, finish }, callback) {
  validateFunction(callback, 'callback');
  require('internal/jobs').runJob(start, (error, value) => {
    try {
      if (!error) value = finish(value);
    } catch (failure) {
      error = failure;
    }
    return error ? callback(error) : callback(null, value);
  });
}

module.exports = { later, now };
