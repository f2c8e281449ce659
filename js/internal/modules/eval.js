// Runs preloads, and entry points that are not files.

const { makeRequire, moduleAt } = require('internal/modules/cjs');
const { awaitEntry, runModule } = require('internal/modules/entry');
const { importDynamically } = require('internal/modules/esm');

const binding = internalBinding('modules');

/**
 * As a classic script with CommonJS's names as globals, or as an ES module.
 * @param {string} source
 * @param {string} name
 * @param {boolean} [isModule] By default its syntax decides.
 * @returns {{ value: unknown } | undefined} A script's last value.
 */
function runSource(source, name, isModule) {
  const script = compileSource(source, name, isModule);
  if (script === undefined) {
    const path = `${process.cwd()}/${name}`;
    // Where `go` looks for the source of a module's functions.
    binding.define(path, source, 'module');
    runModule(binding.fileURL(path), name);
    return undefined;
  }
  exposeCommonJS(name);
  return { value: binding.runScript(script) };
}

/**
 * Gives `undefined` for an ES module, which is loaded under `name` and not yet compiled.
 * @type {(source: string, name: string, isModule?: boolean) => number | undefined}
 */
function compileSource(source, name, isModule) {
  binding.define(name, source, isModule === undefined ? 'ambiguous' : isModule ? 'module' : 'commonjs');
  try {
    return isModule ? undefined : binding.compileScript(name);
  } catch (error) {
    throw require('internal/errors/report').locate(error);
  }
}

/** @param {string} name */
function exposeCommonJS(name) {
  const module = Object.assign(moduleAt(`${process.cwd()}/${name}`), { id: name });
  Object.assign(globalThis, {
    module,
    exports: module.exports,
    require: makeRequire(module),
    __filename: name,
    __dirname: '.',
  });
}

/** Makes `fs`, `path` and the rest globals, for one-liners and the REPL. */
function exposeBuiltins() {
  const { defineLazily } = require('internal/language/lazy');
  const names = binding
    .builtinNames()
    .filter((name) => /^[a-z][a-z\d_]*$/.test(name) && name !== 'module' && !(name in globalThis));
  defineLazily(globalThis, { 'internal/modules/by_name': names });
}

/** @param {string} url */
function runURL(url) {
  awaitEntry(importDynamically(url));
}

/**
 * @param {Preloads} preloads
 * @param {() => void} run
 */
function preload({ requires, imports }, run) {
  const module = moduleAt(`${process.cwd()}/[preload]`);
  for (const request of requires) module.require(request);
  if (imports.length === 0) return run();
  awaitEntry(
    (async () => {
      for (const specifier of imports) await importDynamically(specifier);
      require('internal/loop/ticks').nextTick(run);
    })(),
  );
}

module.exports = { compileSource, exposeBuiltins, exposeCommonJS, preload, runSource, runURL };
