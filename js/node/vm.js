// `node:vm`, for the isolate's own context. There are no other contexts.

const { locate, prependExcerpt } = require('internal/errors/report');
const { invalidArgType, invalidArgValue, unsupported } = require('internal/errors/codes');
const { refuse } = require('internal/errors/unsupported');
const {
  validateArray,
  validateBoolean,
  validateInteger,
  validateObject,
  validateString,
} = require('internal/errors/validators');

const binding = internalBinding('vm');

/** V8's limit for any function. */
const MAX_PARAMETERS = 65_525;

const constants = Object.freeze({
  __proto__: null,
  USE_MAIN_CONTEXT_DEFAULT_LOADER: Symbol('vm_dynamic_import_main_context_default'),
  DONT_CONTEXTIFY: Symbol('vm_context_no_contextify'),
});

class Script {
  #code;

  /**
   * @param {unknown} text
   * @param {any} [options] A string is the filename.
   */
  constructor(text, options = {}) {
    if (typeof options === 'string') options = { filename: options };
    const code = toCode(`${text}`, options, 'evalmachine.<anonymous>');
    this.#code = code;
    const cacheReport = reportOnCache(options);
    this.sourceMapURL = compile(() => binding.checkScript(code));
    Object.assign(this, cacheReport);
  }

  /** @param {any} [options] */
  runInThisContext(options = {}) {
    validateObject(options, 'options');
    const { timeout, breakOnSigint = false, displayErrors = true } = options;
    if (timeout !== undefined) validateInteger(timeout, 'options.timeout', 1, 2 ** 32 - 1);
    validateBoolean(breakOnSigint, 'options.breakOnSigint');
    validateBoolean(displayErrors, 'options.displayErrors');
    if (timeout !== undefined) throw unsupported('The timeout option of node:vm');
    if (breakOnSigint) throw unsupported('The breakOnSigint option of node:vm');
    if (!displayErrors) return binding.runScript(this.#code);
    try {
      return binding.runScript(this.#code);
    } catch (error) {
      throw prependExcerpt(error);
    }
  }
}
refuse(Script.prototype, 'node:vm.Script', ['createCachedData', 'runInContext', 'runInNewContext']);

/** @type {(text: unknown, options?: any) => Script} */
function createScript(text, options) {
  return new Script(text, options);
}

/** @type {(text: unknown, options?: any) => unknown} */
function runInThisContext(text, options) {
  return new Script(text, options).runInThisContext(typeof options === 'string' ? {} : options);
}

/** @type {(text: string, params?: string[], options?: any) => Function} */
function compileFunction(text, params = [], options = {}) {
  validateString(text, 'code');
  const names = copyOf(params, 'params', validateString);
  if (names.length > MAX_PARAMETERS) throw invalidArgValue('params', params, 'has too many names');
  const code = toCode(text, options, '');
  const { contextExtensions = [], parsingContext } = options;
  if (parsingContext !== undefined) throw unsupported('The parsingContext option of node:vm');
  const extensions = copyOf(contextExtensions, 'options.contextExtensions', validateObject);
  if (extensions.some(require('internal/language/types').isProxy)) throw unsupported('A proxy in contextExtensions');
  const cacheReport = reportOnCache(options);
  const compiled = compile(() => binding.compileFunction(code, names, extensions));
  if (compiled === undefined) throw invalidArgValue('params', params, 'must hold only identifiers');
  return Object.assign(compiled, cacheReport);
}

/** @param {unknown} object */
function isContext(object) {
  if (typeof object !== 'object' || object === null) throw invalidArgType('object', 'of type object', object);
  return false;
}

/** @type {(text: string, options: any, defaultName: string) => VmCode} */
function toCode(text, options, defaultName) {
  validateObject(options, 'options');
  const { filename = defaultName, lineOffset = 0, columnOffset = 0, importModuleDynamically: loader } = options;
  validateString(filename, 'options.filename');
  validateInteger(lineOffset, 'options.lineOffset', -(2 ** 31), 2 ** 31 - 1);
  validateInteger(columnOffset, 'options.columnOffset', -(2 ** 31), 2 ** 31 - 1);
  if (typeof loader === 'function') throw unsupported('A function as the importModuleDynamically option of node:vm');
  const mayImport = loader === constants.USE_MAIN_CONTEXT_DEFAULT_LOADER;
  if (!mayImport && loader !== undefined) {
    throw invalidArgType('options.importModuleDynamically', 'of type function', loader);
  }
  return { text, filename, lineOffset, columnOffset, mayImport };
}

/**
 * Returns the properties which say that no code cache was read or made. A script's cache is never used: V8 trusts a
 * cache's bytes, so the script could run any machine code.
 * @param {any} options
 */
function reportOnCache({ cachedData, produceCachedData = false }) {
  if (cachedData !== undefined && !ArrayBuffer.isView(cachedData)) {
    throw invalidArgType('options.cachedData', 'an instance of Buffer, TypedArray, or DataView', cachedData);
  }
  validateBoolean(produceCachedData, 'options.produceCachedData');
  return { ...(cachedData && { cachedDataRejected: true }), ...(produceCachedData && { cachedDataProduced: false }) };
}

/** @type {<T>(list: T[], name: string, validate: (item: unknown, name: string) => void) => T[]} */
function copyOf(list, name, validate) {
  validateArray(list, name);
  return Array.from(list, (item, index) => {
    validate(item, `${name}[${index}]`);
    return item;
  });
}

/**
 * A syntax error gets its place at the top of its stack.
 * @type {<T>(callCompiler: () => T) => T}
 */
function compile(callCompiler) {
  try {
    return callCompiler();
  } catch (error) {
    throw locate(error);
  }
}

module.exports = refuse({ Script, compileFunction, constants, createScript, isContext, runInThisContext }, 'node:vm', [
  'createContext',
  'measureMemory',
  'runInContext',
  'runInNewContext',
]);
