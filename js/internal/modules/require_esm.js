// `require` of an ES module, which works if nothing in its graph has top-level `await`.

const { coded } = require('internal/errors/codes');
const { promiseThen } = require('internal/language/intrinsics');
const { Module } = require('internal/modules/cjs');
const { loadGraph } = require('internal/modules/esm');
const { compile, customization, filenameOf, recordFor } = require('internal/modules/records');

const binding = internalBinding('modules');

/** @typedef {InstanceType<typeof import('internal/modules/records').ModuleRecord>} ModuleRecord */

/**
 * @param {string} filename A file whose source has been loaded.
 * @param {string} [parent]
 */
function requireESM(filename, parent) {
  const record = recordFor(filename[0] === '/' ? binding.fileURL(filename) : filename, filename, 'module');
  const from = parent ? ` from ${parent}` : '';
  const loading = loadGraph(record);
  for (let step = loading.next(); !step.done;) {
    const { imports, conditions } = customization;
    const { specifiers, parents } = step.value;
    step = loading.next(
      imports?.fetchSync(step.value) ?? binding.fetch(specifiers, parents, undefined, conditions.import),
    );
  }
  if (binding.isAsync(record.id)) {
    const message =
      `Cannot require() ${filename}${from}: it, or a module that it imports, has top-level await. ` +
      'Use import() instead.';
    throw coded(Error, 'ERR_REQUIRE_ASYNC_MODULE', message);
  }
  if (reachesEvaluating(record)) {
    throw coded(Error, 'ERR_REQUIRE_CYCLE_MODULE', `Cannot require() ES Module ${filename}${from} in a cycle.`);
  }
  const namespace = evaluateNow(record);
  if ('module.exports' in namespace) return namespace['module.exports'];
  return 'default' in namespace && !('__esModule' in namespace) ? markAsES(record) : namespace;
}

/** @param {ModuleRecord} root */
function reachesEvaluating(root) {
  const reached = new Set([root]);
  for (const record of reached) {
    const status = binding.status(record.id);
    if (status === 'evaluating') return true;
    if (record.format === 'commonjs' && Module._cache[filenameOf(record.url)]?.loaded === false) return true;
    if (status !== 'evaluated') record.dependencies?.forEach((dependency) => reached.add(dependency));
  }
  return false;
}

/** @param {ModuleRecord} record */
function evaluateNow(record) {
  // `namespace` throws the module's error, so the rejection of `evaluate` must not also be reported as unhandled.
  promiseThen(binding.evaluate(record.id), undefined, () => {});
  return binding.namespace(record.id);
}

/**
 * Returns the module's namespace with `__esModule` added. Code that was compiled from ES modules to CommonJS looks for
 * that flag before it takes `default`.
 * @param {ModuleRecord} record
 */
function markAsES(record) {
  const key = 'node:internal/modules/facade';
  binding.define(key, "export * from 'it'; export { default } from 'it'; export const __esModule = true;", 'module');
  const facade = compile(key, key);
  binding.link(facade.id, ['it'], [record.id]);
  binding.instantiate(facade.id);
  return evaluateNow(facade);
}

module.exports = { requireESM };
