// Cancels tasks by signal. Tasks with the same signal are cancelled together, so they form one scope in the pool and
// can share isolates. See `src/pool/scope.rs`.

const { addAbortListener } = require('internal/events/abort');
const { clearTimeout, setTimeout } = require('internal/timers/index');
const { DEFAULT_GRACE } = require('internal/tasks/waits');
const { AbortController, AbortSignal, isAbortSignal } = require('web/abort');

const binding = internalBinding('tasks');

/**
 * The scopes that have unfinished tasks, by signal and then by grace period.
 * @type {WeakMap<object, Map<number, Scope>>}
 */
const scopes = new WeakMap();

class Scope {
  id = binding.createScope();
  /** @type {Set<number>} The ids of the unfinished tasks. */
  #tasks = new Set();
  /**
   * By task id, the signals among the arguments of the unfinished tasks.
   * @type {Map<number, { aborted: boolean }[]>}
   */
  #watched = new Map();
  /** @type {unknown} Set while tasks have time to clean up. */
  #graceTimer;
  #signal;
  #grace;
  #listener;

  /** @param {object} signal @param {number} grace */
  constructor(signal, grace) {
    this.#signal = signal;
    this.#grace = grace;
    this.#listener = addAbortListener(signal, () => this.#abort());
  }

  /** @type {(id: number, watched: { aborted: boolean }[]) => void} */
  join(id, watched) {
    this.#tasks.add(id);
    if (watched.length > 0) this.#watched.set(id, watched);
  }

  /** @param {number} id */
  leave(id) {
    this.#tasks.delete(id);
    this.#watched.delete(id);
    if (this.#tasks.size > 0) return;
    this.#listener[Symbol.dispose]();
    scopes.get(this.#signal)?.delete(this.#grace);
    // The scope's tasks have ended within the grace period, but tasks that they started may still be running.
    if (this.#graceTimer !== undefined) binding.cancel(this.id);
    clearTimeout(this.#graceTimer);
    binding.dropScope(this.id);
  }

  #abort() {
    const canNotice = this.#watched.values().some((signals) => signals.some((signal) => signal.aborted));
    if (canNotice && this.#grace > 0) {
      binding.withdraw(this.id);
      this.#graceTimer = setTimeout(() => binding.cancel(this.id), this.#grace);
    } else {
      binding.cancel(this.id);
    }
    // Also cancel the tasks that wait for their group's limit, which the pool has not been given yet.
    for (const id of this.#tasks) binding.resume(id, false);
  }
}

/**
 * Adds a task to the scope of its signal. A task that has been given signals to watch gets time to clean up.
 * @type {(id: number, options: TaskOptions, watched: { aborted: boolean }[]) => Scope}
 */
function joinScope(id, { signal, grace = DEFAULT_GRACE }, watched) {
  const ownGrace = watched.length > 0 ? grace : 0;
  const byGrace = scopes.get(signal) ?? new Map();
  const scope = byGrace.get(ownGrace) ?? new Scope(signal, ownGrace);
  byGrace.set(ownGrace, scope);
  scopes.set(signal, byGrace);
  scope.join(id, watched);
  return scope;
}

/**
 * Returns a signal that aborts when either argument does. Each may be undefined, or a polyfill's signal.
 * @type {(one: any, other: any) => any}
 */
function either(one, other) {
  if (one === undefined || other === undefined) return one ?? other;
  return AbortSignal.any([toStandard(one), toStandard(other)]);
}

/** @param {any} signal */
function toStandard(signal) {
  if (isAbortSignal(signal)) return signal;
  if (/** @type {any} */ (signal).aborted) return AbortSignal.abort(/** @type {any} */ (signal).reason);
  const controller = new AbortController();
  addAbortListener(signal, () => controller.abort(/** @type {any} */ (signal).reason));
  return controller.signal;
}

module.exports = { either, joinScope };
