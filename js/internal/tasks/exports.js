// Loads an export for `go.module`, in an isolate of the pool, and makes the calls that `everywhere` has asked for.

const { coded } = require('internal/errors/codes');
const { importDynamically } = require('internal/modules/esm');

const binding = internalBinding('tasks');

/** @type {Map<string, LoadedModule>} By URL. */
const modules = new Map();

class LoadedModule {
  /** How many entries of the pool's list of setups this isolate has been through. */
  #done = 0;
  /** @type {Promise<void> | undefined} */
  #catchingUp;
  #url;
  #namespace;

  /** @param {string} url @param {any} namespace */
  constructor(url, namespace) {
    this.#url = url;
    this.#namespace = namespace;
  }

  isCurrent() {
    return this.#done === binding.setupCount();
  }

  /** @param {string} name */
  find(name) {
    // The namespace of a CommonJS module has only the exports that can be seen in its source.
    const holder = name in this.#namespace ? this.#namespace : this.#namespace['module.exports'];
    if (typeof holder?.[name] !== 'function') {
      throw coded(TypeError, 'ERR_INVALID_ARG_VALUE', `${this.#url} exports no function named '${name}'`);
    }
    return { holder, fn: /** @type {Function} */ (holder[name]) };
  }

  /**
   * Runs the setups that this isolate has not run yet. One that throws fails the waiting tasks, and is tried again for
   * the next task.
   */
  catchUp() {
    this.#catchingUp ??= this.#runSetups().finally(() => {
      this.#catchingUp = undefined;
    });
    return this.#catchingUp;
  }

  async #runSetups() {
    for (; !this.isCurrent(); this.#done++) {
      const setup = binding.setup(this.#url, this.#done);
      if (setup === undefined) continue;
      const { holder, fn } = this.find(setup[0]);
      await Reflect.apply(fn, holder, setup[1]);
    }
  }
}

/**
 * Loads a module's export as a task. Without a `name`, the task does nothing but wait for the setups.
 * @type {(url: string, name?: string) => Promise<LoadedTask>}
 */
async function loadExport(url, name) {
  const module = modules.get(url) ?? (await importModule(url));
  await module.catchUp();
  const isCurrent = () => module.isCurrent();
  if (name === undefined) return { task: () => {}, place: `the setup of ${url}`, isCurrent };
  const { holder, fn } = module.find(name);
  const warnIfVoid = () => require('internal/tasks/setters').warningFor(fn, name, url);
  return { task: fn.bind(holder), place: `${name} of ${url}`, isCurrent, warnIfVoid };
}

/** @param {string} url */
async function importModule(url) {
  const namespace = await importDynamically(url);
  const module = modules.get(url) ?? new LoadedModule(url, namespace);
  modules.set(url, module);
  return module;
}

module.exports = { loadExport };
