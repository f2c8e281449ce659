// Turns the text that `internal/tasks/extract` made back into a function, in an isolate of the pool.

const { importDynamically, importLoaded } = require('internal/modules/esm');
const { ModuleRecord } = require('internal/modules/records');

const tasks = internalBinding('tasks');
const modules = internalBinding('modules');

/** Each generated source has one line of its own before the user's first. */
const LINE_OFFSET = -1;

/**
 * @param {number} code
 * @returns {Promise<{ task: Function, place: string }>}
 */
async function load(code) {
  /** @type {TaskCode} */
  const parts = JSON.parse(tasks.text(code));
  if (parts.kind === 'export') return { task: await findExport(parts.url, parts.name), place: `${parts.name} of ${parts.url}` };
  const { kind, script, line, original, declarations, body } = parts;
  // A task that calls `go` has its own functions looked up in the file that they came from.
  if (original !== undefined && modules.text(script) === undefined) modules.define(script, tasks.text(original), kind);
  const keys = [declarations, body].map((source, index) => {
    modules.define(`task ${code}.${index}`, source, kind);
    return `task ${code}.${index}`;
  });
  return { task: kind === 'module' ? await linkModules(script, keys) : runCommonJS(script, keys), place: `${script}:${line}` };
}

/** @type {(url: string, name: string) => Promise<Function>} */
async function findExport(url, name) {
  const namespace = await importDynamically(url);
  // Not all that a CommonJS module exports can be seen in its source.
  const holder = name in namespace ? namespace : namespace['module.exports'];
  if (typeof holder?.[name] !== 'function') {
    throw require('internal/errors').coded(TypeError, 'ERR_INVALID_ARG_VALUE', `${url} exports no function named '${name}'`);
  }
  return holder[name].bind(holder);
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
