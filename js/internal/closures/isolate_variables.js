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

/** @type {Map<string, Map<string, IsolateVariable>>} By script, and by the name that they have there. */
const imported = new Map();

/** @param {string} script */
function findImports(script) {
  const text = textOf(script) ?? '';
  const clauses = text.includes('worker_threads') ? [...text.matchAll(IMPORT_CLAUSE)] : [];
  const found = new Map();
  for (const specifier of clauses.flatMap((match) => match[1].split(','))) {
    const [name, localName = name] = specifier.trim().split(/\s+as\s+|\s*:\s*/);
    found.set(
      localName,
      VARIABLES.find((variable) => variable.name === name),
    );
  }
  return found;
}

/** @type {(script: string, name: string) => ((fn: Function) => unknown) | undefined} */
function isolateVariableReader(script, name) {
  if (!imported.has(script)) imported.set(script, findImports(script));
  const variable = imported.get(script)?.get(name);
  if (variable === undefined) return undefined;
  return (fn) => {
    const value = binding.variable(fn, name);
    // Otherwise it is another variable, which hides the import.
    return value === Reflect.get(require('node/worker_threads'), variable.name) ? variable : value;
  };
}

module.exports = { IsolateVariable, isolateVariableReader };
