// A table is a large collection together with the records in it, as a few flat lists.
//
// A node and a snapshot for each record would take many times the record's memory, and comparing them for each task
// would take as long as a copy.

const { builtinClassOf } = require('internal/closures/kinds');
const { ownsPrivateFields } = require('internal/closures/snapshot');
const { isProxy } = require('internal/language/types');

const { hostKey } = internalBinding('extras');
const inspect = internalBinding('inspect');

const { getPrototypeOf, is, isExtensible, isFrozen } = Object;
const { hasOwnProperty } = Object.prototype;
const lookUpGetter = Reflect.get(Object.prototype, '__lookupGetter__');

/** A collection becomes a table if it holds this many objects. */
const MIN_RECORDS = 128;

/** The types of a table's objects. */
const RECORD = 0;
const FROZEN_RECORD = 1;
const ARRAY = 2;
const FROZEN_ARRAY = 3;
const MAP = 4;
const SET = 5;
const DATE = 6;

/** @type {Map<object, number>} By prototype. */
const BUILTIN_TYPES = new Map().set(Map.prototype, MAP).set(Set.prototype, SET).set(Date.prototype, DATE);

/**
 * The `meanings` of encoded slots: a primitive, the index of one of the table's objects, or that of an outside value.
 */
const PRIMITIVE = 0;
const INSIDE = 1;
const OUTSIDE = 2;

/** @typedef {{ types: Uint8Array, ends: Uint32Array, slots: any[], meanings: Uint8Array }} EncodedTable */

class Table {
  /** @type {any[]} The collection is first. */
  objects = [];
  /** @type {number[]} The type of each object. */
  types = [];
  /** @type {any[]} What each object holds, in order. A record has its prototype, and then keys and values. */
  slots = [];
  /** @type {number[]} For each object, where its slots end. */
  ends = [];
  /** @type {Map<unknown, number>} Each object's index. Only the sender fills this in. */
  indexes = new Map();

  /**
   * @param {object[]} roots Collections for which `typeOf` gives a type.
   * @param {(object: object) => boolean} isCopied Whether an object is to be copied, and not sent by name.
   */
  static of(roots, isCopied) {
    const table = new Table();
    const { objects, types, slots, ends, indexes } = table;
    /** @param {any} value */
    const consider = (value) => {
      if (typeof value !== 'object' || value === null || indexes.has(value)) return;
      const type = typeOf(value);
      if (type === undefined || !isCopied(value)) return;
      indexes.set(value, objects.length);
      objects.push(value);
      types.push(type);
    };
    roots.forEach(consider);
    for (let index = 0; index < objects.length; index++) {
      const start = slots.length;
      appendSlots(objects[index], types[index], slots);
      ends.push(slots.length);
      // A record's prototype stays outside the table.
      const firstPart = isRecord(types[index]) ? start + 1 : start;
      for (let slot = firstPart; slot < slots.length; slot++) {
        consider(slots[slot]);
      }
    }
    return table;
  }

  /** Whether every object still holds the same. */
  isCurrent() {
    const { objects, types, slots, ends } = this;
    // An array, a Map or a Set may have been given a property. Only the outermost is worth checking for that.
    if (!isRecord(types[0]) && typeOf(objects[0]) !== types[0]) return false;
    let start = 0;
    for (let index = 0; index < objects.length; index++) {
      if (!matchesSlots(objects[index], types[index], slots, start, ends[index])) return false;
      start = ends[index];
    }
    return true;
  }

  /** @returns {[EncodedTable, ...unknown[]]} Cloneable data, and the values that the table only refers to. */
  encode() {
    /** @type {Map<unknown, number>} */
    const outside = new Map();
    const meanings = new Uint8Array(this.slots.length);
    const slots = this.slots.map((value, slot) => {
      const isObject = (typeof value === 'object' && value !== null) || typeof value === 'function';
      if (!isObject && typeof value !== 'symbol') {
        return value;
      }
      meanings[slot] = this.indexes.has(value) ? INSIDE : OUTSIDE;
      if (meanings[slot] === INSIDE) return this.indexes.get(value);
      if (!outside.has(value)) outside.set(value, outside.size);
      return outside.get(value);
    });
    return [
      { types: Uint8Array.from(this.types), ends: Uint32Array.from(this.ends), slots, meanings },
      ...outside.keys(),
    ];
  }

  /** @param {EncodedTable} encoded The new table's objects are empty until `fill`. */
  static decode({ types, ends, slots }) {
    return Object.assign(new Table(), {
      objects: Array.from(types, createEmpty),
      types: [...types],
      ends: [...ends],
      slots,
    });
  }

  /** @type {(encoded: EncodedTable, outside: unknown[]) => void} */
  fill({ meanings }, outside) {
    const { objects, types, slots, ends } = this;
    meanings.forEach((meaning, slot) => {
      if (meaning === PRIMITIVE) return;
      const targets = meaning === INSIDE ? objects : outside;
      slots[slot] = targets[slots[slot]];
    });
    objects.forEach((object, index) => fillObject(object, types[index], slots, ends[index - 1] ?? 0, ends[index]));
  }
}

