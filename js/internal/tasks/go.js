// `go`: runs a function on the pool.

const { isPlain } = require('internal/closures/plain');
const { invalidArgValue } = require('internal/errors/codes');
const { start } = require('internal/tasks/calls');
const { transfer } = require('internal/tasks/transfer');
const { validateFunction } = require('internal/errors/validators');
const { readOptions } = require('internal/tasks/waits');

const binding = internalBinding('tasks');

/**
 * The functions that `go.module` has made, each with the export that it calls.
 * @type {WeakMap<Function, { url: string, name: string, code: number, options?: TaskOptions }>}
 */
const methods = new WeakMap();

/**
 * Loaded on first use, since a program that uses only `go.module` never needs it.
 * @type {typeof import('internal/tasks/prepare') | undefined}
 */
let closures;

/** @type {(fn: Function, args: unknown[]) => PreparedTask} */
function prepare(fn, args) {
  const method = methods.get(fn);
  if (method !== undefined && args.every(isPlain)) return { code: method.code, args, values: args, homes: undefined };
  closures ??= require('internal/tasks/prepare');
  if (method !== undefined) {
    const { url, name } = method;
    return closures.preparePacket({ kind: 'export', url, name }, { values: args, target: url }, args);
  }
  validateFunction(fn, 'fn');
  return closures.prepareFunction(fn, args);
}

/** @type {(fn: Function, args: unknown[], options?: TaskOptions) => Promise<unknown>} */
function run(fn, args, options) {
  return start(prepare(fn, args), combine(methods.get(fn)?.options, options), fn);
}

/**
 * Merges two sets of options. Later options replace earlier ones, except that in a group both signals count.
 * @type {(earlier?: TaskOptions, later?: TaskOptions) => TaskOptions | undefined}
 */
function combine(earlier, later) {
  if (earlier === undefined || later === undefined) return earlier ?? later;
  const both = { ...earlier, ...later };
  if (both.group !== undefined) both.signal = require('internal/tasks/scopes').either(earlier.signal, later.signal);
  return both;
}

/**
 * `go.module`: returns an object whose every method runs the module's export of that name as a task.
 * @param {unknown} specifier
 * @param {TaskOptions} [options]
 */
function exportsOf(specifier, options) {
  const referrer = require('internal/modules/esm').urlOfReferrer(binding.callerName());
  const url = internalBinding('modules').resolveImport(`${specifier}`, referrer);
  return new Proxy(Object.create(null), {
    get(known, name) {
      // The object must have no `then`, or awaiting the object itself would start a task.
      if (typeof name !== 'string' || name === 'then') return undefined;
      known[name] ??= createMethod(url, name, options);
      return known[name];
    },
  });
}

/** @type {(url: string, name: string, options?: TaskOptions) => Function} */
function createMethod(url, name, options) {
  const method = (/** @type {unknown[]} */ ...args) => run(method, args);
  Object.defineProperty(method, 'name', { value: name });
  methods.set(method, { url, name, code: binding.intern(JSON.stringify({ kind: 'export', url, name })), options });

  /** @param {unknown[]} args */
  method.everywhere = (...args) => {
    if (!args.every(isPlain)) throw invalidArgValue('args', args, 'must be plain data, without functions or instances');
    const code = binding.intern(JSON.stringify({ kind: 'export', url }));
    const index = binding.addSetup(url, [name, args]);
    // One isolate runs the setup now, so that a mistake in the setup is reported here and does not fail every later
    // task.
    return start({ code, args: [], values: [], homes: undefined }, options, method).catch((error) => {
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
      // Throw now for a function that cannot be a task, and not at the first item.
      prepare(fn, []);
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
