// `node:async_hooks`: `AsyncLocalStorage` and `AsyncResource`, on the context that V8 carries along promises.

const { coded, unsupported } = require('internal/errors/codes');
const { CONTEXTS, fields, getContext, runInContext, setContext } = require('internal/loop/state');
const { validateFunction, validateObject, validateString } = require('internal/errors/validators');

fields[CONTEXTS] ||= 1;

/** @param {(stores: Map<object, unknown>) => void} change */
function changeStores(change) {
  const outer = getContext();
  const stores = new Map(outer?.stores);
  change(stores);
  setContext({ request: outer?.request, stores });
}

class AsyncLocalStorage {
  #defaultValue;
  #name;

  /** @param {{ defaultValue?: unknown, name?: unknown }} [options] */
  constructor(options = {}) {
    validateObject(options, 'options');
    this.#defaultValue = options.defaultValue;
    this.#name = options.name === undefined ? '' : `${options.name}`;
  }

  /** @param {Function} fn */
  static bind(fn) {
    return AsyncResource.bind(fn);
  }

  static snapshot() {
    return AsyncResource.bind((/** @type {Function} */ fn, /** @type {unknown[]} */ ...args) => fn(...args));
  }

  get name() {
    return this.#name;
  }

  getStore() {
    const stores = getContext()?.stores;
    return stores?.has(this) ? stores.get(this) : this.#defaultValue;
  }

  /** @type {(store: unknown, fn: Function, ...args: unknown[]) => any} */
  run(store, fn, ...args) {
    const outer = this.getStore();
    const outerContext = getContext();
    this.enterWith(store);
    const innerContext = getContext();
    try {
      return Reflect.apply(fn, null, args);
    } finally {
      // If `fn` has entered a store in another storage, that store stays.
      if (getContext() === innerContext) setContext(outerContext);
      else this.enterWith(outer);
    }
  }

  /** @type {(fn: Function, ...args: unknown[]) => any} */
  exit(fn, ...args) {
    return this.run(undefined, fn, ...args);
  }

  /** @param {unknown} store */
  enterWith(store) {
    changeStores((stores) => stores.set(this, store));
  }

  /** @param {unknown} store */
  withScope(store) {
    const outer = this.getStore();
    this.enterWith(store);
    let open = true;
    const dispose = () => {
      if (open) this.enterWith(outer);
      open = false;
    };
    return { dispose, [Symbol.dispose]: dispose };
  }

  disable() {
    changeStores((stores) => stores.delete(this));
  }
}

let lastAsyncId = 1;
/** @type {AsyncResource | undefined} */
let running;

class AsyncResource {
  #context = getContext();
  #asyncId = ++lastAsyncId;
  #triggerAsyncId;

  /**
   * @param {string} type
   * @param {number | { triggerAsyncId?: number }} [options]
   */
  constructor(type, options = {}) {
    validateString(type, 'type');
    this.#triggerAsyncId = typeof options === 'number' ? options : (options.triggerAsyncId ?? executionAsyncId());
    if (!Number.isSafeInteger(this.#triggerAsyncId) || this.#triggerAsyncId < -1) {
      throw coded(RangeError, 'ERR_INVALID_ASYNC_ID', `Invalid triggerAsyncId value: ${this.#triggerAsyncId}`);
    }
  }

  /** @type {(fn: Function, type?: string, thisArg?: unknown) => Function} */
  static bind(fn, type, thisArg) {
    validateFunction(fn, 'fn');
    return new AsyncResource(type || fn.name || 'bound-anonymous-fn').bind(fn, thisArg);
  }

  /** @type {(fn: Function, thisArg?: unknown, ...args: unknown[]) => any} */
  runInAsyncScope(fn, thisArg, ...args) {
    const outer = running;
    running = this;
    try {
      return runInContext(this.#context, () => Reflect.apply(fn, thisArg, args));
    } finally {
      running = outer;
    }
  }

  /** @type {(fn: Function, thisArg?: unknown) => Function} */
  bind(fn, thisArg) {
    validateFunction(fn, 'fn');
    const resource = this;
    /** @type {(this: unknown, ...args: unknown[]) => unknown} */
    function bound(...args) {
      return resource.runInAsyncScope(fn, thisArg === undefined ? this : thisArg, ...args);
    }
    return Object.defineProperty(bound, 'length', { value: fn.length });
  }

  /** Does nothing, since isoproc has no async hooks to notify. */
  emitDestroy() {
    return this;
  }

  asyncId() {
    return this.#asyncId;
  }

  triggerAsyncId() {
    return this.#triggerAsyncId;
  }
}

/** The id of the running `AsyncResource`. Outside one the id is 0, which Node uses for "no resource". */
function executionAsyncId() {
  return running?.asyncId() ?? 0;
}

module.exports = {
  AsyncLocalStorage,
  AsyncResource,
  executionAsyncId,
  triggerAsyncId: () => running?.triggerAsyncId() ?? 0,
  executionAsyncResource() {
    throw unsupported('async_hooks.executionAsyncResource');
  },
  createHook() {
    throw unsupported('async_hooks.createHook');
  },
};