/** @param {number} type */
function isRecord(type) {
  return type === RECORD || type === FROZEN_RECORD;
}

/** @param {number} type */
function createEmpty(type) {
  if (isRecord(type)) return {};
  if (type === MAP) return new Map();
  if (type === SET) return new Set();
  return type === DATE ? new Date() : [];
}

/** @type {(object: any) => number | undefined} `undefined` if the object has more to it than a table can hold. */
function typeOf(object) {
  if (isProxy(object) || object[hostKey] !== undefined) return undefined;
  const prototype = getPrototypeOf(object);
  const frozen = !isExtensible(object);
  if (frozen && !isFrozen(object)) return undefined;
  if (Array.isArray(object)) {
    // An array's one named key is `length`. `includes(undefined)` finds holes too.
    const hasOnlyElements = prototype === Array.prototype && inspect.nonIndexKeys(object, false).length === 1;
    if (!hasOnlyElements || object.includes(undefined)) return undefined;
    return frozen ? FROZEN_ARRAY : ARRAY;
  }
  if (ArrayBuffer.isView(object)) return undefined;
  const keys = Reflect.ownKeys(object);
  const builtinType = BUILTIN_TYPES.get(prototype);
  if (builtinType !== undefined) return keys.length === 0 && !frozen ? builtinType : undefined;
  if (builtinClassOf(prototype) !== 'Object') return undefined;
  const hasOnlyData =
    keys.length === Object.keys(object).length && keys.every((key) => lookUpGetter.call(object, key) === undefined);
  if (!hasOnlyData || keys.includes('__proto__') || ownsPrivateFields(prototype)) return undefined;
  return frozen ? FROZEN_RECORD : RECORD;
}

/** @type {(object: any, type: number, slots: unknown[]) => void} */
function appendSlots(object, type, slots) {
  if (isRecord(type)) {
    slots.push(getPrototypeOf(object));
    for (const key of Object.keys(object)) slots.push(key, object[key]);
  } else if (type === DATE) {
    slots.push(object.getTime());
  } else if (type === MAP) {
    object.forEach((/** @type {unknown} */ value, /** @type {unknown} */ key) => slots.push(key, value));
  } else {
    object.forEach((/** @type {unknown} */ value) => slots.push(value));
  }
}

/** @type {(object: any, type: number, slots: any[], start: number, end: number) => boolean} */
function matchesSlots(object, type, slots, start, end) {
  if (type === FROZEN_RECORD || type === FROZEN_ARRAY) return true;
  if (type === DATE) return is(object.getTime(), slots[start]);
  let next = start;
  if (type === RECORD) {
    if (getPrototypeOf(object) !== slots[next++]) return false;
    for (const key in object) {
      if (!hasOwnProperty.call(object, key)) break;
      if (key !== slots[next] || !is(object[key], slots[next + 1])) return false;
      next += 2;
    }
  } else if (type === MAP) {
    for (const [key, value] of object) {
      if (!is(key, slots[next]) || !is(value, slots[next + 1])) return false;
      next += 2;
    }
  } else {
    for (const value of object) if (!is(value, slots[next++])) return false;
  }
  return next === end;
}

/** @type {(object: any, type: number, slots: any[], start: number, end: number) => void} */
function fillObject(object, type, slots, start, end) {
  if (isRecord(type)) {
    for (let slot = start + 1; slot < end; slot += 2) object[slots[slot]] = slots[slot + 1];
    if (slots[start] !== Object.prototype) Object.setPrototypeOf(object, slots[start]);
  } else if (type === DATE) {
    object.setTime(slots[start]);
  } else if (type === MAP) {
    for (let slot = start; slot < end; slot += 2) object.set(slots[slot], slots[slot + 1]);
  } else {
    const append = type === SET ? object.add : object.push;
    for (let slot = start; slot < end; slot++) append.call(object, slots[slot]);
  }
  if (type === FROZEN_RECORD || type === FROZEN_ARRAY) Object.freeze(object);
}

/** @param {any} collection An object, an array, a Map or a Set. */
function isWorthATable(collection) {
  const isArray = Array.isArray(collection);
  const isMapOrSet = collection instanceof Map || collection instanceof Set;
  if (isArray && collection.length < MIN_RECORDS) return false;
  if (isMapOrSet && collection.size < MIN_RECORDS) return false;
  if (typeOf(collection) === undefined) return false;
  const values = isArray || isMapOrSet ? collection.values() : Object.values(collection);
  let records = 0;
  for (const value of values) {
    if (typeof value === 'object' && value !== null) records++;
    if (records === MIN_RECORDS) return true;
  }
  return false;
}

module.exports = { Table, isWorthATable };
