// Runs an entry point that is not a file.

const { makeRequire, moduleAt } = require('internal/modules/cjs');
const { awaitEntry, runModule } = require('internal/modules/entry');
const { importDynamically } = require('internal/modules/esm');

const binding = internalBinding('modules');

/**
 * As a classic script with CommonJS's names as globals, or as an ES module if its syntax says so.
 * @param {string} source
 * @param {string} name
 * @returns {unknown} A script's last value.
 */
function runSource(source, name) {
  const filename = `${process.cwd()}/${name}`;
  const module = Object.assign(moduleAt(filename), { id: name });
  const names = { module, exports: module.exports, require: makeRequire(module), __filename: name, __dirname: '.' };
  binding.define(name, source, 'ambiguous');
  let script;
  try {
    script = binding.compileScript(name);
  } catch (error) {
    throw require('internal/error_report').locate(error);
  }
  if (script === undefined) return runModule(binding.fileURL(filename), name);
  Object.assign(globalThis, names);
  return binding.runScript(script);
}

/** @param {string} url */
function runURL(url) {
  awaitEntry(importDynamically(url));
}

module.exports = { runSource, runURL };
