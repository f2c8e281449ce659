// The queue for natives that compute in the background: see `src/bindings/job.rs`.
//
// A running job holds a thread and its working memory, so an isolate runs only a few at a time.

const { getContext, setContext } = require('internal/event_loop');
const { nextTick } = require('internal/ticks');

const MAX_RUNNING = 4;

/** @typedef {{ start: (done: JobDone) => unknown, callback: JobDone, context: AsyncContext, next?: Job }} Job */

let running = 0;
/** @type {Job | undefined} */
let first;
/** @type {Job | undefined} */
let last;

/**
 * @param {Job['start']} start Passes `done` to a native. If it throws, the callback gets the error.
 * @param {JobDone} callback Never called before this returns.
 */
function runJob(start, callback) {
  const job = { start, callback, context: getContext() };
  if (running < MAX_RUNNING) launch(job);
  else if (first && last) last = last.next = job;
  else first = last = job;
}

/** @type {(start: Job['start']) => Promise<any>} */
function awaitJob(start) {
  return new Promise((resolve, reject) => runJob(start, (error, value) => (error ? reject(error) : resolve(value))));
}

/** @param {Job} job */
function launch({ start, callback, context }) {
  /** @type {JobDone} */
  const done = (error, value) => {
    const next = first;
    first = next?.next;
    if (!first) last = undefined;
    running--;
    if (next) launch(next);
    callback(error, value);
  };
  const outer = getContext();
  setContext(context);
  running++;
  try {
    start(done);
  } catch (error) {
    nextTick(done, error);
  } finally {
    setContext(outer);
  }
}

module.exports = { awaitJob, runJob };
