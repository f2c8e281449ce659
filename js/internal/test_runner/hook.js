// `before`, `after`, `beforeEach` and `afterEach`.

const { callBody, readTimeout } = require('internal/test_runner/calls');
const { aborted, causeOf, testFailure, timedOut } = require('internal/test_runner/failure');
const { validateAbortSignal } = require('internal/errors/validators');

class Hook {
  #body;
  #timeout;
  #signal;
  /** @type {Promise<void> | undefined} */
  #onlyRun;

  /**
   * @param {TestNode} owner
   * @param {HookKind} kind
   * @param {TestLocation | undefined} location
   * @param {unknown} body
   * @param {{ timeout?: number, signal?: any }} [options]
   */
  constructor(owner, kind, location, body, options) {
    this.owner = owner;
    this.kind = kind;
    this.location = location;
    this.#body = typeof body === 'function' ? body : () => {};
    this.#timeout = readTimeout(options?.timeout, owner.root.settings.timeout ?? Infinity);
    this.#signal = options?.signal;
    validateAbortSignal(this.#signal, 'options.signal');
  }

  /**
   * Rejects with a failure. A `before` or `after` hook runs once, and later calls get the same outcome.
   * @param {object} context
   */
  run(context) {
    if (this.kind.endsWith('Each')) return this.#call(context);
    this.#onlyRun ??= this.#call(context);
    return this.#onlyRun;
  }

  /** @param {object} context */
  async #call(context) {
    const signal = this.#signal;
    const stopped = Promise.withResolvers();
    /** @type {import('internal/test_runner/calls').Origin} */
    const origin = { node: this.owner, hook: this, fail: stopped.reject };
    const endTimeout = this.owner.root.startTimeout(this.#timeout, () => stopped.reject(timedOut(this.#timeout)));
    let listener;
    try {
      if (signal?.aborted) throw aborted(signal);
      listener =
        signal && require('internal/events/abort').addAbortListener(signal, () => stopped.reject(aborted(signal)));
      await Promise.race([callBody(origin, this.#body, context), stopped.promise]);
    } catch (error) {
      throw Object.assign(testFailure(`failed running ${this.kind} hook`, 'hookFailed'), { cause: causeOf(error) });
    } finally {
      origin.fail = undefined;
      stopped.promise.catch(() => {});
      listener?.[Symbol.dispose]();
      endTimeout();
    }
  }
}

/**
 * Runs hooks one after another, up to the first that fails.
 * @type {(hooks: TestHook[], context: object) => Promise<void>}
 */
async function runHooks(hooks, context) {
  for (const hook of hooks) await hook.run(context);
}

module.exports = { Hook, runHooks };
