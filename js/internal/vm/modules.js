// `vm.Module`, `vm.SourceTextModule` and `vm.SyntheticModule`.

const { coded, invalidArgType, invalidArgValue } = require('internal/errors/codes');
const { validateArray, validateFunction, validateObject, validateString } = require('internal/errors/validators');
const { compiling, running, toBuffer, toCode, toLimits } = require('internal/vm/code');
const { globalOf } = require('internal/vm/contexts');
const { attributesObject, importKeyFor, setReferrer } = require('internal/vm/imports');

const binding = internalBinding('vm');

/**
 * @typedef {object} ModuleState
 * @property {VmModuleHandle} handle
 * @property {string} identifier
 * @property {object | undefined} context
 * @property {VmGlobal} global
 * @property {readonly { specifier: string, attributes: Record<string, string>, phase: string }[]} requests
 * @property {ModuleState[]} [links] What each request leads to, once that is known.
 * @property {boolean} [isLinking] Set while `link` waits for the linker.
 * @property {{ error: unknown }} [linkFailure]
 */

/** @type {WeakMap<object, ModuleState>} */
const states = new WeakMap();
/** @type {WeakMap<object, number>} How many unnamed modules each context has had. */
const unnamedCounts = new WeakMap();

class Module {
  constructor() {
    if (new.target === Module) throw new TypeError('Module is not a constructor');
  }

  get identifier() {
    return stateOf(this).identifier;
  }

  get context() {
    return stateOf(this).context;
  }

  get namespace() {
    return binding.moduleNamespace(stateOf(this).handle);
  }

  get status() {
    return statusOf(stateOf(this));
  }

  get error() {
    const { handle, linkFailure } = stateOf(this);
    return linkFailure === undefined ? binding.moduleError(handle) : linkFailure.error;
  }

  /** @param {Function} linker */
  async link(linker) {
    const state = stateOf(this);
    validateFunction(linker, 'linker');
    // A synthetic module is linked from the start.
    if (this instanceof SyntheticModule) return;
    if (statusOf(state) === 'linked') {
      throw coded(Error, 'ERR_VM_MODULE_ALREADY_LINKED', 'Module has already been linked');
    }
    if (statusOf(state) !== 'unlinked') throw wrongStatus('must be unlinked');
    await linkGraph(this, linker);
    instantiate(state);
  }

  /** @param {any} [options] */
  evaluate(options = {}) {
    try {
      const state = stateOf(this);
      const limits = toLimits(options);
      if (state.linkFailure !== undefined) throw state.linkFailure.error;
      return running(() => binding.evaluateModule(state.handle, state.global, limits));
    } catch (error) {
      return Promise.reject(error);
    }
  }

  /** @type {(depth: number, options: object, inspect: Function) => unknown} */
  [Symbol.for('nodejs.util.inspect.custom')](depth, options, inspect) {
    const { identifier, context } = stateOf(this);
    if (depth < 0) return this;
    return `${this.constructor.name} ${inspect({ status: this.status, identifier, context }, options)}`;
  }
}

class SourceTextModule extends Module {
  #text;

  /**
   * @param {string} text
   * @param {any} [options]
   */
  constructor(text, options = {}) {
    super();
    validateString(text, 'sourceText');
    const place = readPlace(options);
    const { initializeImportMeta, importModuleDynamically } = options;
    if (initializeImportMeta !== undefined) validateFunction(initializeImportMeta, 'options.initializeImportMeta');
    const code = toCode(text, place.identifier, importKeyFor(importModuleDynamically, true), options);
    const [handle, isCached, requests, sourceMapURL] = compiling(code, () =>
      binding.compileModule(code, place.global, (meta) => initializeImportMeta?.(meta, this)),
    );
    if (code.cachedData !== undefined && !isCached) {
      throw coded(Error, 'ERR_VM_MODULE_CACHED_DATA_REJECTED', 'cachedData buffer was rejected');
    }
    const described = requests.map(([specifier, attributes]) =>
      Object.freeze({ specifier, attributes: Object.freeze(attributesObject(attributes)), phase: 'evaluation' }),
    );
    states.set(this, { ...place, handle, requests: Object.freeze(described) });
    setReferrer(code.importKey, this, place.global);
    this.#text = text;
    this.sourceMapURL = sourceMapURL;
  }

  get moduleRequests() {
    return stateOf(this).requests;
  }

  get dependencySpecifiers() {
    return Object.freeze(stateOf(this).requests.map(({ specifier }) => specifier));
  }

  /** @param {Module[]} modules One for each of `moduleRequests`. */
  linkRequests(modules) {
    const state = stateOf(this);
    if (statusOf(state) !== 'unlinked') throw wrongStatus('must be unlinked');
    validateArray(modules, 'modules');
    setLinks(
      state,
      Array.from(modules, (module) => stateOfDependency(state, module)),
    );
  }

  instantiate() {
    instantiate(stateOf(this));
  }

  hasTopLevelAwait() {
    return binding.moduleAwaits(stateOf(this).handle);
  }

  hasAsyncGraph() {
    return binding.moduleIsAsync(stateOf(this).handle);
  }

