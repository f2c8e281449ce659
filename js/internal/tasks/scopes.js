// Cancelling by signal. Tasks with the same signal are cancelled together, so they are one scope of the pool's,
// and can share isolates. See `src/bindings/tasks/scope.rs`.

const { addAbortListener } = require('internal/events/abort');
const { clearTimeout, setTimeout } = require('internal/timers/index');
const { DEFAULT_GRACE } = require('internal/tasks/waits');
const { AbortController, AbortSignal, isAbortSignal } = require('web/abort');

const binding = internalBinding('tasks');

/** @type {WeakMap<object, Map<number, Scope>>} By signal, and then by grace. A scope is here while it has tasks. */
const scopes = new WeakMap();

class Scope {
  id = binding.createScope();
  /** @type {Set<number>} The ids of the unfinished tasks. */
  #tasks = new Set();
  /** @type {Map<number, { aborted: boolean }[]>} The signals among those tasks' arguments. */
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
    // The tasks have cleaned up in time, but may have left children.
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
    // The pool does not know of the tasks that wait for their group's limit.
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
  scopes.set(signal, byGrace.set(ownGrace, scope));
  scope.join(id, watched);
  return scope;
}

/**
 * A signal that aborts when either does. Either may be missing, or a polyfill's.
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
