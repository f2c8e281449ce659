// `go.group`: tasks that are waited for together, and whose first error cancels the rest.

const { either } = require('internal/tasks/scopes');
const { setImmediate } = require('internal/timers/index');
const { AbortController } = require('web/abort');

const binding = internalBinding('tasks');

class Group {
  #controller = new AbortController();
  #limit;
  /** @type {unknown[]} The tasks' results, in the order in which the tasks were added. */
  #results = [];
  /** @type {Map<number, number>} The index in `#results` of each unfinished task, by its id. */
  #unfinished = new Map();
  /** @type {Set<number>} The ids of the tasks that wait for the limit. */
  #postponed = new Set();
  /**
   * Yields the oldest postponed task. A set's iterator also yields later additions, so long as it never reaches its
   * end.
   */
  #nextPostponed = this.#postponed.values();
  /** @type {TaskEnding | undefined} */
  #firstFailure;
  /** @type {PromiseWithResolvers<void> | undefined} */
  #emptied;

  /** @param {number | undefined} limit @param {unknown} outerSignal */
  constructor(limit, outerSignal) {
    this.#limit = limit ?? Infinity;
    this.signal = either(outerSignal, this.#controller.signal);
  }

  /**
   * Adds a task to the group. Returns whether the task has to wait for the limit.
   * @param {number} id
   */
  add(id) {
    this.#unfinished.set(id, this.#results.length);
    this.#results.push(undefined);
    if (this.#running <= this.#limit) return false;
    this.#postponed.add(id);
    return true;
  }

  /** @type {(id: number, ending: TaskEnding) => void} */
  remove(id, ending) {
    if (ending.failed) this.#firstFailure ??= ending;
    else this.#results[/** @type {number} */ (this.#unfinished.get(id))] = ending.value;
    this.#unfinished.delete(id);
    this.#postponed.delete(id);
    if (ending.failed) this.#controller.abort(ending.value);
    if (this.#postponed.size > 0 && this.#running < this.#limit) {
      const next = /** @type {number} */ (this.#nextPostponed.next().value);
      this.#postponed.delete(next);
      binding.resume(next, true);
    }
    if (this.#unfinished.size === 0) this.#emptied?.resolve();
  }

  get #running() {
    return this.#unfinished.size - this.#postponed.size;
  }

  async wait() {
    while (this.#unfinished.size > 0) {
      this.#emptied ??= Promise.withResolvers();
      const emptied = this.#emptied;
      await emptied.promise;
      if (this.#emptied === emptied) this.#emptied = undefined;
      // Code that awaits the last task may be about to add another.
      await new Promise((resolve) => setImmediate(resolve));
    }
    if (this.#firstFailure !== undefined) throw this.#firstFailure.value;
    this.signal.throwIfAborted();
    return [...this.#results];
  }
}

module.exports = { Group };
