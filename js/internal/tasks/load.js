// Turns the text that `internal/tasks/extract` made back into a function, in an isolate of the pool.

const { importLoaded } = require('internal/modules/esm');
const { ModuleRecord } = require('internal/modules/records');

const tasks = internalBinding('tasks');
const modules = internalBinding('modules');

/** Each generated source has one line of its own before the user's first. */
const LINE_OFFSET = -1;

/**
 * @param {number} code
 * @returns {Promise<LoadedTask>}
 */
async function load(code) {
  /** @type {TaskCode} */
  const parts = JSON.parse(tasks.text(code));
  if (parts.kind === 'export') return require('internal/tasks/exports').loadExport(parts.url, parts.name);
  const { kind, script, line, original, declarations, body } = parts;
  // A task that calls `go` has its own functions looked up in the file that they came from.
  if (original !== undefined && modules.text(script) === undefined) modules.define(script, tasks.text(original), kind);
  const keys = [declarations, body].map((source, index) => {
    modules.define(`task ${code}.${index}`, source, kind);
    return `task ${code}.${index}`;
  });
  return { task: kind === 'module' ? await linkModules(script, keys) : runCommonJS(script, keys), place: `${script}:${line}` };
}

/** @type {(url: string, keys: string[]) => Promise<Function>} */
async function linkModules(url, keys) {
  const [declarations, body] = keys.map((key) => new ModuleRecord(url, 'module', ...modules.compileModule(key, url, LINE_OFFSET)));
  await importLoaded(declarations);
  body.dependencies = [declarations];
  modules.link(body.id, ['declarations'], [declarations.id]);
  await importLoaded(body);
  return modules.namespace(body.id).default;
}

/** @type {(filename: string, keys: string[]) => Function} */
function runCommonJS(filename, keys) {
  const { makeRequire, moduleAt } = require('internal/modules/cjs');
  const module = moduleAt(filename.startsWith('/') ? filename : `${process.cwd()}/${filename}`);
  const wrapperArguments = [undefined, makeRequire(module), undefined, filename, module.path];
  const [declarations, body] = keys.map((key) => /** @type {Function} */ (modules.compileCommonJS(key, filename, LINE_OFFSET)));
  return body(...wrapperArguments, declarations(...wrapperArguments));
}

module.exports = { load };
