// A snapshot is a shallow record of what one object holds. The sender describes the object from it, and both sides
// compare it with the object later to notice a change.

const { scriptOf, siteOf } = require('internal/closures/site');

const binding = internalBinding('closures');
const buffers = internalBinding('buffer');

const { getOwnPropertyDescriptor, getPrototypeOf, is, isExtensible, isFrozen, isSealed } = Object;
const { hasOwnProperty } = Object.prototype;

/** A property's attributes. */
const WRITABLE = 1;
const ENUMERABLE = 2;
const CONFIGURABLE = 4;
const ACCESSOR = 8;
const ORDINARY = WRITABLE | ENUMERABLE | CONFIGURABLE;

/** @typedef {'preventExtensions' | 'seal' | 'freeze' | undefined} Integrity The method of `Object` that was applied. */
/** @typedef {import('internal/closures/kinds').Kind} Kind */

/** With this many keys, listing them a second time to find a new symbol key or hidden property costs too much. */
const MANY_KEYS = 128;

/** @type {any[]} */
const NONE = [];
const ABSENT = Symbol('absent');

class Snapshot {
  /** @type {any[]} The keys of the object's own properties, apart from elements. */
  keys = NONE;
  /** @type {any[]} For each key, a value or a getter. */
  values = NONE;
  /** @type {number[] | undefined} For each key. `undefined` if all properties are `ORDINARY` and have string keys. */
  attributes;
  /** @type {any[] | undefined} For each key, if any is an accessor. */
  setters;
  /** For each private field: a class, a name and a value. */
  privates = NONE;

  /** @param {any} object @param {Kind} kind */
  constructor(object, kind) {
    this.object = object;
    this.kind = kind;
    /** @type {any[]} What only this kind of object has, such as elements, entries or variables. */
    this.contents = kind.contents?.(object) ?? NONE;
    this.bytes = kind.bytes?.(object).slice();
    if (kind.keys === undefined) return;
    this.prototype = getPrototypeOf(object);
    this.integrity = integrityOf(object);
    this.#readProperties(kind.keys(object));
    this.#readPrivateFields();
  }

  /** @param {PropertyKey[]} keys */
  #readProperties(keys) {
    if (keys.length === 0) return;
    const descriptors = keys.map((key) => descriptorOf(this.object, key));
    const attributes = descriptors.map(attributesOf);
    this.keys = keys;
    this.values = descriptors.map((descriptor) => ('value' in descriptor ? descriptor.value : descriptor.get));
    if (attributes.some((bits, index) => bits !== ORDINARY || typeof keys[index] !== 'string')) {
      this.attributes = attributes;
    }
    if (attributes.some((bits) => bits & ACCESSOR)) this.setters = descriptors.map((descriptor) => descriptor.set);
  }

  #readPrivateFields() {
    const fields = typeof this.object === 'function' ? staticPrivateFields(this.object) : privateFields(this.prototype);
    if (fields.length === 0) return;
    this.privates = fields.flatMap(([owner, name]) => {
      const value = binding.privateField(owner, name, this.object, ABSENT);
      return value === ABSENT ? [] : [owner, name, value];
    });
  }

  /** Whether the object still holds the same. */
  isCurrent() {
    const { object, kind } = this;
    if (this.bytes !== undefined && !this.#hasSameBytes(this.bytes)) return false;
    if (kind.hasContents !== undefined) {
      if (!kind.hasContents(object, this.contents, this.integrity)) return false;
    } else if (kind.contents !== undefined && !areSame(kind.contents(object), this.contents)) {
      return false;
    }
    if (kind.keys === undefined) return true;
    if (this.privates.length > 0 && !this.#hasSamePrivateFields()) return false;
    if (this.integrity === 'freeze') return true;
    if (getPrototypeOf(object) !== this.prototype || integrityOf(object) !== this.integrity) return false;
    if (this.attributes === undefined && kind.keys === Reflect.ownKeys) return this.#hasSameOrdinaryProperties();
    return areSame(kind.keys(object), this.keys) && this.keys.every((key, index) => this.#hasSameProperty(key, index));
  }

  /** @param {Uint8Array} bytes */
  #hasSameBytes(bytes) {
    const { object, kind } = this;
    if (kind.hasBytes !== undefined) return this.integrity === 'freeze' || kind.hasBytes(object, bytes);
    return buffers.compare(/** @type {Uint8Array} */ (kind.bytes?.(object)), bytes) === 0;
  }

  /** The fast path for an object with no `attributes`, as most are. `for...in` is V8's quickest way through one. */
  #hasSameOrdinaryProperties() {
    const { object, keys, values } = this;
    let index = 0;
    for (const key in object) {
      if (!hasOwnProperty.call(object, key)) break;
      if (key !== keys[index] || !is(object[key], values[index])) return false;
      index++;
    }
    if (index !== keys.length) return false;
    // `for...in` does not see a new symbol key or a new property that is not enumerable.
    return index >= MANY_KEYS || Reflect.ownKeys(object).length === index;
  }

  /** @type {(key: PropertyKey, index: number) => boolean} */
  #hasSameProperty(key, index) {
    const descriptor = descriptorOf(this.object, key);
    if (attributesOf(descriptor) !== (this.attributes?.[index] ?? ORDINARY)) return false;
    if ('value' in descriptor) return is(descriptor.value, this.values[index]);
    return descriptor.get === this.values[index] && descriptor.set === this.setters?.[index];
  }

  #hasSamePrivateFields() {
    const { object, privates } = this;
    for (let index = 0; index < privates.length; index += 3) {
      const value = binding.privateField(privates[index], privates[index + 1], object, ABSENT);
      if (!is(value, privates[index + 2])) return false;
    }
    return true;
  }
}

