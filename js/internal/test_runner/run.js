// `run`: runs test files, and gives all their events as one run.

const { findTestFiles } = require('internal/test_runner/discovery');
const { aborted } = require('internal/test_runner/failure');
const { FileTest } = require('internal/test_runner/file_test');
const { Root } = require('internal/test_runner/root');
const { readRunOptions } = require('internal/test_runner/run_options');

/** @param {Record<string, any>} [options] */
function run(options = {}) {
  const plan = readRunOptions(options);
  const { stream, sink } = require('internal/test_runner/event_stream').createEventStream();
  (async () => {
    // The caller gets to add its listeners before the first event.
    await options.setup?.(stream);
    await runPlan(plan, sink);
  })().catch((error) => stream.destroy(error));
  return stream;
}

/**
 * Resolves when the sink has been closed.
 * @type {(plan: TestRunPlan, sink: TestSink) => Promise<void>}
 */
async function runPlan(plan, sink) {
  let files = findTestFiles(plan);
  if (plan.isolation !== 'none' && process.env.NODE_TEST_CONTEXT !== undefined) {
    // The files would include the one that is running, which would start them all again.
    process.emitWarning('node:test run() is being called recursively within a test file. skipping running files.');
    files = [];
  }
  const { globalSetupPath: path, cwd } = plan;
  const teardown = path ? await require('internal/test_runner/global_setup').runGlobalSetup(path, cwd) : undefined;
  if (plan.isolation === 'none') {
    return require('internal/test_runner/in_place').runInPlace(plan, files, sink, teardown);
  }
  if (plan.watch) await require('internal/test_runner/watch').watchFiles(plan, files, sink);
  else await runFiles(plan, files, sink, plan.signal);
  await Promise.all([sink.end(), teardown?.()]);
}

/**
 * Runs files up to the summary, and returns the names of those that `signal` has kept from finishing.
 * @param {TestRunPlan} plan
 * @param {string[]} files
 * @param {TestSink} sink
 * @param {any} signal
 * @param {(file: string) => (text: string) => void} [loadReader] Makes the reader of the modules that a file loads.
 */
async function runFiles(plan, files, sink, signal, loadReader) {
  const root = new Root({ cwd: plan.cwd }, sink);
  const workerIds = new Set();
  const listener = signal && require('internal/events/abort').addAbortListener(signal, () => root.stop());
  root.concurrency = 0;
  for (const file of files) root.startChild(new FileTest(root, file, plan, workerIds, loadReader?.(file)));
  root.concurrency = plan.concurrency;
  if (!signal?.aborted) root.runQueued();
  await root.untilStopped(root.childrenFinished());
  listener?.[Symbol.dispose]();

  const unfinished = root.children.filter((child) => !child.isFinished);
  const running = unfinished.filter((child) => child.startTime !== undefined);
  if (running.length > 0) {
    const tests = running.map(({ name, nesting, location }) => ({ __proto__: null, name, nesting, ...location }));
    root.emit('test:interrupted', { __proto__: null, tests });
  }
  root.summarize(signal?.aborted ? aborted(signal) : undefined);
  return unfinished.map(({ name }) => name);
}

module.exports = { run, runFiles, runPlan };
