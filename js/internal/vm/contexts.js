// Contextified objects, and the contexts behind them.

const { invalidArgType, invalidArgValue, unsupported } = require('internal/errors/codes');
const { validateBoolean, validateObject, validateString } = require('internal/errors/validators');
const { hasOption } = require('internal/process/options');
const { importKeyFor, setReferrer } = require('internal/vm/imports');

const binding = internalBinding('vm');

const DONT_CONTEXTIFY = Symbol('vm_context_no_contextify');

/** @type {WeakMap<object, object>} The global object of each contextified object's context. */
const globals = new WeakMap();

/**
 * Not an arrow function, since programs call it with `new`.
 * @param {any} [sandbox]
 * @param {any} [options]
 * @returns {object}
 */
function createContext(sandbox = {}, options = {}) {
  if (sandbox !== DONT_CONTEXTIFY && isContext(sandbox)) return sandbox;
  validateObject(options, 'options');
  // The name and the origin are only for a debugger.
  const { name = '', origin = '', codeGeneration = {}, microtaskMode, importModuleDynamically } = options;
  validateString(name, 'options.name');
  validateString(origin, 'options.origin');
  const { strings, wasm } = readCodeGeneration(codeGeneration, 'options.codeGeneration');
  if (microtaskMode !== undefined && microtaskMode !== 'afterEvaluate') {
    throw invalidArgValue('options.microtaskMode', microtaskMode, "must be one of: 'afterEvaluate', undefined");
  }
  const importKey = importKeyFor(importModuleDynamically);
  const global = binding.createContext(sandbox === DONT_CONTEXTIFY ? undefined : sandbox, {
    allowsStrings: strings,
    allowsWasm: wasm,
    hasOwnMicrotasks: microtaskMode !== undefined,
    importKey,
  });
  if (hasOption('--expose-gc') && !('gc' in global)) require('internal/process/apply_options').exposeGc(global);
  const contextified = sandbox === DONT_CONTEXTIFY ? global : sandbox;
  globals.set(contextified, global);
  setReferrer(importKey, contextified);
  return contextified;
}

/**
 * Makes a context from the options of `runInNewContext`, which have other names than those of `createContext`.
 * @type {(sandbox: unknown, options: any) => object}
 */
function createContextForRun(sandbox, options) {
  if (!options) return createContext(sandbox);
  const { contextName: name, contextOrigin: origin, contextCodeGeneration: codeGeneration, microtaskMode } = options;
  if (name !== undefined) validateString(name, 'options.contextName');
  if (origin !== undefined) validateString(origin, 'options.contextOrigin');
  if (codeGeneration !== undefined) readCodeGeneration(codeGeneration, 'options.contextCodeGeneration');
  if (microtaskMode !== undefined) validateString(microtaskMode, 'options.microtaskMode');
  return createContext(sandbox, { name, origin, codeGeneration, microtaskMode });
}

/** @type {(option: any, name: string) => { strings: boolean, wasm: boolean }} */
function readCodeGeneration(option, name) {
  validateObject(option, name);
  const { strings = true, wasm = true } = option;
  validateBoolean(strings, `${name}.strings`);
  validateBoolean(wasm, `${name}.wasm`);
  return { strings, wasm };
}

/** @param {unknown} object */
function isContext(object) {
  if (typeof object !== 'object' || object === null) throw invalidArgType('object', 'of type object', object);
  return globals.has(object);
}

/** @type {(contextified: any, name?: string) => object} */
function globalOf(contextified, name = 'contextifiedObject') {
  const global = globals.get(contextified);
  if (global !== undefined) return global;
  if (name === 'options.parsingContext') throw invalidArgType(name, 'an instance of Context', contextified);
  if (typeof contextified !== 'object' || contextified === null) {
    throw invalidArgType(name, 'of type object', contextified);
  }
  throw invalidArgType(name, 'an vm.Context', contextified);
}

/**
 * Reports the whole heap. V8's sizes for each context are not available.
 * @param {any} [options]
 */
function measureMemory(options = {}) {
  validateObject(options, 'options');
  const { mode = 'summary', execution = 'default' } = options;
  if (mode !== 'summary' && mode !== 'detailed') {
    throw invalidArgValue('options.mode', mode, "must be one of: 'summary', 'detailed'");
  }
  if (execution !== 'default' && execution !== 'eager') {
    throw invalidArgValue('options.execution', execution, "must be one of: 'default', 'eager'");
  }
  if (mode === 'detailed') return Promise.reject(unsupported("The 'detailed' mode of vm.measureMemory"));
  if (execution === 'eager') internalBinding('util').collectGarbage();
  const used = process.memoryUsage().heapUsed;
  return Promise.resolve({ total: { jsMemoryEstimate: used, jsMemoryRange: [used, used] } });
}

module.exports = { DONT_CONTEXTIFY, createContext, createContextForRun, globalOf, isContext, measureMemory };
