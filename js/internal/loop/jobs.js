// The queues for natives that compute in the background: see `src/bindings/job.rs`.
//
// A running job holds a thread and its working memory, so an isolate runs only a few at a time. A job that waits
// holds only its input.

const { BUDGETED, fields, getContext, setContext } = require('internal/loop/state');
const { nextTick } = require('internal/loop/ticks');

const MAX_RUNNING = 4;
/** After this many continuing jobs in a row, a new job goes first. */
const MAX_STREAK = 8;

/** @typedef {{ start: (done: JobDone) => unknown, callback: JobDone, context: AsyncContext, next?: Job }} Job */

class JobList {
  /** @type {Job | undefined} */
  first;
  /** @type {Job | undefined} */
  #last;

  /** @param {Job} job */
  push(job) {
    if (this.#last) this.#last.next = job;
    else this.first = job;
    this.#last = job;
  }

  shift() {
    const job = this.first;
    this.first = job?.next;
    if (!this.first) this.#last = undefined;
    return job;
  }
}

class JobQueue {
  #free;
  #fresh = new JobList();
  #continuing = new JobList();
  #streak = 0;

  /** @param {number} width How many jobs run at once. */
  constructor(width) {
    this.#free = width;
  }

  /**
   * @param {Job['start']} start Passes `done` to a native. If `start` throws, the callback gets the error.
   * @param {JobDone} callback Never called before `run` returns.
   * @param {boolean} [continues] Whether the job is the next step of work that already holds memory. Such a job goes
   *   before new work.
   */
  run(start, callback, continues = false) {
    const job = { start, callback, context: getContext() };
    if (this.#free > 0) this.#launch(job);
    else (continues ? this.#continuing : this.#fresh).push(job);
  }

  #next() {
    const continues = this.#continuing.first && (this.#streak < MAX_STREAK || !this.#fresh.first);
    this.#streak = continues ? this.#streak + 1 : 0;
    return (continues ? this.#continuing : this.#fresh).shift();
  }

  /** @param {Job} job */
  #launch({ start, callback, context }) {
    /** @type {JobDone} */
    const done = (error, value) => {
      const next = this.#next();
      this.#free++;
      if (next) this.#launch(next);
      callback(error, value);
    };
    const outer = getContext();
    setContext(context);
    this.#free--;
    try {
      start(done);
    } catch (error) {
      nextTick(done, error);
    } finally {
      setContext(outer);
    }
  }
}

const steps = new JobQueue(MAX_RUNNING);
const lightWork = new JobQueue(MAX_RUNNING);
const heavyWork = new JobQueue(fields[BUDGETED] > 0 ? 1 : MAX_RUNNING);

/** @type {JobQueue['run']} */
function runJob(start, callback, continues) {
  steps.run(start, callback, continues);
}

/** @type {(start: Job['start'], continues?: boolean) => Promise<any>} */
function awaitJob(start, continues) {
  return new Promise((resolve, reject) => {
    runJob(start, (error, value) => (error ? reject(error) : resolve(value)), continues);
  });
}

/**
 * Queues work that holds memory from its first job to its last. `start` runs the work's jobs with `runJob`. Heavy work
 * takes tens of megabytes, so under a budget only one piece of heavy work runs at a time.
 * @type {(isHeavy: boolean, start: Job['start'], callback: JobDone) => void}
 */
function runWork(isHeavy, start, callback) {
  (isHeavy ? heavyWork : lightWork).run(start, callback);
}

module.exports = { awaitJob, runJob, runWork };
