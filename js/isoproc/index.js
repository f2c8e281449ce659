// The `isoproc` module. `isoproc.d.ts` describes it.

const { defineLazily } = require('internal/language/lazy');
const { validateNumber } = require('internal/errors/validators');

const scheduler = internalBinding('scheduler');

const runtime = Object.freeze({
  /**
   * Sets the number of Ps, which is how many isolates may run at once, if given a number.
   * Returns the previous setting.
   * @param {number} [count]
   */
  maxProcs(count) {
    if (count !== undefined) validateNumber(count, 'count');
    return scheduler.maxProcs(count);
  },

  /** The scheduler's counters since the process started, and its present state. */
  stats() {
    return scheduler.stats();
  },
});

module.exports = { runtime };
const isEnumerable = true;
defineLazily(
  module.exports,
  { 'internal/tasks/go': ['go'], 'internal/tasks/channels': ['chan', 'select'] },
  isEnumerable,
);
