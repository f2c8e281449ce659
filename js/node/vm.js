// `node:vm`: scripts and functions from strings, in the isolate's main context or in new ones.

const { invalidArgValue, unsupported } = require('internal/errors/codes');
const { validateArray, validateBoolean, validateObject, validateString } = require('internal/errors/validators');
const { compiling, running, showPlace, toBuffer, toCode, toLimits } = require('internal/vm/code');
const contexts = require('internal/vm/contexts');
const { USE_MAIN_CONTEXT_DEFAULT_LOADER, hasVmModules, importKeyFor, setReferrer } = require('internal/vm/imports');

const { DONT_CONTEXTIFY, createContext, createContextForRun, globalOf, isContext, measureMemory } = contexts;
const binding = internalBinding('vm');

/** V8's limit for any function. */
const MAX_PARAMETERS = 65_525;

/** The key of an option of `Script`: the global object of the context whose `SyntaxError` is to be thrown. */
const PARSING_GLOBAL = Symbol('parsing global');

const constants = Object.freeze({ __proto__: null, USE_MAIN_CONTEXT_DEFAULT_LOADER, DONT_CONTEXTIFY });

class Script {
  #code;
  #compiled;

  /**
   * @param {unknown} text
   * @param {any} [options] A string is the filename.
   */
  constructor(text, options = {}) {
    const source = `${text}`;
    if (typeof options === 'string') options = { filename: options };
    validateObject(options, 'options');
    const { filename = 'evalmachine.<anonymous>', importModuleDynamically } = options;
    const code = toCode(source, filename, importKeyFor(importModuleDynamically), options);
    const [compiled, isCached, sourceMapURL, sourceURL] = compiling(code, () =>
      binding.compileScript(code, options[PARSING_GLOBAL]),
    );
    this.#code = { ...code, cachedData: undefined };
    this.#compiled = compiled;
    setReferrer(code.importKey, this);
    reportOnCache(
      this,
      code,
      isCached,
      code.produceCachedData ? binding.scriptCachedData(compiled, source) : undefined,
    );
    this.sourceURL = sourceURL;
    this.sourceMapURL = sourceMapURL;
  }

  createCachedData() {
    return toBuffer(binding.scriptCachedData(this.#compiled, this.#code.text));
  }

  /** @param {any} [options] */
  runInThisContext(options) {
    return this.#run(undefined, options);
  }

  /** @type {(contextified: object, options?: any) => unknown} */
  runInContext(contextified, options) {
    return this.#run(globalOf(contextified), options);
  }

  /** @type {(sandbox?: unknown, options?: any) => unknown} */
  runInNewContext(sandbox, options) {
    return this.runInContext(createContextForRun(sandbox, options), options);
  }

  /** @type {(global: VmGlobal, options?: any) => unknown} */
  #run(global, options = {}) {
    const limits = toLimits(options);
    const { displayErrors = true } = options;
    validateBoolean(displayErrors, 'options.displayErrors');
    const onError = displayErrors ? showPlace.bind(undefined, this.#code) : undefined;
    return running(() => binding.runScript(this.#compiled, global, limits, onError));
  }
}

/** @type {(text: unknown, options?: any) => Script} */
function createScript(text, options) {
  return new Script(text, options);
}

/** @type {(text: unknown, options?: any) => unknown} */
function runInThisContext(text, options) {
  return new Script(text, options).runInThisContext(typeof options === 'string' ? {} : options);
}

/** @type {(text: unknown, contextified: object, options?: any) => unknown} */
function runInContext(text, contextified, options) {
  const given = typeof options === 'string' ? { filename: options } : options;
  const all = { ...given, [PARSING_GLOBAL]: globalOf(contextified) };
  return new Script(text, all).runInContext(contextified, all);
}

/** @type {(text: unknown, sandbox?: unknown, options?: any) => unknown} */
function runInNewContext(text, sandbox, options) {
  return runInContext(text, createContextForRun(sandbox, options), options);
}

/** @type {(text: string, params?: string[], options?: any) => Function} */
function compileFunction(text, params = [], options = {}) {
  validateString(text, 'code');
  const names = copyOf(params, 'params', validateString);
  if (names.length > MAX_PARAMETERS) throw invalidArgValue('params', params, 'has too many names');
  validateObject(options, 'options');
  const { filename = '', contextExtensions = [], parsingContext, importModuleDynamically } = options;
  const code = toCode(text, filename, importKeyFor(importModuleDynamically), options);
  const global = parsingContext === undefined ? undefined : globalOf(parsingContext, 'options.parsingContext');
  const extensions = copyOf(contextExtensions, 'options.contextExtensions', validateObject);
  if (extensions.some(require('internal/language/types').isProxy)) throw unsupported('A proxy in contextExtensions');
  const result = compiling(code, () => binding.compileFunction(code, global, names, extensions));
  if (result === undefined) throw invalidArgValue('params', params, 'must hold only identifiers');
  const [compiled, isCached, produced] = result;
  setReferrer(code.importKey, compiled, global);
  reportOnCache(compiled, code, isCached, produced);
  return compiled;
}

/** @type {(target: any, code: VmCode, isCached: boolean, produced: Uint8Array | undefined) => void} */
function reportOnCache(target, code, isCached, produced) {
  if (code.cachedData !== undefined) target.cachedDataRejected = !isCached;
  if (produced === undefined) return;
  if (produced.length > 0) target.cachedData = toBuffer(produced);
  target.cachedDataProduced = produced.length > 0;
}

/** @type {<T>(list: T[], name: string, validate: (item: unknown, name: string) => void) => T[]} */
function copyOf(list, name, validate) {
  validateArray(list, name);
  return Array.from(list, (item, index) => {
    validate(item, `${name}[${index}]`);
    return item;
  });
}

module.exports = {
  Script,
  compileFunction,
  constants,
  createContext,
  createScript,
  isContext,
  measureMemory,
  runInContext,
  runInNewContext,
  runInThisContext,
};
if (hasVmModules) {
  const { Module, SourceTextModule, SyntheticModule } = require('internal/vm/modules');
  Object.assign(module.exports, { Module, SourceTextModule, SyntheticModule });
}
