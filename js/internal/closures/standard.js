// The objects that every isolate has: the standard globals and the builtin modules. They are sent by name.

const { builtinClassOf } = require('internal/closures/kinds');
const { scriptOf } = require('internal/closures/site');
const { byURL, recordFor } = require('internal/modules/records');
const { isModuleNamespaceObject, isProxy } = require('internal/language/types');

const closures = internalBinding('closures');
const builtins = internalBinding('builtins');
const modules = internalBinding('modules');

/**
 * @typedef {[root: string, ...keys: PropertyKey[]]} StandardPath The way to a standard object. The root is a key of
 * `ROOTS`, or a builtin's id or URL.
 */

/** @type {Record<string, object>} */
const ROOTS = {
  globalThis,
  TypedArray: Object.getPrototypeOf(Uint8Array),
  AsyncFunction: (async () => {}).constructor,
  GeneratorFunction: function* () {}.constructor,
  AsyncGeneratorFunction: async function* () {}.constructor,
};

/** Any other enumerable global was put there by a script. */
const ENUMERABLE_GLOBALS =
  /^(?:global|self|(?:set|clear)(?:Timeout|Interval|Immediate)|queueMicrotask|structuredClone)$/;
const PUBLIC_BUILTIN = /^NativeModule ((?:node|isoproc|cloudflare)\/.*)/;
/** Properties of builtins that hold the program's own data. */
const OWN_DATA = /^(?:_.*|mainModule|workerData|parentPort|cache|main)$/;

/** @param {string} root */
function rootObject(root) {
  if (root.startsWith('node:')) return namespaceOf(root);
  return ROOTS[root] ?? builtins.find(root)?.exports;
}

/** @type {(url: string) => any} What `import * as` gives for a builtin. */
function namespaceOf(url) {
  const { id } = recordFor(url, url, 'builtin');
  if (modules.status(id) === 'new') modules.instantiate(id);
  void modules.evaluate(id);
  return modules.namespace(id);
}

/** The names of `ROOTS`, and the ids of the public builtins that have been loaded. */
function rootNames() {
  const ids = process.moduleLoadList.flatMap((/** @type {string} */ entry) => PUBLIC_BUILTIN.exec(entry)?.[1] ?? []);
  return [...Object.keys(ROOTS), ...ids];
}

/**
 * The script of a user's or a package's function, even if it is bound.
 * @type {(value: unknown) => string | undefined}
 */
function userScriptOf(value) {
  if (typeof value !== 'function') return undefined;
  return scriptOf(value) ?? userScriptOf(closures.boundParts(value)?.[0]);
}

/**
 * Whether a script has added the property to a standard object. This goes by the property's attributes, since data has
 * no script.
 * @type {(holder: object, key: PropertyKey, descriptor: PropertyDescriptor) => boolean}
 */
function isAddedData(holder, key, descriptor) {
  if (holder === globalThis && typeof key === 'symbol') return descriptor.enumerable === true;
  if (holder === globalThis && typeof key === 'string') {
    if (descriptor.enumerable) return !ENUMERABLE_GLOBALS.test(key);
    // `-e` and the REPL make a global of each builtin module.
    return !/^(?:console|crypto|process)$/.test(key) && require('internal/modules/builtins').isBuiltin(key);
  }
  return descriptor.enumerable === true && 'value' in descriptor && isOfLanguage(holder);
}

/**
 * Whether V8 itself provides the object. Such objects start with no enumerable properties.
 * @type {(object: any) => boolean}
 */
function isOfLanguage(object) {
  if (object === Math || object === JSON || object === Reflect) return true;
  const owner = typeof object === 'function' ? object : Object.getOwnPropertyDescriptor(object, 'constructor')?.value;
  return typeof owner === 'function' && closures.scriptName(owner) === undefined && !isProxy(owner);
}

/** @type {Map<unknown, StandardPath>} */
const paths = new Map();
let indexedBuiltins = 0;

/** Fills `paths`. Many builtins are made on first use, so this is called again when one is not found there. */
function indexStandardObjects() {
  indexedBuiltins = process.moduleLoadList.length;
  const seen = new Set();
  /** @type {[any, StandardPath][]} Shortest path first. */
  const queue = rootNames().map((root) => [rootObject(root), [root]]);
  for (const [value, path] of queue) {
    if (seen.has(value)) continue;
    seen.add(value);
    if (!paths.has(value)) paths.set(value, path);
    if (typeof value === 'symbol' || isProxy(value) || path.length > 4) continue;
    for (const key of Reflect.ownKeys(value)) {
      const descriptor = /** @type {PropertyDescriptor} */ (Object.getOwnPropertyDescriptor(value, key));
      const part = descriptor.value;
      if (!isStandardPart(part, key, path) || isAddedData(value, key, descriptor)) continue;
      queue.push([part, [...path, key]]);
    }
  }
}

/**
 * Whether every isolate has an equivalent of this property of a standard object.
 * @type {(part: unknown, key: PropertyKey, holderPath: StandardPath) => boolean}
 */
function isStandardPart(part, key, holderPath) {
  if (typeof part === 'function') return userScriptOf(part) === undefined;
  if (typeof part === 'symbol') return true;
  if (typeof part !== 'object' || part === null || OWN_DATA.test(key.toString())) return false;
  if (key === 'prototype') return true;
  const isInRootOrProcess = holderPath.length === 1 || holderPath[1] === 'process';
  return isInRootOrProcess && !Array.isArray(part);
}

/** @type {(value: unknown) => StandardPath | undefined} */
function findStandard(value) {
  if (indexedBuiltins !== process.moduleLoadList.length) indexStandardObjects();
  const isNamespace =
    Object(value) === value && Object.getPrototypeOf(value) === null && isModuleNamespaceObject(value);
  if (!isNamespace) return paths.get(value);
  const url = [...byURL.keys()].find((loaded) => loaded.startsWith('node:') && namespaceOf(loaded) === value);
  return url === undefined ? undefined : [url];
}

/** @type {Record<string, StandardPath>} Each isolate has one instance of these classes, behind a getter. */
const SINGLETONS = {
  Crypto: ['globalThis', 'crypto'],
  SubtleCrypto: ['globalThis', 'crypto', 'subtle'],
  Navigator: ['globalThis', 'navigator'],
  Performance: ['globalThis', 'performance'],
};

/**
 * Finds a global that the index lacks, since a getter loads it on first use.
 * @param {any} value
 * @param {unknown} code The value itself, or its constructor if it is a prototype.
 * @returns {StandardPath | undefined}
 */
function findLazyGlobal(value, code) {
  if (Object(value) !== value || isProxy(value)) return undefined;
  /** @type {StandardPath | undefined} */
  let path;
  if (typeof code === 'function') {
    const name = Object.getOwnPropertyDescriptor(code, 'name')?.value;
    // The globals that scripts add are enumerable.
    if (Object.getOwnPropertyDescriptor(globalThis, name)?.enumerable !== false) return undefined;
    path = code === value ? ['globalThis', name] : ['globalThis', name, 'prototype'];
  } else {
    path = SINGLETONS[builtinClassOf(Object.getPrototypeOf(value))];
  }
  const found = path?.slice(1).reduce((/** @type {any} */ holder, key) => holder?.[key], globalThis);
  return found === value ? path : undefined;
}

module.exports = {
  findLazyGlobal,
  findStandard,
  indexStandardObjects,
  isAddedData,
  isOfLanguage,
  rootNames,
  rootObject,
  userScriptOf,
};
