// `backup`: copies a database in steps, and lets the event loop run between them.

const { argument, toDatabasePath } = require('internal/sqlite/checks');
const { connectionOf } = require('internal/sqlite/database');
const { setImmediate, setTimeout } = require('node/timers/promises');

const binding = internalBinding('sqlite');

/** How long to wait for another connection's lock before the next try, in milliseconds. */
const RETRY_DELAY = 10;

/** @type {(sourceDb: unknown, path: unknown, options?: any) => Promise<number>} */
function backup(sourceDb, path, options = {}) {
  const connection = connectionOf(sourceDb);
  const file = toDatabasePath(path);
  argument(options, 'options', 'an object');
  const rate = argument(options.rate, 'options.rate', 'an integer', 100);
  const source = argument(options.source, 'options.source', 'a string', 'main');
  const target = argument(options.target, 'options.target', 'a string', 'main');
  const progress = argument(options.progress, 'options.progress', 'a function', null);

  return (async () => {
    const id = binding.startBackup(connection, source, file, target);
    try {
      for (let state = 'more'; ;) {
        await (state === 'busy' ? setTimeout(RETRY_DELAY) : setImmediate());
        // To SQLite, a negative rate is as many pages as there are.
        const [next, totalPages, remainingPages] = binding.stepBackup(connection, id, Math.max(rate >>> 0, 1));
        if (next === 'done') return totalPages;
        if (next === 'more') progress?.({ totalPages, remainingPages });
        state = next;
      }
    } finally {
      binding.finishBackup(connection, id);
    }
  })();
}

module.exports = { backup };
