// `isoproc --test`.

const { attachReporters } = require('internal/test_runner/reporters/attach');
const { runPlan } = require('internal/test_runner/run');
const { readRunOptions } = require('internal/test_runner/run_options');
const { readPatterns } = require('internal/test_runner/selection');
const { invalidArgValue } = require('internal/errors/codes');
const { exitWithError, loadEnvFiles } = require('internal/process/cli');
const { hasOption, optionValue, optionValues } = require('internal/process/options');
const { setTimeout } = require('internal/timers/index');
const { AbortController } = require('web/abort');

/** The exit code for a bad option. */
const BAD_OPTION = 2;

/** How long a failed run goes on after its summary, for what its reporters or its teardown have started. */
const LAST_WAIT = 2000;

/** @param {Startup} startup */
async function main(startup) {
  const { plan, reporters } = prepare(startup);
  const { sink, ready } = reporters;
  try {
    await ready;
    await runPlan(plan, {
      emit(type, data) {
        if (type === 'test:summary' && data.file === undefined) process.exitCode = data.success ? 0 : 1;
        sink.emit(type, data);
      },
      end: sink.end,
    });
  } catch (error) {
    if (error?.code === 'ERR_MODULE_NOT_FOUND') exitWithError(error.message, 1);
    require('internal/errors/uncaught').reportUncaught(error);
  }
  if (plan.isolation === 'none') return;
  if (plan.signal.aborted || hasOption('--test-force-exit')) process.exit();
  // A file that has been stopped may still hold the loop.
  if (process.exitCode) setTimeout(() => process.exit(), LAST_WAIT).unref();
}

/** @param {Startup} startup */
function prepare({ envFiles, requires, imports }) {
  const interruption = new AbortController();
  // A test that loops in this isolate would keep a listener from ever running.
  const signals = optionValue('--test-isolation') === 'none' ? [] : ['SIGINT', 'SIGTERM'];
  for (const name of signals) process.once(name, () => interruption.abort(`interrupted by ${name}`));
  try {
    // The files get these options as they are. A mistake is better reported once, here.
    for (const name of ['--test-name-pattern', '--test-skip-pattern']) readPatterns(optionValues(name), name);
    if (hasOption('--watch-path')) throw new Error('--watch-path cannot be used with --test');
    const plan = readRunOptions({
      concurrency: Number(optionValue('--test-concurrency')) || true,
      globPatterns: process.argv.slice(1),
      globalSetupPath: optionValue('--test-global-setup'),
      isolation: optionValue('--test-isolation'),
      shard: readShard(optionValue('--test-shard')),
      signal: interruption.signal,
      watch: hasOption('--watch'),
    });
    // In watch mode each run of a file reads these again.
    if (plan.watch) plan.envFiles = envFiles;
    else loadEnvFiles(envFiles);
    plan.preload = () =>
      new Promise((done) => require('internal/modules/eval').preload({ requires, imports }, () => done(undefined)));
    const reporters = attachReporters();
    plan.isColored = reporters.isColored;
    return { plan, reporters };
  } catch (error) {
    return exitWithError(error.message, BAD_OPTION);
  }
}

/** @param {string | undefined} text */
function readShard(text) {
  if (text === undefined) return undefined;
  const [, index, total] = /^(\d+)\/(\d+)$/.exec(text) ?? [];
  if (index === undefined) throw invalidArgValue('--test-shard', text, 'must be in the form of <index>/<total>');
  return { index: Number(index), total: Number(total) };
}

module.exports = { main };
