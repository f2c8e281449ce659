// Replaces the builtins of a context that would get round the scheduler or a budget. In the snapshot.
//
// `src/bindings/vm/contexts.rs` runs a copy of this module in each new context. That copy has no `require`, and must
// read no global, since a sandbox could supply it.

/**
 * V8 does not tell the embedder that a thread is about to block, so `Atomics.wait` hands off the thread's P itself.
 * @param {any} atomics
 * @param {Pick<InternalBindings['scheduler'], 'beginWait' | 'endWait'>} scheduler
 */
function declareWaits(atomics, scheduler) {
  const original = atomics.wait;
  /** @type {(array: any, index: number, value: any, timeout?: number) => string} */
  const wait = (array, index, value, timeout) => {
    // Converting an object argument would run a script's code without a P. Such a wait goes undeclared, and sysmon
    // notices it.
    if (isObject(index) || isObject(value) || isObject(timeout)) return original(array, index, value, timeout);
    const outcome = original(array, index, value, 0);
    if (outcome !== 'timed-out' || /** @type {number} */ (timeout) <= 0) return outcome;
    scheduler.beginWait();
    try {
      return original(array, index, value, timeout);
    } finally {
      scheduler.endWait();
    }
  };
  atomics.wait = wait;
}

/** @param {unknown} value */
function isObject(value) {
  return typeof value === 'function' || (typeof value === 'object' && value !== null);
}

/**
 * Makes modules count against the budget, and replaces V8's asynchronous functions, which compile on threads that no
 * budget covers.
 * @param {any} wasm A context's `WebAssembly`.
 * @param {Pick<InternalBindings['budget'], 'countModules'>} budget
 */
function budgetWasm(wasm, budget) {
  const { Instance, Module } = wasm;
  const listExports = Module.exports;
  /** @param {unknown} source It may come from another context, so `instanceof` would not do. */
  const isModule = (source) => {
    try {
      return listExports(source) !== undefined;
    } catch {
      return false;
    }
  };
  /** @type {(source: unknown, ...rest: any[]) => unknown} */
  const compile = async (source, ...rest) => new Module(source, rest[0]);
  /** @type {(source: unknown, ...rest: any[]) => unknown} */
  const instantiate = async (source, ...rest) => {
    const module = await (isModule(source) ? source : new Module(source, rest[1]));
    const instance = new Instance(module, rest[0]);
    return module === source ? instance : { module, instance };
  };
  wasm.compile = compile;
  wasm.instantiate = instantiate;
  budget.countModules(Module);
}

module.exports = { budgetWasm, declareWaits };
