// `--test-global-setup`: a module whose `globalSetup` runs before all tests, and whose `globalTeardown` runs after.

const { validateFunction } = require('internal/errors/validators');
const { importDynamically } = require('internal/modules/esm');
const { resolve } = require('node/path');

/**
 * Runs the setup, and resolves to the teardown.
 * @type {(path: string, cwd: string) => Promise<() => unknown>}
 */
async function runGlobalSetup(path, cwd) {
  const exports = /** @type {any} */ (await importDynamically(internalBinding('modules').fileURL(resolve(cwd, path))));
  const { globalSetup = () => {}, globalTeardown = () => {} } = exports;
  validateFunction(globalSetup, 'globalSetupModule.globalSetup');
  validateFunction(globalTeardown, 'globalSetupModule.globalTeardown');
  await globalSetup();
  return globalTeardown;
}

module.exports = { runGlobalSetup };
