// The isolation `none`: every file is imported into the runner's own isolate, and then their tests run as one tree.

const { runAs } = require('internal/test_runner/calls');
const { setHarness, settingsFromOptions } = require('internal/test_runner/current');
const { aborted } = require('internal/test_runner/failure');
const { Harness } = require('internal/test_runner/harness');
const { Test, addChild } = require('internal/test_runner/test');
const { importDynamically } = require('internal/modules/esm');
const { resolve } = require('node/path');

/** @type {(plan: TestRunPlan, files: string[], sink: TestSink, teardown?: () => unknown) => Promise<void>} */
async function runInPlace(plan, files, sink, teardown) {
  const { cwd, timeout, only, namePatterns, skipPatterns, forceExit, signal } = plan;
  const chosen = Object.entries({ cwd, timeout, only, namePatterns, skipPatterns, forceExit });
  const settings = { ...settingsFromOptions(), ...Object.fromEntries(chosen.filter(([, value]) => value != null)) };
  const loaded = Promise.withResolvers();
  const harness = new Harness(settings, sink, undefined, loaded.promise);
  harness.teardown = teardown;
  harness.setsExitCode = false;
  setHarness(harness);
  process.env.NODE_TEST_WORKER_ID = '1';
  if (signal) require('internal/events/abort').addAbortListener(signal, () => harness.end(aborted(signal)));
  await plan.preload?.();
  for (const name of files) {
    const file = resolve(cwd, name);
    const before = harness.declared;
    harness.entryFile = file;
    /** @type {(() => void) | undefined} */
    let rethrow;
    try {
      await runAs({ node: harness }, () => importDynamically(internalBinding('modules').fileURL(file)));
    } catch (error) {
      rethrow = () => {
        throw error;
      };
    }
    if (harness.isFinished) return;
    if (rethrow === undefined && harness.declared > before) continue;
    // A file that cannot be loaded, or that has no tests, is reported as a test.
    addChild(harness, Test, { name, options: {}, body: rethrow, location: { line: 1, column: 1, file } });
  }
  loaded.resolve(undefined);
}

module.exports = { runInPlace };
