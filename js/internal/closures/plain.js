// Tells the values that the structured clone copies faithfully from those whose class or code it would lose.

const { hostKey } = internalBinding('extras');

const { getPrototypeOf } = Object;
const lookUpGetter = Reflect.get(Object.prototype, '__lookupGetter__');
const TypedArrayPrototype = getPrototypeOf(Uint8Array.prototype);

/** The prototypes of the cloneable objects that hold no other values. */
const LEAF_PROTOTYPES = [Date.prototype, RegExp.prototype, ArrayBuffer.prototype, SharedArrayBuffer.prototype];

/**
 * A search keeps a set of the objects that it has seen only after this many. The set costs more than the rest of the
 * search, and only a graph with cycles or sharing needs it.
 */
const UNREMEMBERED_OBJECTS = 64;

/** @param {unknown} value */
function isPlain(value) {
  if (typeof value === 'object') return value === null || holdsOnlyPlain([value]);
  return typeof value !== 'function' && typeof value !== 'symbol';
}

/** @param {any[]} objects The stack of objects to look at, which this function changes. */
function holdsOnlyPlain(objects) {
  /** @type {Set<object> | undefined} */
  let seen;
  for (let count = 0; objects.length > 0; count++) {
    const object = objects.pop();
    if (count >= UNREMEMBERED_OBJECTS) {
      seen ??= new Set();
      const sizeBefore = seen.size;
      seen.add(object);
      if (seen.size === sizeBefore) continue;
    }
    const parts = partsOf(object);
    if (parts === undefined) return false;
    for (let index = 0; index < parts.length; index++) {
      const part = parts[index];
      if (typeof part === 'object') {
        if (part !== null) objects.push(part);
      } else if (typeof part === 'function' || typeof part === 'symbol') {
        return false;
      }
    }
  }
  return true;
}

/** @type {(object: any) => unknown[] | undefined} `undefined` if the clone would change the object's class. */
function partsOf(object) {
  const prototype = getPrototypeOf(object);
  if (prototype === Object.prototype) return dataValues(object);
  if (prototype === Array.prototype) return object;
  if (prototype === Map.prototype) return [...object.keys(), ...object.values()];
  if (prototype === Set.prototype) return [...object];
  const isLeaf = isStandardView(object) || object[hostKey] || LEAF_PROTOTYPES.includes(prototype);
  return isLeaf ? [] : undefined;
}

/** @param {any} object Its getters are skipped, so that each is called only once, by the clone. */
function dataValues(object) {
  const values = [];
  for (const key in object) if (lookUpGetter.call(object, key) === undefined) values.push(object[key]);
  return values;
}

/** @type {(object: object) => boolean} Whether the object is a Buffer, a typed array or a DataView, of no subclass. */
function isStandardView(object) {
  if (!ArrayBuffer.isView(object)) return false;
  const prototype = getPrototypeOf(object);
  if (prototype === null || prototype === DataView.prototype) return true;
  return getPrototypeOf(prototype) === TypedArrayPrototype || prototype === require('node/buffer').Buffer.prototype;
}

module.exports = { isPlain, isStandardView };
