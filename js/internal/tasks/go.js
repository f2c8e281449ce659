// `go`: runs a function on the pool.

const { start } = require('internal/tasks/calls');
const { transfer } = require('internal/tasks/transfer');
const { validateFunction } = require('internal/validators');
const { readOptions } = require('internal/waits');

const binding = internalBinding('tasks');

/** @type {WeakMap<Function, { code: number, options?: TaskOptions }>} The methods of `go.module`. */
const methods = new WeakMap();

/**
 * Every way to start a task comes through here.
 * @type {(fn: Function, args: unknown[], options?: TaskOptions) => Promise<unknown>}
 */
function run(fn, args, options) {
  const method = methods.get(fn);
  if (method !== undefined) return start(method.code, args, combine(method.options, options), fn);
  return start(codeOf(fn), args, options, fn);
}

/** @type {Function | undefined} */
let lastFunction;
let lastCode = 0;

/** @param {Function} fn */
function codeOf(fn) {
  if (fn === lastFunction && fn !== undefined) return lastCode;
  validateFunction(fn, 'fn');
  let code = binding.codeOf(fn);
  if (code === undefined) binding.remember(fn, (code = require('internal/tasks/extract').extract(fn)));
  lastFunction = fn;
  return (lastCode = code);
}

/**
 * Later options replace earlier ones, but a group's signal always counts.
 * @type {(earlier?: TaskOptions, later?: TaskOptions) => TaskOptions | undefined}
 */
function combine(earlier, later) {
  if (earlier === undefined || later === undefined) return earlier ?? later;
  const both = { ...earlier, ...later };
  if (both.group !== undefined) both.signal = require('internal/tasks/scopes').either(earlier.signal, later.signal);
  return both;
}

/**
 * An object whose every method calls the export of that name.
 * @param {unknown} specifier
 * @param {TaskOptions} [options]
 */
function exportsOf(specifier, options) {
  const referrer = require('internal/modules/esm').urlOfReferrer(binding.callerName());
  const url = internalBinding('modules').resolveImport(`${specifier}`, referrer);
  return new Proxy(Object.create(null), {
    get(known, name) {
      // With a `then`, awaiting the object itself would start a task.
      if (typeof name !== 'string' || name === 'then') return undefined;
      return (known[name] ??= createMethod(url, name, options));
    },
  });
}

/** @type {(url: string, name: string, options?: TaskOptions) => Function} */
function createMethod(url, name, options) {
  const method = (/** @type {unknown[]} */ ...args) => run(method, args);
  Object.defineProperty(method, 'name', { value: name });
  methods.set(method, { code: binding.intern(JSON.stringify({ kind: 'export', url, name })), options });

  /** @param {unknown[]} args */
  method.everywhere = (...args) => {
    const code = binding.intern(JSON.stringify({ kind: 'export', url }));
    const index = binding.addSetup(url, [name, args]);
    // One isolate makes the call now, so that a mistake in it shows here and does not fail every later task.
    return start(code, [], options, method).catch((error) => {
      binding.dropSetup(index);
      throw error;
    });
  };
  return method;
}

/**
 * @template {object} T
 * @param {TaskOptions | undefined} options
 * @param {(options?: TaskOptions) => T} create Makes what `with` returns.
 */
function createStarter(options, create) {
  /** @type {(fn: Function, ...args: unknown[]) => Promise<unknown>} */
  const go = (fn, ...args) => run(fn, args, options);
  return Object.assign(go, {
    /** @param {unknown} more */
    with: (more) => create(combine(options, readOptions(more, ['signal', 'timeout', 'grace', 'transfer']))),

    /** @param {unknown} specifier A string or a URL. */
    module: (specifier) => exportsOf(specifier, options),
  });
}

/** @type {(options?: TaskOptions) => object} */
const createGroupStarter = (options) => createStarter(options, createGroupStarter);

/** @type {(options?: TaskOptions) => object} */
function createGo(options) {
  return Object.assign(createStarter(options, createGo), {
    /** @type {(items: any, fn: Function, mapOptions?: unknown) => AsyncGenerator<unknown>} */
    map(items, fn, mapOptions) {
      // A function that cannot be a task is refused now, and not at the first item.
      if (!methods.has(fn)) codeOf(fn);
      const taskOptions = combine(methods.get(fn)?.options, options);
      return require('internal/tasks/map').map(items, (args, own) => run(fn, args, own), mapOptions, taskOptions);
    },

    /** @param {unknown} [groupOptions] */
    group(groupOptions) {
      const { Group } = require('internal/tasks/group');
      const group = new Group(readOptions(groupOptions, ['limit']).limit, options?.signal);
      const { signal } = group;
      return { go: createGroupStarter({ ...options, signal, group }), signal, wait: () => group.wait() };
    },

    /** @param {unknown} settings */
    configure: (settings) => binding.configure(readOptions(settings, ['maxIsolates', 'resourceLimits'])),

    transfer,
  });
}

module.exports = { go: createGo() };
