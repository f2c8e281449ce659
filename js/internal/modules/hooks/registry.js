// The hooks that this isolate has registered. The loader looks at `customization` only, which has none until one is.

const { validateFunction } = require('internal/errors/validators');
const { customization } = require('internal/modules/records');

/** @typedef {import('internal/modules/hooks/chain').Hook} Hook */
/** @typedef {import('internal/modules/hooks/chain').HookName} HookName */
/** @typedef {(name: HookName, subject: string, context: object, isSync: boolean) => any} AsyncHooks */

const registered = {
  /** @type {readonly Hook[]} Each change makes a new list, which leaves a running chain as it is. */
  resolve: [],
  /** @type {readonly Hook[]} */
  load: [],
  /** @type {AsyncHooks | undefined} Runs the chain of `module.register`. It gives a promise unless `isSync`. */
  callAsyncHooks: undefined,
};

/** @param {{ resolve?: Hook, load?: Hook }} hooks */
function registerHooks({ resolve, load }) {
  if (resolve !== undefined) validateFunction(resolve, 'hooks.resolve');
  if (load !== undefined) validateFunction(load, 'hooks.load');
  const removals = [add('resolve', resolve), add('load', load)];
  const deregister = () => removals.forEach((remove) => remove());
  return Object.freeze({ resolve, load, deregister, [Symbol.dispose]: deregister });
}

/** @type {(name: HookName, hook: Hook | undefined) => () => void} Returns what removes the hook. */
function add(name, hook) {
  if (hook === undefined) return () => {};
  /** @type {Hook} One function may be registered twice, so each registration has an identity of its own. */
  const entry = hook.bind(undefined);
  update({ [name]: [...registered[name], entry] });
  return () => update({ [name]: registered[name].filter((other) => other !== entry) });
}

/** @param {Partial<typeof registered>} changes */
function update(changes) {
  const { resolve, load, callAsyncHooks } = Object.assign(registered, changes);
  const hasSyncHooks = resolve.length + load.length > 0;
  customization.requires = hasSyncHooks ? require('internal/modules/hooks/requires') : undefined;
  customization.imports = hasSyncHooks || callAsyncHooks ? require('internal/modules/hooks/imports') : undefined;
}

module.exports = { registerHooks, registered, update };
