// The changes that the program has made to the globals and the builtin modules, and which of them a task may meet.

const { Snapshot } = require('internal/closures/snapshot');
const { isAddedData, isOfLanguage, rootNames, rootObject, userScriptOf } = require('internal/closures/standard');
const { filenameOf } = require('internal/modules/records');
const { isProxy } = require('internal/language/types');

const loop = internalBinding('event_loop');

const { propertyIsEnumerable } = Object.prototype;

/** @typedef {InstanceType<typeof import('internal/closures/site').Site>} Site */
/** @typedef {import('internal/closures/standard').StandardPath} StandardPath */

/** Looking takes a tenth of a millisecond, so after a function's first tasks it is done only this often, in ms. */
const LOOK_INTERVAL = 10;
const FIRST_TASKS = 20;

/** Properties that the language itself reads from an object. */
const IMPLICIT_KEYS = /^(?:toJSON|toString|valueOf|toISOString|then|exec|join|Symbol\(.*)$/;

const PROPERTIES_ONLY = /** @type {any} */ ({ keys: (/** @type {object} */ holder) => Reflect.ownKeys(holder) });

class Patch {
  /** The last task to need it uses it itself, and not only through a library. */
  isNamed = false;
  /** A task that does not name it has failed to copy it. */
  isLeftOut = false;
  /** @type {{ name: string, holder: object, key: PropertyKey, descriptor: PropertyDescriptor } | undefined} */
  #record;

  /** @param {any} holder @param {StandardPath} path @param {PropertyKey} key @param {string | undefined} script */
  constructor(holder, path, key, script) {
    this.holder = holder;
    this.key = key;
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

  /** What is sent to a task. */
  get record() {
    const { name, holder, key } = this;
    // This turns a global that is loaded on first use into an ordinary one.
    if (this.#record === undefined && !this.isFunction) Reflect.get(holder, key);
    return (this.#record ??= { name, holder, key, descriptor: Object.getOwnPropertyDescriptor(holder, key) ?? {} });
  }

  /** @type {(site: Site, fn: Function) => boolean} Whether the function uses the property, or may do so without naming it. */
  isUsedBy(site, fn) {
    const { key, holder } = this;
    if (this.isImplicit) return true;
    if (holder === globalThis && site.source.indexesGlobalObject && propertyIsEnumerable.call(holder, key)) return true;
    if (typeof key !== 'string' || !site.source.mentioned.has(key)) return false;
    if (holder !== globalThis || [key, 'globalThis', 'global', 'self'].some((name) => site.usesGlobal(name))) {
      return true;
    }
    return site.variables.some((name) => site.read(fn, name) === globalThis);
  }

  /** The imports that make it, if it is a polyfill's. */
  polyfills() {
    if (!this.library?.isPackage) return [];
    const { libraryAt } = require('internal/closures/libraries');
    return require('internal/closures/configuration')
      .bareImports()
      .filter(([, id]) => libraryAt(filenameOf(id)) === this.library);
  }
}

/** @type {InstanceType<typeof Snapshot>[]} */
let holders = [];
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
  holders = [];
  patches = [];
  for (const [holder, path] of findHolders()) {
    const snapshot = new Snapshot(holder, PROPERTIES_ONLY);
    holders.push(snapshot);
    snapshot.keys.forEach((key, index) => {
      const script = userScriptOf(snapshot.values[index]) ?? userScriptOf(snapshot.setters?.[index]);
      if (script === undefined && !isAddedData(holder, key, Object.getOwnPropertyDescriptor(holder, key) ?? {})) return;
      const patch = new Patch(holder, path, key, script);
      // Packages such as graceful-fs wrap the builtin modules without changing their answers.
      if (!patch.library?.isPackage || holder === globalThis || isOfLanguage(holder)) patches.push(patch);
    });
  }
  builtinsSeen = process.moduleLoadList.length;
}

/** @param {number} taskCount How many tasks the function that is about to start one has had. */
function currentPatches(taskCount) {
  const now = loop.now();
  if (taskCount < FIRST_TASKS || now - lastLook >= LOOK_INTERVAL) {
    lastLook = now;
    if (builtinsSeen !== process.moduleLoadList.length || !holders.every((holder) => holder.isCurrent())) findPatches();
  }
  return patches;
}

/** @type {(fn: Function) => PropertyKey[] | undefined} Where a builtin function was, before a patch replaced it. */
function findReplaced(fn) {
  const candidates = patches.filter((patch) => patch.key === fn.name && patch.isFunction);
  return candidates.length === 1 ? candidates[0].path : undefined;
}

module.exports = { Patch, currentPatches, findReplaced };
