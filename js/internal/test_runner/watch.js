// Watch mode for tests: runs each file again when a module that it has loaded changes, and runs new files.

const { findTestFiles, search } = require('internal/test_runner/discovery');
const { runFiles } = require('internal/test_runner/run');
const { ChangeWatcher, pathReader } = require('internal/watch/changes');
const { resolve } = require('node/path');
const { AbortController } = require('web/abort');

/**
 * Resolves only after the plan's signal has aborted.
 * @type {(plan: TestRunPlan, files: string[], sink: TestSink) => Promise<void>}
 */
async function watchFiles(plan, files, sink) {
  const { cwd, signal } = plan;
  /** @type {Map<string, Set<string>>} For each test file, the files that it depends on. */
  const dependencies = new Map();
  const due = new Set(files);
  let round = new AbortController();

  const watcher = new ChangeWatcher((changed) => {
    files = findExisting(plan);
    watchFolders();
    /** @param {string} file */
    const isAffected = (file) => !dependencies.has(file) || !changed.isDisjointFrom(dependencies.get(file) ?? changed);
    const affected = files.filter(isAffected);
    for (const file of affected) due.add(file);
    if (affected.length > 0) round.abort('a file has changed');
  });
  function watchFolders() {
    if (plan.files == null) search('.', cwd).folders.forEach((folder) => watcher.addFolder(folder));
  }

  /** @param {string} file */
  function loadReader(file) {
    const paths = new Set();
    dependencies.set(file, paths);
    /** @param {string} path */
    const add = (path) => {
      paths.add(path);
      watcher.addFile(path);
    };
    for (const path of [file, ...plan.envFiles]) add(resolve(cwd, path));
    return pathReader(add);
  }

  watchFolders();
  if (signal) require('internal/events/abort').addAbortListener(signal, () => round.abort(signal.reason));
  for (;;) {
    const chosen = files.filter((file) => due.has(file));
    due.clear();
    for (const file of await runFiles(plan, chosen, sink, round.signal, loadReader)) due.add(file);
    sink.emit('test:watch:drained', undefined);
    await new Promise((resume) => require('internal/events/abort').addAbortListener(round.signal, resume));
    if (signal?.aborted) break;
    round = new AbortController();
    sink.emit('test:watch:restarted', undefined);
  }
  watcher.close();
}

/**
 * A file that was named and has since been removed is no reason to stop watching.
 * @param {TestRunPlan} plan
 */
function findExisting(plan) {
  try {
    return findTestFiles(plan);
  } catch (error) {
    process.emitWarning(error.message);
    return [];
  }
}

module.exports = { watchFiles };