/** @type {(object: any, key: PropertyKey) => PropertyDescriptor} */
function descriptorOf(object, key) {
  const descriptor = /** @type {PropertyDescriptor} */ (getOwnPropertyDescriptor(object, key));
  // V8 keeps an error's stack behind a getter of its own.
  if (key === 'stack' && descriptor.get !== undefined && scriptOf(descriptor.get) === undefined) {
    return { value: object.stack, writable: true, enumerable: descriptor.enumerable, configurable: true };
  }
  return descriptor;
}

/** @param {PropertyDescriptor} descriptor */
function attributesOf(descriptor) {
  const writable = descriptor.writable ? WRITABLE : 0;
  const common = (descriptor.enumerable ? ENUMERABLE : 0) | (descriptor.configurable ? CONFIGURABLE : 0);
  return common | ('value' in descriptor ? writable : ACCESSOR);
}

/** @type {(attributes: number | undefined, value: any, setter: any) => PropertyDescriptor} */
function toDescriptor(attributes = ORDINARY, value, setter) {
  const common = { enumerable: Boolean(attributes & ENUMERABLE), configurable: Boolean(attributes & CONFIGURABLE) };
  if (attributes & ACCESSOR) return { ...common, get: value, set: setter };
  return { ...common, value, writable: Boolean(attributes & WRITABLE) };
}

/** @type {(object: object) => Integrity} */
function integrityOf(object) {
  if (isExtensible(object)) return undefined;
  if (isFrozen(object)) return 'freeze';
  return isSealed(object) ? 'seal' : 'preventExtensions';
}

/** @type {(list: any[], other: any[]) => boolean} */
function areSame(list, other) {
  if (list.length !== other.length) return false;
  for (let index = 0; index < other.length; index++) if (!is(list[index], other[index])) return false;
  return true;
}

/** @typedef {[owner: Function, name: string][]} PrivateFields */

/** @type {WeakMap<object, PrivateFields>} */
const fieldsByPrototype = new WeakMap();

/** @type {(prototype: object | null) => PrivateFields} The fields that an object with this prototype may have. */
function privateFields(prototype) {
  if (prototype === null || prototype === Object.prototype) return NONE;
  let fields = fieldsByPrototype.get(prototype);
  if (fields === undefined) {
    const owner = getOwnPropertyDescriptor(prototype, 'constructor')?.value;
    const names = (mayHavePrivateFields(owner) && classTextOf(owner)?.privateFields) || [];
    fields = [...privateFields(getPrototypeOf(prototype)), ...names.map((name) => /** @type {any} */ ([owner, name]))];
    fieldsByPrototype.set(prototype, fields);
  }
  return fields;
}

/** @type {(fn: Function) => PrivateFields} */
function staticPrivateFields(fn) {
  const names = (mayHavePrivateFields(fn) && classTextOf(fn)?.staticPrivateFields) || [];
  return names.map((name) => [fn, name]);
}

/** @param {unknown} owner Most classes have no `#` in their text, and need not be parsed. */
function mayHavePrivateFields(owner) {
  return typeof owner === 'function' && Function.prototype.toString.call(owner).includes('#');
}

/** @param {unknown} value */
function classTextOf(value) {
  const isClass = typeof value === 'function' && getOwnPropertyDescriptor(value, 'prototype')?.writable === false;
  return isClass ? siteOf(value)?.source : undefined;
}

/** @type {(prototype: object | null) => boolean} Whether an object with this prototype may have private fields. */
function ownsPrivateFields(prototype) {
  return privateFields(prototype).length > 0;
}

module.exports = { Snapshot, classTextOf, ownsPrivateFields, toDescriptor };
