// Finds the test, suite or root that a call of `test`, `suite` or a hook belongs to.

const { currentOrigin } = require('internal/test_runner/calls');
const { Harness } = require('internal/test_runner/harness');
const { readPatterns } = require('internal/test_runner/selection');
const { hasOption, optionValue, optionValues } = require('internal/process/options');

/** @type {InstanceType<typeof Harness> | undefined} */
let harness;

/** @returns {TestNode} */
function currentParent() {
  return currentOrigin()?.node ?? (harness ??= startHarness());
}

/** @param {InstanceType<typeof Harness>} replacement Takes the top-level tests from now on. */
function setHarness(replacement) {
  harness = replacement;
}

/** @returns {TestSettings} */
function settingsFromOptions() {
  return {
    cwd: internalBinding('process').cwd(),
    timeout: Number(optionValue('--test-timeout')) || undefined,
    only: hasOption('--test-only'),
    obeysOnly: hasOption('--test-only') || !hasOption('--test-child'),
    namePatterns: readPatterns(optionValues('--test-name-pattern'), '--test-name-pattern'),
    skipPatterns: readPatterns(optionValues('--test-skip-pattern'), '--test-skip-pattern'),
    updateSnapshots: hasOption('--test-update-snapshots'),
    forceExit: hasOption('--test-force-exit'),
  };
}

function startHarness() {
  const settings = settingsFromOptions();
  const entryFile = process.argv[1];
  if (hasOption('--test-child') && require('internal/worker/current').isMainThread) {
    const child = new Harness(settings, require('internal/test_runner/wire').sinkToRunner, entryFile, undefined);
    child.omitsTotals = true;
    return child;
  }
  const { sink, ready } = require('internal/test_runner/reporters/attach').attachReporters();
  const setupPath = optionValue('--test-global-setup');
  const setup = setupPath && require('internal/test_runner/global_setup').runGlobalSetup(setupPath, settings.cwd);
  const own = new Harness(settings, sink, entryFile, setup ? Promise.all([ready, setup]) : ready);
  if (setup) own.teardown = async () => (await setup)();
  return own;
}

module.exports = { currentParent, setHarness, settingsFromOptions };
