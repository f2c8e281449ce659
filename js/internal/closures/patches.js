// The changes that the program has made to the globals and the builtin modules, and which of them a task may meet.

const { Snapshot } = require('internal/closures/snapshot');
const { isAddedData, isOfLanguage, rootNames, rootObject, userScriptOf } = require('internal/closures/standard');
const { filenameOf } = require('internal/modules/records');
const { isProxy } = require('internal/language/types');

const loop = internalBinding('event_loop');

const { propertyIsEnumerable } = Object.prototype;

/** @typedef {InstanceType<typeof import('internal/closures/site').Site>} Site */
/** @typedef {import('internal/closures/standard').StandardPath} StandardPath */

/**
 * Looking for new patches takes about 0.4 ms. After a function's `FIRST_TASKS`, it is done only once in
 * this many milliseconds.
 */
const LOOK_INTERVAL = 10;
const FIRST_TASKS = 20;

/** Properties that the language itself reads from an object. */
const IMPLICIT_KEYS = /^(?:toJSON|toString|valueOf|toISOString|then|exec|join|Symbol\(.*)$/;

/** The kind for a snapshot that watches only an object's properties. */
const PROPERTIES_ONLY = /** @type {any} */ ({ keys: (/** @type {object} */ holder) => Reflect.ownKeys(holder) });

class Patch {
  /** The last task to need the patch has a copied function that uses it, and not only a loaded library that might. */
  isNamed = false;
  /** The patch could not be copied, so it is no longer sent just for the sake of libraries. */
  isLeftOut = false;
  /** @type {import('internal/closures/applied_patches').PatchRecord | undefined} */
  #record;

  /**
   * @param {any} holder The object that has the patched property.
   * @param {StandardPath} path The holder's path.
   * @param {PropertyKey} key
   * @param {string | undefined} script Where the property's function is written. `undefined` for data.
   */
  constructor(holder, path, key, script) {
    this.holder = holder;
    this.key = key;
    /** @type {StandardPath} */
    this.path = [...path, key];
    this.name = this.path
      .slice(path[0] === 'globalThis' ? 1 : 0)
      .map(String)
      .join('.')
      .replace('node/', '');
    this.isFunction = script !== undefined;
    this.library =
      script === undefined ? undefined : require('internal/closures/libraries').libraryAt(filenameOf(script));
    this.isImplicit = path.at(-1) === 'prototype' && IMPLICIT_KEYS.test(key.toString());
  }

  /** Whether to send the patch to any task that loads a library, since the text of a library is not searched. */
  get isSentForLibraries() {
    return this.isFunction && !this.library?.isPackage && !this.isLeftOut;
  }

  /** The `PatchRecord` that is sent to a task. */
  get record() {
    const { name, holder, key } = this;
    // Reading a global that is loaded on first use turns it into an ordinary property.
    if (this.#record === undefined && !this.isFunction) Reflect.get(holder, key);
    this.#record ??= { name, holder, key, descriptor: Object.getOwnPropertyDescriptor(holder, key) ?? {} };
    return this.#record;
  }

  /**
   * Whether the function uses the property, or may do so without naming it.
   * @type {(site: Site, fn: Function) => boolean}
   */
  isUsedBy(site, fn) {
    const { key, holder } = this;
    if (this.isImplicit) return true;
    const isGlobal = holder === globalThis;
    if (isGlobal && site.source.indexesGlobalObject && propertyIsEnumerable.call(holder, key)) return true;
    if (typeof key !== 'string' || !site.source.mentioned.has(key)) return false;
    if (!isGlobal) return true;
    if ([key, 'globalThis', 'global', 'self'].some((name) => site.usesGlobal(name))) return true;
    // A variable may be an alias of the global object.
    return site.variables.some((name) => site.read(fn, name) === globalThis);
  }

  /** If the patch comes from a package that the program imports for its effect, gives those imports. */
  polyfills() {
    if (!this.library?.isPackage) return [];
    const { libraryAt } = require('internal/closures/libraries');
    return require('internal/closures/configuration')
      .bareImports()
      .filter(([, id]) => libraryAt(filenameOf(id)) === this.library);
  }
}

/** @type {InstanceType<typeof Snapshot>[]} */
let holderSnapshots = [];
/** @type {Patch[]} */
let patches = [];
let builtinsSeen = 0;
let lastLook = -Infinity;

/** @returns {Generator<[object, StandardPath]>} The objects that programs patch. */
function* findHolders() {
  for (const root of rootNames()) {
    const object = rootObject(root);
    yield [object, [root]];
    const keys = root === 'globalThis' ? Object.getOwnPropertyNames(object) : ['prototype'];
    for (const key of keys) {
      const descriptor = Object.getOwnPropertyDescriptor(object, key);
      const value = descriptor?.value;
      if (Object(value) !== value || value === globalThis || isProxy(value)) continue;
      if (userScriptOf(value) !== undefined || isAddedData(object, key, descriptor ?? {})) continue;
      yield [value, [root, key]];
      const prototype = Object.getOwnPropertyDescriptor(value, 'prototype')?.value;
      if (Object(prototype) === prototype) yield [prototype, [root, key, 'prototype']];
    }
  }
}

function findPatches() {
  holderSnapshots = [];
  patches = [];
  for (const [holder, path] of findHolders()) {
    const snapshot = new Snapshot(holder, PROPERTIES_ONLY);
    holderSnapshots.push(snapshot);
    snapshot.keys.forEach((key, index) => {
      const script = userScriptOf(snapshot.values[index]) ?? userScriptOf(snapshot.setters?.[index]);
      const isPatched =
        script !== undefined || isAddedData(holder, key, Object.getOwnPropertyDescriptor(holder, key) ?? {});
      if (!isPatched) return;
      const patch = new Patch(holder, path, key, script);
      // Packages such as graceful-fs wrap the builtin modules without changing their answers.
      const isPackageWrapper = patch.library?.isPackage && holder !== globalThis && !isOfLanguage(holder);
      if (!isPackageWrapper) patches.push(patch);
    });
  }
  builtinsSeen = process.moduleLoadList.length;
}

/** @param {number} taskCount How many tasks have been started with the function of the new task. */
function currentPatches(taskCount) {
  const now = loop.now();
  if (taskCount < FIRST_TASKS || now - lastLook >= LOOK_INTERVAL) {
    lastLook = now;
    const hasNewBuiltins = builtinsSeen !== process.moduleLoadList.length;
    if (hasNewBuiltins || !holderSnapshots.every((snapshot) => snapshot.isCurrent())) findPatches();
  }
  return patches;
}

/** @type {(fn: Function) => StandardPath | undefined} Where a builtin function was, before a patch replaced it. */
function findReplaced(fn) {
  const candidates = patches.filter((patch) => patch.key === fn.name && patch.isFunction);
  return candidates.length === 1 ? candidates[0].path : undefined;
}

module.exports = { Patch, currentPatches, findReplaced };
