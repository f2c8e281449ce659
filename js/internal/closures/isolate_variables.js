// `threadId` and `isMainThread`, when a module has imported them by name, are those of the isolate that runs a task.

const { textOf } = require('internal/modules/records');

const binding = internalBinding('closures');

const IMPORT_CLAUSE = /\{([^{}]*)\}\s*(?:from\s*|=\s*(?:require|await import)\s*\()["'](?:node:)?worker_threads["']/g;

/** Stands for an export of `node:worker_threads` that each isolate reads for itself. */
class IsolateVariable {
  /** @param {string} name */
  constructor(name) {
    this.name = name;
  }
}

const VARIABLES = [new IsolateVariable('threadId'), new IsolateVariable('isMainThread')];

/** @type {Map<string, Map<string, IsolateVariable>>} By script, and then by the import's local name. */
const imported = new Map();

/** @param {string} script */
function findImports(script) {
  const text = textOf(script) ?? '';
  const clauses = text.includes('worker_threads') ? [...text.matchAll(IMPORT_CLAUSE)] : [];
  const found = new Map();
  for (const specifier of clauses.flatMap((match) => match[1].split(','))) {
    const [name, localName = name] = specifier.trim().split(/\s+as\s+|\s*:\s*/);
    const variable = VARIABLES.find((candidate) => candidate.name === name);
    found.set(localName, variable);
  }
  return found;
}

/**
 * If the script imports an isolate variable under this name, gives the function that reads that variable for
 * `Site.read`.
 * @type {(script: string, name: string) => ((fn: Function) => unknown) | undefined}
 */
function isolateVariableReader(script, name) {
  if (!imported.has(script)) imported.set(script, findImports(script));
  const variable = imported.get(script)?.get(name);
  if (variable === undefined) return undefined;
  return (fn) => {
    const value = binding.variable(fn, name);
    // A variable with another value than the export is an inner one, which hides the import.
    return value === Reflect.get(require('node/worker_threads'), variable.name) ? variable : value;
  };
}

module.exports = { IsolateVariable, isolateVariableReader };
