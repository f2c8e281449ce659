// `mock.property`: replaces a property's value, and records each read and write.

const { withContext } = require('internal/test_runner/mock/function');
const { invalidArgValue } = require('internal/errors/codes');
const { validateInteger } = require('internal/errors/validators');

class MockPropertyContext {
  #object;
  #name;
  #original;
  #value;
  /** @type {object[]} */
  #accesses = [];
  /** @type {Map<number, unknown>} Values for single accesses, by the access's index. */
  #once = new Map();

  /** @param {any} object @param {string | symbol} name @param {unknown[]} replacement One value, or none. */
  constructor(object, name, replacement) {
    // Reading comes first, since it turns a builtin's lazy getter into a plain property.
    const present = object[name];
    const original = Object.getOwnPropertyDescriptor(object, name);
    if (original === undefined) throw invalidArgValue('propertyName', name, 'is not a property of the object');
    this.#object = object;
    this.#name = name;
    this.#original = original;
    this.#value = replacement.length > 0 ? replacement[0] : present;
    Object.defineProperty(object, name, {
      get: () => this.#access('get', this.#value),
      set: this.mockImplementation.bind(this),
    });
  }

  /** @type {(type: 'get' | 'set', usual: unknown) => unknown} */
  #access(type, usual) {
    const index = this.#accesses.length;
    const value = this.#once.has(index) ? this.#once.get(index) : usual;
    this.#once.delete(index);
    this.#accesses.push({ __proto__: null, type, value, stack: new Error() });
    return value;
  }

  get accesses() {
    return [...this.#accesses];
  }

  accessCount() {
    return this.#accesses.length;
  }

  /** @param {unknown} value */
  mockImplementation(value) {
    if (!this.#original.writable) throw invalidArgValue('propertyName', this.#name, 'cannot be set');
    this.#value = this.#access('set', value);
  }

  /** @type {(value: unknown, onAccess?: number) => void} */
  mockImplementationOnce(value, onAccess) {
    const index = onAccess ?? this.accessCount();
    validateInteger(index, 'onAccess', this.accessCount());
    this.#once.set(index, value);
  }

  resetAccesses() {
    this.#accesses = [];
  }

  restore() {
    Object.defineProperty(this.#object, this.#name, this.#original);
  }
}

/** @type {(object: object, name: string | symbol, replacement: unknown[]) => { proxy: object, context: MockPropertyContext }} */
function mockProperty(object, name, replacement) {
  const context = new MockPropertyContext(object, name, replacement);
  return { proxy: withContext(object, context), context };
}

module.exports = { mockProperty };
