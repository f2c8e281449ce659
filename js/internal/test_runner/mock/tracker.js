// `mock` and `t.mock`: makes mocks, and restores all that it has made.

const { callerLocation } = require('internal/test_runner/calls');
const { mockFunction } = require('internal/test_runner/mock/function');
const { invalidArgType, invalidArgValue } = require('internal/errors/codes');
const { validateBoolean, validateFunction, validateObject } = require('internal/errors/validators');

/** @param {unknown} value */
const isObject = (value) => typeof value === 'object' && value !== null;

class MockTracker {
  /** @type {{ restore(): void }[]} */
  #mocks = [];
  /** @type {InstanceType<typeof import('internal/test_runner/mock/timers').MockTimers> | undefined} */
  #timers;

  get timers() {
    this.#timers ??= new (require('internal/test_runner/mock/timers').MockTimers)();
    return this.#timers;
  }

  /** @type {(original?: any, implementation?: any, options?: any) => Function} */
  fn(original = function () {}, implementation = original, options = {}) {
    if (isObject(original)) return this.fn(undefined, undefined, original);
    if (isObject(implementation)) return this.fn(original, undefined, implementation);
    validateFunction(original, 'original');
    validateFunction(implementation, 'implementation');
    validateObject(options, 'options');
    const { proxy, context } = mockFunction(original, implementation, options.times);
    this.#mocks.push(context);
    return proxy;
  }

  /** @type {(object: any, name: string | symbol, implementation?: any, options?: any) => Function} */
  method(object, name, implementation, options = {}) {
    if (isObject(implementation)) return this.method(object, name, undefined, implementation);
    validateKey(name, 'methodName');
    if (typeof object !== 'function') validateObject(object, 'object');
    if (implementation !== undefined) validateFunction(implementation, 'implementation');
    validateObject(options, 'options');
    const { getter = false, setter = false, times } = options;
    validateBoolean(getter, 'options.getter');
    validateBoolean(setter, 'options.setter');
    if (getter && setter) throw invalidArgValue('options.setter', setter, "cannot be used with 'options.getter'");

    /** @type {'get' | 'set' | 'value'} */
    const slot = (getter && 'get') || (setter && 'set') || 'value';
    const { descriptor, isOwn } = findProperty(object, name, slot === 'value');
    const original = descriptor?.[slot];
    if (typeof original !== 'function') throw invalidArgValue('methodName', original, 'must be a method');
    const putBack = () => {
      if (isOwn) Object.defineProperty(object, name, { ...descriptor });
      else delete object[name];
    };
    const { proxy, context } = mockFunction(original, implementation ?? original, times, putBack);
    Object.defineProperty(object, name, { ...descriptor, ...(!isOwn && { configurable: true }), [slot]: proxy });
    this.#mocks.push(context);
    return proxy;
  }

  /** @type {(object: object, name: string | symbol, implementation?: any, options?: object) => Function} */
  getter(object, name, implementation, options) {
    return this.#accessor('getter', object, name, implementation, options);
  }

  /** @type {(object: object, name: string | symbol, implementation?: any, options?: object) => Function} */
  setter(object, name, implementation, options) {
    return this.#accessor('setter', object, name, implementation, options);
  }

  /** @type {(kind: string, object: object, name: string | symbol, implementation: any, options?: any) => Function} */
  #accessor(kind, object, name, implementation, options = {}) {
    if (isObject(implementation)) return this.#accessor(kind, object, name, undefined, implementation);
    validateObject(options, 'options');
    if (options[kind] === false) throw invalidArgValue(`options.${kind}`, false, 'cannot be false');
    return this.method(object, name, implementation, { ...options, [kind]: options[kind] ?? true });
  }

  /** @type {(object: object, name: string | symbol, ...value: unknown[]) => object} */
  property(object, name, ...value) {
    validateObject(object, 'object');
    validateKey(name, 'propertyName');
    const { proxy, context } = require('internal/test_runner/mock/property').mockProperty(object, name, value);
    this.#mocks.push(context);
    return proxy;
  }

  /** @type {(specifier: unknown, options?: object) => object} */
  module(specifier, options = {}) {
    const context = require('internal/test_runner/mock/module').mockModule(specifier, options, callerLocation()?.file);
    this.#mocks.push(context);
    return context;
  }

  restoreAll() {
    // The last goes first, so that a method which was mocked twice ends as the original.
    for (const made of this.#mocks.toReversed()) made.restore();
  }

  reset() {
    this.restoreAll();
    this.#timers?.reset();
    this.#mocks = [];
  }
}

/** @type {(key: unknown, name: string) => void} */
function validateKey(key, name) {
  if (typeof key !== 'string' && typeof key !== 'symbol') throw invalidArgType(name, 'of type string or symbol', key);
}

/**
 * Finds a property of an object or of its prototypes.
 * @type {(object: any, name: string | symbol, isMethod: boolean) => { descriptor?: PropertyDescriptor, isOwn: boolean }}
 */
function findProperty(object, name, isMethod) {
  for (let holder = object; holder !== null; holder = Object.getPrototypeOf(holder)) {
    // Many methods of builtins and globals, such as `fetch`, are getters until they are first read.
    if (isMethod && holder === object && Object.getOwnPropertyDescriptor(holder, name)?.set) Reflect.get(holder, name);
    const descriptor = Object.getOwnPropertyDescriptor(holder, name);
    if (descriptor !== undefined) return { descriptor, isOwn: holder === object };
  }
  return { isOwn: false };
}

module.exports = { MockTracker, mock: new MockTracker() };
