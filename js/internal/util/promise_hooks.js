// `v8.promiseHooks`: callbacks for the events in the life of each promise of the main context.

const { invalidArgType } = require('internal/errors/codes');
const { isAsyncFunction } = require('internal/language/types');

const KINDS = /** @type {const} */ (['init', 'before', 'after', 'settled']);

/** @typedef {Partial<Record<(typeof KINDS)[number], Function>>} Hooks */

/** @type {Hooks[]} Replaced and never changed, so that a hook may stop itself while it is being called. */
let registered = [];

/**
 * Returns the function that stops the hooks.
 * @param {Hooks} [given]
 */
function createHook(given = {}) {
  const hooks = Object.fromEntries(KINDS.filter((kind) => given[kind]).map((kind) => [kind, check(given[kind], kind)]));
  install([...registered, hooks]);
  return () => install(registered.filter((other) => other !== hooks));
}

/**
 * An asynchronous hook would make promises, and so call itself without end.
 * @type {(hook: unknown, kind: string) => Function}
 */
function check(hook, kind) {
  if (typeof hook !== 'function' || isAsyncFunction(hook)) {
    throw invalidArgType(`${kind}Hook`, 'of type function', hook);
  }
  return hook;
}

/** @param {Hooks[]} all */
function install(all) {
  registered = all;
  const [init, before, after, settled] = KINDS.map((kind) => {
    const hooks = all.flatMap((entry) => entry[kind] ?? []);
    return hooks.length === 0 ? undefined : (/** @type {unknown[]} */ ...args) => callAll(hooks, args);
  });
  internalBinding('util').setPromiseHooks(init, before, after, settled);
}

/** @type {(hooks: Function[], args: unknown[]) => void} */
function callAll(hooks, args) {
  for (const hook of hooks) {
    try {
      hook(...args);
    } catch (error) {
      require('internal/errors/uncaught').reportUncaught(error);
    }
  }
}

/** @type {(kind: string) => (hook: Function) => () => void} */
const single = (kind) => (hook) => createHook({ [kind]: check(hook, kind) });

module.exports = {
  createHook,
  onAfter: single('after'),
  onBefore: single('before'),
  onInit: single('init'),
  onSettled: single('settled'),
};