  createCachedData() {
    return toBuffer(binding.moduleCachedData(stateOf(this).handle, this.#text));
  }
}

class SyntheticModule extends Module {
  /**
   * @param {string[]} names
   * @param {Function} evaluate
   * @param {any} [options]
   */
  constructor(names, evaluate, options = {}) {
    super();
    if (!Array.isArray(names) || names.some((name) => typeof name !== 'string')) {
      throw invalidArgType('exportNames', 'an Array of unique strings', names);
    }
    if (new Set(names).size < names.length) throw invalidArgValue('exportNames', names, 'has a name twice');
    validateFunction(evaluate, 'evaluateCallback');
    const place = readPlace(options);
    const handle = binding.syntheticModule(place.identifier, place.global, [...names], () => evaluate.call(this));
    states.set(this, { ...place, handle, requests: [], links: [] });
    instantiate(stateOf(this));
  }

  /** @type {(name: string, value: unknown) => void} */
  setExport(name, value) {
    const { handle } = stateOf(this);
    validateString(name, 'name');
    binding.setModuleExport(handle, name, value);
  }
}

/** @type {(options: any) => Pick<ModuleState, 'context' | 'global' | 'identifier'>} */
function readPlace(options) {
  validateObject(options, 'options');
  const { context, identifier } = options;
  const global = context === undefined ? undefined : globalOf(context, 'options.context');
  if (identifier !== undefined) {
    validateString(identifier, 'options.identifier');
    return { context, global, identifier };
  }
  const count = unnamedCounts.get(global ?? globalThis) ?? 0;
  unnamedCounts.set(global ?? globalThis, count + 1);
  return { context, global, identifier: `vm:module(${count})` };
}

/** @param {object} module */
function stateOf(module) {
  const state = states.get(module);
  if (state === undefined) throw coded(TypeError, 'ERR_INVALID_THIS', 'Value of "this" must be of type Module');
  return state;
}

/** @type {(state: ModuleState) => VmModuleStatus} */
function statusOf({ handle, isLinking, linkFailure }) {
  if (linkFailure !== undefined) return 'errored';
  return isLinking ? 'linking' : binding.moduleStatus(handle);
}

/**
 * Asks the linker for the dependencies of a module, and for those of each dependency that has not been linked.
 * @type {(module: Module, linker: Function) => Promise<void>}
 */
async function linkGraph(module, linker) {
  const state = stateOf(module);
  state.isLinking = true;
  try {
    const links = state.requests.map(async ({ specifier, attributes }) => {
      const dependency = await linker(specifier, module, { attributes, assert: attributes });
      const target = stateOfDependency(state, dependency);
      if (statusOf(target) === 'errored') {
        const message = `The request for '${specifier}' resolved to an errored module`;
        throw Object.assign(coded(Error, 'ERR_VM_MODULE_LINK_FAILURE', message), { cause: dependency.error });
      }
      if (statusOf(target) === 'unlinked' && target.links === undefined) await linkGraph(dependency, linker);
      return target;
    });
    setLinks(state, await Promise.all(links));
  } catch (error) {
    state.linkFailure = { error };
    throw error;
  } finally {
    state.isLinking = false;
  }
}

/** @type {(importer: ModuleState, dependency: any) => ModuleState} */
function stateOfDependency(importer, dependency) {
  const state = stateOfModule(dependency);
  if (state.context === importer.context) return state;
  throw coded(Error, 'ERR_VM_MODULE_DIFFERENT_CONTEXT', 'Linked modules must use the same context');
}

/** @param {any} value */
function stateOfModule(value) {
  const state = states.get(value);
  if (state === undefined) {
    throw coded(Error, 'ERR_VM_MODULE_NOT_MODULE', 'Provided module is not an instance of Module');
  }
  return state;
}

/** @type {(state: ModuleState, links: ModuleState[]) => void} */
function setLinks(state, links) {
  if (links.length !== state.requests.length) {
    throw coded(TypeError, 'ERR_MODULE_LINK_MISMATCH', 'There must be one module for each request');
  }
  state.links = links;
}

/** @param {ModuleState} root */
function instantiate(root) {
  const graph = new Set([root]);
  for (const { links = [] } of graph) {
    for (const target of links) if (binding.moduleStatus(target.handle) === 'unlinked') graph.add(target);
  }
  const handles = [...graph].map(({ handle }) => handle);
  const links = [...graph].map((state) => state.links?.map(({ handle }) => handle) ?? []);
  binding.instantiateModule(handles, links, root.global);
}

/** @param {unknown} loaded What an `importModuleDynamically` has given. */
function namespaceOfLoaded(loaded) {
  const state = stateOfModule(loaded);
  if (statusOf(state) === 'errored') throw /** @type {Module} */ (loaded).error;
  return binding.moduleNamespace(state.handle);
}

/** @param {string} rule */
function wrongStatus(rule) {
  return coded(Error, 'ERR_VM_MODULE_STATUS', `Module status ${rule}`);
}

module.exports = { Module, SourceTextModule, SyntheticModule, namespaceOfLoaded };
