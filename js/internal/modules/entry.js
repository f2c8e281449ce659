// Runs an isolate's first module. In the snapshot.

const { entry } = require('internal/exit');
const { importLoaded } = require('internal/modules/esm');
const { recordFor } = require('internal/modules/records');

const binding = internalBinding('modules');

/** @param {string} path */
function runFile(path) {
  const filename = binding.resolveRequire(path[0] === '/' ? path : `${internalBinding('process').cwd()}/${path}`, undefined);
  if (binding.loadRequire(filename) === 'module') runModule(binding.fileURL(filename), filename);
  else require('internal/modules/cjs').runMain(filename);
}

/**
 * @param {string} url
 * @param {string} key Under which its source has been loaded.
 */
function runModule(url, key) {
  const record = recordFor(url, key, 'module');
  record.isMain = true;
  awaitEntry(importLoaded(record));
}

/** @param {Promise<unknown>} evaluation */
async function awaitEntry(evaluation) {
  entry.pending = true;
  try {
    await evaluation;
  } catch (error) {
    require('internal/uncaught').reportUncaught(error, undefined, 'unhandledRejection');
  } finally {
    entry.pending = false;
  }
}

module.exports = { awaitEntry, runFile, runModule };
