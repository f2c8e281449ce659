// `mock.module`: gives later imports and requires of a module other exports. Modules that have it already keep it.
//
// `import` is led by a resolve hook to a new URL, whose generated source takes the exports from here. `require` is
// answered in `Module._load`.

const { coded, invalidArgType, invalidArgValue } = require('internal/errors/codes');
const { validateBoolean, validateObject } = require('internal/errors/validators');
const { isBuiltin } = require('internal/modules/builtins');
const { resolverFor, urlOfReferrer } = require('internal/modules/esm');
const { filenameOf } = require('internal/modules/records');
const Module = /** @type {any} */ (require('node/module'));

const SCHEME = 'test-mock:';

/** The property of `node:test` through which a generated source gets its values. */
const TAKE_EXPORTS = 'isoproc.test.takeExports';

/** @typedef {{ exports: any, isCached: boolean, isESM: boolean, url?: string, required?: { value: unknown } }} Mock */

/** @type {Map<string, Mock>} By the URL that `import` resolves to, and by the path that `require` resolves to. */
const mocks = new Map();
/** @type {Map<string, object>} The exports for each generated URL whose module has not run yet. */
const generated = new Map();
let lastId = 0;

class MockModuleContext {
  #keys;
  #mock;

  /** @param {string[]} keys @param {Mock} mock */
  constructor(keys, mock) {
    this.#keys = keys;
    this.#mock = mock;
    for (const key of keys) mocks.set(key, mock);
  }

  restore() {
    for (const key of this.#keys) {
      if (mocks.get(key) === this.#mock) mocks.delete(key);
    }
  }
}

/**
 * @param {any} specifier
 * @param {Record<string, any>} options
 * @param {string | undefined} caller The file from which `specifier` is resolved.
 */
function mockModule(specifier, options, caller) {
  if (typeof specifier !== 'string' && typeof specifier?.href !== 'string') {
    throw invalidArgType('specifier', 'of type string or an instance of URL', specifier);
  }
  validateObject(options, 'options');
  const { cache = false } = options;
  validateBoolean(cache, 'options.cache');
  const exports = readExports(options);
  const parent = urlOfReferrer(caller);
  const url = resolverFor(parent)(specifier);
  if (url.startsWith(SCHEME)) {
    throw coded(Error, 'ERR_INVALID_STATE', `Invalid state: Cannot mock '${specifier}'. The module is already mocked.`);
  }
  const path = filenameOf(url);
  const isESM = url.startsWith('file:') && internalBinding('modules').loadRequire(path) === 'module';
  return new MockModuleContext([url, path, requiredPath(`${specifier}`, parent) ?? path], {
    exports,
    isCached: cache,
    isESM,
  });
}

/** @param {Record<string, any>} options */
function readExports(options) {
  const { exports, namedExports } = options;
  const hasDefault = 'defaultExport' in options;
  if ('exports' in options) validateObject(exports, 'options.exports');
  if ('namedExports' in options) validateObject(namedExports, 'options.namedExports');
  if (exports && (namedExports || hasDefault)) {
    throw invalidArgValue('options.exports', exports, "cannot be used with 'namedExports' or 'defaultExport'");
  }
  const all = Object.create(null, Object.getOwnPropertyDescriptors(exports ?? namedExports ?? {}));
  if (hasDefault) all.default = options.defaultExport;
  return all;
}

/**
 * A package may give `require` another file than `import`, or none.
 * @type {(specifier: string, parent: string) => string | undefined}
 */
function requiredPath(specifier, parent) {
  try {
    return isBuiltin(specifier) ? undefined : Module.createRequire(parent).resolve(specifier);
  } catch {
    return undefined;
  }
}

/**
 * As CommonJS sees a mock: the default export, with the named ones as its properties.
 * @param {Mock} mock
 */
function asCommonJS(mock) {
  if (mock.required !== undefined) return mock.required.value;
  const { default: _, ...named } = Object.getOwnPropertyDescriptors(mock.exports);
  const value = 'default' in mock.exports ? mock.exports.default : {};
  if (Object.keys(named).length > 0) {
    if (Object(value) !== value) {
      throw new Error('Cannot create mock because named exports cannot be applied to the provided default export.');
    }
    Object.defineProperties(value, named);
  }
  if (mock.isCached) mock.required = { value };
  return value;
}

/** @param {Mock} mock */
function urlOf(mock) {
  if (mock.isCached && mock.url !== undefined) return mock.url;
  mock.url = `${SCHEME}${++lastId}`;
  generated.set(mock.url, mock.isESM ? mock.exports : { ...mock.exports, default: asCommonJS(mock) });
  return mock.url;
}

/** @param {string} url */
function sourceOf(url) {
  const names = Object.keys(generated.get(url) ?? {}).map((name) => JSON.stringify(name));
  return [
    `const all = process.getBuiltinModule('node:test')[Symbol.for('${TAKE_EXPORTS}')](import.meta.url);`,
    ...names.map((name, index) => `const value${index} = all[${name}]; export { value${index} as ${name} };`),
  ].join('\n');
}

Object.defineProperty(require('node/test'), Symbol.for(TAKE_EXPORTS), {
  /** @param {string} url */
  value(url) {
    const exports = generated.get(url);
    generated.delete(url);
    return exports;
  },
});

Module.registerHooks({
  /** @type {(specifier: string, context: { conditions: string[] }, next: Function) => object} */
  resolve(specifier, context, next) {
    const resolved = next(specifier, context);
    const mock = context.conditions.includes('import') ? mocks.get(resolved.url) : undefined;
    return mock === undefined ? resolved : { url: urlOf(mock), format: 'module', importAttributes: {} };
  },
  /** @type {(url: string, context: object, next: Function) => object} */
  load: (url, context, next) =>
    url.startsWith(SCHEME) ? { format: 'module', source: sourceOf(url), shortCircuit: true } : next(url, context),
});

const { _load } = Module;
/** @type {(request: string, parent: unknown, isMain?: boolean) => unknown} */
Module._load = function loadOrMock(request, parent, isMain) {
  const mock = mocks.size > 0 ? mocks.get(keyOfRequest(request, parent)) : undefined;
  return mock === undefined ? Reflect.apply(_load, this, [request, parent, isMain]) : asCommonJS(mock);
};

/** @type {(request: string, parent: unknown) => string} */
function keyOfRequest(request, parent) {
  if (isBuiltin(request)) return request.startsWith('node:') ? request : `node:${request}`;
  try {
    return Module._resolveFilename(request, parent);
  } catch {
    // A hook may know the request. Otherwise the real `_load` throws.
    return '';
  }
}

module.exports = { mockModule };
