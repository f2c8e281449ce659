// `Module.runMain`: runs an isolate's first file once preloads may have added hooks, or patched `require`.

const { Module } = require('internal/modules/cjs');
const { awaitEntry } = require('internal/modules/entry');
const { importLoaded, loadRecord } = require('internal/modules/esm');
const { customization } = require('internal/modules/records');
const { hasOption } = require('internal/process/options');
const current = require('internal/worker/current');

const binding = internalBinding('modules');

/** @param {string} [main] */
function runMain(main = process.argv[1]) {
  const path = main[0] === '/' ? main : require('node/path').resolve(main);
  // As in Node, hooks see the entry point as an import if there is an `--import` or a `--loader`.
  const hasImports = Boolean(current.preloads?.imports.length) || ['--loader', '--experimental-loader'].some(hasOption);
  const prefersImport = customization.imports !== undefined && hasImports;
  const filename = findFile(path);
  if (prefersImport || isESM(filename)) awaitEntry(importMain(binding.fileURL(filename ?? path)));
  else Module._load(path, null, true);
}

/** @param {string} path */
function findFile(path) {
  try {
    return binding.resolveRequire(path, undefined, undefined, Object.keys(Module._extensions));
  } catch {
    // A hook may know the file. Otherwise loading it fails with the same error.
    return undefined;
  }
}

/** @param {string | undefined} filename */
function isESM(filename) {
  if (filename === undefined) return false;
  return (
    /\.(?:wasm|mjs|mts)$/.test(filename) ||
    (/(?:\.[jt]s|\/[^./]*)$/.test(filename) && binding.formatOf(filename) === 'module')
  );
}

/** @param {string} url */
async function importMain(url) {
  const record = await loadRecord(url);
  record.isMain = true;
  await importLoaded(record);
}

module.exports = { runMain };
