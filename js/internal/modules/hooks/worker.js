// The worker that runs the hooks of `module.register`. What it imports itself goes through the hooks that it has so far.

const { importDynamically } = require('internal/modules/esm');
const { chainOf } = require('internal/modules/hooks/chain');
const { defaultLoad, defaultResolve } = require('internal/modules/hooks/defaults');
const { registerWith } = require('internal/modules/hooks/register');
const { update } = require('internal/modules/hooks/registry');
const { describe } = require('internal/worker/errors');

/** @typedef {import('internal/modules/hooks/chain').Hook} Hook */
/** @typedef {import('internal/modules/hooks/chain').HookName} HookName */

/** @type {Record<HookName, Hook[]>} */
const hooks = { resolve: [], load: [] };

/** @type {Record<HookName, Hook>} */
const DEFAULTS = {
  resolve: defaultResolve,
  load(url, context) {
    const loaded = defaultLoad(url, context);
    // As in Node, CommonJS is left to `require` unless a hook gives a source.
    return loaded.format === 'commonjs' ? { ...loaded, source: null } : loaded;
  },
};

/** @type {Promise<unknown>[]} The calls of `register` that hooks' modules have made. */
const nestedRegistrations = [];

/** @type {(name: HookName, subject: string, context: object) => Promise<any>} */
function callHooks(name, subject, context) {
  return chainOf(name, [...hooks[name]], DEFAULTS[name], true)(subject, context);
}

/** @type {(specifier: string, parentURL: string, data: unknown) => Promise<void>} */
async function addHooks(specifier, parentURL, data) {
  const { initialize, resolve, load } = await importDynamically(specifier, parentURL);
  if (resolve) hooks.resolve.push(resolve);
  if (load) hooks.load.push(load);
  await initialize?.(data);
}

/** @type {Record<string, (...args: any[]) => Promise<unknown>>} Only what the caller reads is sent, and so cloned. */
const ANSWERS = {
  async register(specifier, parentURL, data) {
    await addHooks(specifier, parentURL, data);
    while (nestedRegistrations.length > 0) await nestedRegistrations.shift();
  },
  async resolve(specifier, context) {
    const { url, format, importAttributes } = await callHooks('resolve', specifier, context);
    return { url, format, importAttributes };
  },
  async load(url, context) {
    const { format, source, responseURL } = await callHooks('load', url, context);
    return { format, source, responseURL };
  },
};

function serve() {
  const { port, counter } = /** @type {any} */ (require('node/worker_threads').workerData);
  /** @type {Set<number>} The calls that are in progress, and not known to be stuck. */
  const running = new Set();

  /** @param {import('internal/modules/hooks/register').HooksReply} reply */
  function send(reply) {
    port.postMessage(reply);
    Atomics.add(counter, 0, 1);
    Atomics.notify(counter, 0);
  }

  registerWith((...args) => nestedRegistrations.push(addHooks(args[0], args[1], args[2])));
  // This isolate cannot wait for itself, so its own synchronous loads go without the hooks.
  update({
    callAsyncHooks: (name, ...args) => (args[2] ? DEFAULTS[name](args[0], args[1]) : callHooks(name, args[0], args[1])),
  });

  port.on('message', async (/** @type {{ id: number, name: string, args: unknown[] }} */ { id, name, args }) => {
    // While a call runs, only its own work keeps the loop alive. So `beforeExit` shows that it can never finish.
    running.add(id);
    port.unref();
    try {
      send({ id, value: await ANSWERS[name](...args) });
    } catch (error) {
      send({ id, error: describe(error) });
    }
    running.delete(id);
    if (running.size === 0) port.ref();
  });
  process.on('beforeExit', () => {
    for (const id of running) send({ id, isStuck: true });
    running.clear();
    port.ref();
  });
  process.on('uncaughtException', (/** @type {unknown} */ error) => {
    if (process.listenerCount('uncaughtException') === 1) send({ error: describe(error) });
  });
  process.on('exit', (/** @type {number} */ exitCode) => send({ exitCode }));
}

module.exports = { serve };
