// The parts of node:util that make one function from another.

const { coded, invalidArgType } = require('internal/errors/codes');
const { nextTick } = require('internal/loop/ticks');
const { validateFunction, validateString } = require('internal/errors/validators');

const custom = Symbol.for('nodejs.util.promisify.custom');

/** @param {any} original */
function promisify(original) {
  validateFunction(original, 'original');
  /** @type {(this: unknown, ...args: unknown[]) => Promise<unknown>} */
  function promisified(...args) {
    return new Promise((resolve, reject) => {
      args.push((/** @type {unknown} */ error, /** @type {unknown} */ value) =>
        error ? reject(error) : resolve(value),
      );
      Reflect.apply(original, this, args);
    });
  }
  const result = original[custom] || resemble(promisified, original);
  validateFunction(result, 'util.promisify.custom');
  // Promisifying the result again gives the same function.
  return Object.defineProperty(result, custom, { value: result, configurable: true });
}
promisify.custom = custom;

// The timers get their promisified forms here, and not in their own module, which is in the snapshot.
for (const name of /** @type {const} */ (['setImmediate', 'setTimeout'])) {
  Reflect.defineProperty(require('internal/timers/index')[name], custom, {
    get: () => require('node/timers/promises')[name],
    enumerable: true,
  });
}

/** @param {any} original */
function callbackify(original) {
  validateFunction(original, 'original');
  /** @type {(this: unknown, ...args: any[]) => void} */
  function callbackified(...args) {
    const last = args.pop();
    validateFunction(last, 'callback');
    const callback = last.bind(this);
    Reflect.apply(original, this, args).then(
      (/** @type {unknown} */ value) => nextTick(callback, null, value),
      (/** @type {unknown} */ reason) => nextTick(callback, reason || falsyRejection(reason)),
    );
  }
  const descriptors = Object.getOwnPropertyDescriptors(original);
  if (typeof descriptors.length?.value === 'number') descriptors.length.value++;
  if (typeof descriptors.name?.value === 'string') descriptors.name.value += 'Callbackified';
  return Object.defineProperties(callbackified, descriptors);
}

/** @param {unknown} reason */
function falsyRejection(reason) {
  return Object.assign(coded(Error, 'ERR_FALSY_VALUE_REJECTION', 'Promise was rejected with falsy value'), { reason });
}

/** @type {(wrapper: Function, original: Function) => Function} */
function resemble(wrapper, original) {
  Object.setPrototypeOf(wrapper, Object.getPrototypeOf(original));
  return Object.defineProperties(wrapper, Object.getOwnPropertyDescriptors(original));
}

/** @type {(Class: any, Parent: any) => void} */
function inherits(Class, Parent) {
  if (Class == null) throw invalidArgType('ctor', 'of type function', Class);
  if (Parent == null) throw invalidArgType('superCtor', 'of type function', Parent);
  if (Parent.prototype === undefined) throw invalidArgType('superCtor.prototype', 'of type object', undefined);
  Object.defineProperty(Class, 'super_', { value: Parent, writable: true, configurable: true });
  Object.setPrototypeOf(Class.prototype, Parent.prototype);
}

/** The deprecation codes that have been warned of. Each code warns once, however many functions share it. */
const warnedOf = new Set();

/** @type {(original: Function, message: string, code?: string, options?: { modifyPrototype?: boolean }) => Function} */
function deprecate(original, message, code, { modifyPrototype = true } = {}) {
  if (code !== undefined) validateString(code, 'code');
  let warned = false;
  /** @type {(this: unknown, ...args: unknown[]) => unknown} */
  function deprecated(...args) {
    if (!warned && !process.noDeprecation) {
      warned = true;
      if (!warnedOf.has(code)) process.emitWarning(message, 'DeprecationWarning', code, deprecated);
      if (code !== undefined) warnedOf.add(code);
    }
    return new.target ? Reflect.construct(original, args, new.target) : Reflect.apply(original, this, args);
  }
  if (!modifyPrototype) return deprecated;
  Object.setPrototypeOf(deprecated, original);
  if (original.prototype) deprecated.prototype = original.prototype;
  return Object.defineProperty(deprecated, 'length', { value: original.length });
}

/** @type {(section: string, onFirstCall?: (log: Function) => void) => Function} */
function debuglog(section, onFirstCall) {
  const name = `${section}`.toUpperCase();
  /** @type {boolean | undefined} */
  let enabled;
  const isEnabled = () => {
    enabled ??= isListed(name, process.env.NODE_DEBUG ?? '');
    return enabled;
  };
  /** @param {unknown[]} values */
  const log = (...values) => {
    const callback = onFirstCall;
    onFirstCall = undefined;
    if (typeof callback === 'function') callback(log);
    if (isEnabled()) {
      process.stderr.write(`${name} ${process.pid}: ${require('internal/inspect/index').format(...values)}\n`);
    }
  };
  return Object.defineProperty(log, 'enabled', { get: isEnabled, enumerable: true, configurable: true });
}

/**
 * Whether `name` matches one of the comma-separated patterns in `list`, in which `*` is any text.
 * @type {(name: string, list: string) => boolean}
 */
function isListed(name, list) {
  if (list === '') return false;
  return list.split(',').some((pattern) => {
    const source = pattern.split('*').map(RegExp.escape).join('.*');
    return new RegExp(`^${source}$`, 'i').test(name);
  });
}

module.exports = { callbackify, debuglog, deprecate, inherits, promisify };
