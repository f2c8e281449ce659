// FormData, as the XMLHttpRequest standard defines it. Its encodings are in internal/fetch.

const { invalidArgType } = require('internal/errors/codes');
const { definePairIterable } = require('internal/webidl/pair_iterable');
const { defineInterface, missingArguments } = require('internal/webidl/common');

const { hostKey } = internalBinding('extras');

/** @typedef {[name: string, value: unknown]} Entry The value is a string or a File. */

class FormData {
  /** @type {Entry[]} */
  #entries = [];

  /** @param {unknown} [form] */
  constructor(form = undefined) {
    // `markAsUncloneable(this)`, inlined for speed.
    /** @type {any} */ (this)[hostKey] = '';
    if (form !== undefined) throw invalidArgType('form', 'undefined', form);
  }

  static {
    definePairIterable(FormData, (form) => form.#entries);
  }

  /** @type {(name: unknown, value: unknown, filename?: unknown) => void} */
  append(name, value, filename = undefined) {
    if (arguments.length < 2) throw missingArguments('name', 'value');
    const entry = toEntry(name, value, filename);
    this.#entries.push(entry);
  }

  /** @param {unknown} name */
  delete(name) {
    const isNamed = matcher(arguments.length, name);
    this.#entries = this.#entries.filter((entry) => !isNamed(entry));
  }

  /** @param {unknown} name */
  get(name) {
    return this.#entries.find(matcher(arguments.length, name))?.[1] ?? null;
  }

  /** @param {unknown} name */
  getAll(name) {
    return this.#entries.filter(matcher(arguments.length, name)).map((entry) => entry[1]);
  }

  /** @param {unknown} name */
  has(name) {
    return this.#entries.some(matcher(arguments.length, name));
  }

  /** @type {(name: unknown, value: unknown, filename?: unknown) => void} */
  set(name, value, filename = undefined) {
    if (arguments.length < 2) throw missingArguments('name', 'value');
    const entry = toEntry(name, value, filename);
    const first = this.#entries.findIndex((other) => other[0] === entry[0]);
    this.#entries = this.#entries.filter((other) => other[0] !== entry[0]);
    this.#entries.splice(first === -1 ? this.#entries.length : first, 0, entry);
  }

  /** @type {(depth: number | null, options: any, inspect: Function) => unknown} */
  [Symbol.for('nodejs.util.inspect.custom')](depth, options, inspect) {
    const groups = Array.from(
      Map.groupBy(this.#entries, (entry) => entry[0]),
      ([name, entries]) => {
        return [name, entries.length === 1 ? entries[0][1] : entries.map((entry) => entry[1])];
      },
    );
    return `FormData ${inspect(Object.fromEntries(groups), { ...options, depth })}`;
  }
}
defineInterface(FormData);

/** @type {(argumentCount: number, name: unknown) => (entry: Entry) => boolean} */
function matcher(argumentCount, name) {
  if (argumentCount < 1) throw missingArguments('name');
  const wanted = `${name}`.toWellFormed();
  return (entry) => entry[0] === wanted;
}

/** @type {(name: unknown, value: any, filename: unknown) => Entry} */
function toEntry(name, value, filename) {
  const key = `${name}`.toWellFormed();
  if (typeof value !== 'object' || !require('web/blob').isBlob(value)) {
    if (filename !== undefined) throw invalidArgType('value', 'an instance of Blob', value);
    return [key, `${value}`.toWellFormed()];
  }
  const { File } = require('web/blob');
  if (value instanceof File && filename === undefined) return [key, value];
  const options = { type: value.type, lastModified: value instanceof File ? value.lastModified : undefined };
  return [key, new File([value], filename === undefined ? 'blob' : `${filename}`, options)];
}

module.exports = { FormData };
