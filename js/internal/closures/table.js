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
const LEAST_RECORDS = 128;

/** The types of a table's objects. */
const RECORD = 0;
const FROZEN_RECORD = 1;
const ARRAY = 2;
const FROZEN_ARRAY = 3;
const MAP = 4;
const SET = 5;
const DATE = 6;

/** What an encoded slot holds: a primitive, the index of one of the table's objects, or that of an outside value. */
const PRIMITIVE = 0;
const INSIDE = 1;
const OUTSIDE = 2;

/** @typedef {{ types: Uint8Array, ends: Uint32Array, slots: any[], meanings: Uint8Array }} EncodedTable */

class Table {
  /** @type {any[]} The collection is first. */
  objects = [];
  /** @type {number[]} For each object. */
  types = [];
  /** @type {any[]} What each object holds, in order. A record has its prototype, and then keys and values. */
  slots = [];
  /** @type {number[]} For each object, where its slots end. */
  ends = [];
  /** @type {Map<unknown, number>} */
  indexes = new Map();

  /**
   * @param {object[]} roots Each must have a type.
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
      indexes.set(value, objects.push(value) - 1);
      types.push(type);
    };
    roots.forEach(consider);
    for (let index = 0; index < objects.length; index++) {
      const start = slots.length;
      appendSlots(objects[index], types[index], slots);
      ends.push(slots.length);
      for (let slot = types[index] <= FROZEN_RECORD ? start + 1 : start; slot < slots.length; slot++) {
        consider(slots[slot]);
      }
    }
    return table;
  }

  /** Whether every object still holds the same. */
  isCurrent() {
    const { objects, types, slots, ends } = this;
    // An array, a Map or a Set may have been given a property. Only the outermost is worth checking for that.
    if (types[0] > FROZEN_RECORD && typeOf(objects[0]) !== types[0]) return false;
    for (let index = 0, start = 0; index < objects.length; start = ends[index++]) {
      if (!holds(objects[index], types[index], slots, start, ends[index])) return false;
    }
    return true;
  }

  /** @returns {[EncodedTable, ...unknown[]]} Cloneable data, and the values that the table only refers to. */
  encode() {
    /** @type {Map<unknown, number>} */
    const outside = new Map();
    const meanings = new Uint8Array(this.slots.length);
    const slots = this.slots.map((value, slot) => {
      if (value === null || (typeof value !== 'object' && typeof value !== 'function' && typeof value !== 'symbol')) {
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

  /** @param {EncodedTable} encoded Its objects are empty until `fill`. */
  static decode({ types, ends, slots }) {
    const makers = [() => ({}), () => ({}), () => [], () => [], () => new Map(), () => new Set(), () => new Date()];
    return Object.assign(new Table(), {
      objects: Array.from(types, (type) => makers[type]()),
      types: [...types],
      ends: [...ends],
      slots,
    });
  }

  /** @type {(encoded: EncodedTable, outside: unknown[]) => void} */
  fill({ meanings }, outside) {
    const { objects, types, slots, ends } = this;
    meanings.forEach((meaning, slot) => {
      if (meaning !== PRIMITIVE) slots[slot] = (meaning === INSIDE ? objects : outside)[slots[slot]];
    });
    objects.forEach((object, index) => fillObject(object, types[index], slots, ends[index - 1] ?? 0, ends[index]));
  }
}

/** @type {(object: any) => number | undefined} `undefined` if the object has more to it than a table can hold. */
function typeOf(object) {
  if (isProxy(object) || object[hostKey] !== undefined) return undefined;
  const prototype = getPrototypeOf(object);
  const frozen = !isExtensible(object);
  if (frozen && !isFrozen(object)) return undefined;
  if (Array.isArray(object)) {
    const isSimple =
      prototype === Array.prototype && inspect.nonIndexKeys(object, false).length === 1 && !object.includes(undefined);
    return isSimple ? ARRAY + Number(frozen) : undefined;
  }
  if (ArrayBuffer.isView(object)) return undefined;
  const keys = Reflect.ownKeys(object);
  const builtinType = [Map.prototype, Set.prototype, Date.prototype].indexOf(prototype);
  if (builtinType >= 0) return keys.length === 0 && !frozen ? MAP + builtinType : undefined;
  if (builtinClassOf(prototype) !== 'Object') return undefined;
  const hasOnlyData =
    keys.length === Object.keys(object).length && keys.every((key) => lookUpGetter.call(object, key) === undefined);
  return hasOnlyData && !keys.includes('__proto__') && !ownsPrivateFields(prototype)
    ? RECORD + Number(frozen)
    : undefined;
}

/** @type {(object: any, type: number, slots: unknown[]) => void} */
function appendSlots(object, type, slots) {
  if (type <= FROZEN_RECORD) {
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
function holds(object, type, slots, start, end) {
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
    for (const [key, value] of object) if (!is(key, slots[next++]) || !is(value, slots[next++])) return false;
  } else {
    for (const value of object) if (!is(value, slots[next++])) return false;
  }
  return next === end;
}

/** @type {(object: any, type: number, slots: any[], start: number, end: number) => void} */
function fillObject(object, type, slots, start, end) {
  if (type <= FROZEN_RECORD) {
    for (let slot = start + 1; slot < end; slot += 2) object[slots[slot]] = slots[slot + 1];
    if (slots[start] !== Object.prototype) Object.setPrototypeOf(object, slots[start]);
  } else if (type === DATE) {
    object.setTime(slots[start]);
  } else if (type === MAP) {
    for (let slot = start; slot < end; slot += 2) object.set(slots[slot], slots[slot + 1]);
  } else {
    for (let slot = start; slot < end; slot++) (type === SET ? object.add : object.push).call(object, slots[slot]);
  }
  if (type === FROZEN_RECORD || type === FROZEN_ARRAY) Object.freeze(object);
}

/** @param {any} collection An object, an array, a Map or a Set. */
function isWorthATable(collection) {
  const size = collection instanceof Map || collection instanceof Set ? collection.size : collection.length;
  if (size < LEAST_RECORDS || typeOf(collection) === undefined) return false;
  let records = 0;
  for (const value of size === undefined ? Object.values(collection) : (collection.values?.() ?? [])) {
    if (typeof value === 'object' && value !== null && ++records === LEAST_RECORDS) return true;
  }
  return false;
}

module.exports = { Table, isWorthATable };
