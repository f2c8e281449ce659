// `Worker`. In the snapshot, since every worker imports it with the rest of `node:worker_threads`.

const { EventEmitter } = require('internal/events/emitter');

class Worker extends /** @type {new () => any} */ (/** @type {unknown} */ (EventEmitter)) {
  /** @type {InstanceType<typeof import('internal/worker/child').Child>} */
  #child;

  /**
   * @param {string | object} filename A path, a URL or source text.
   * @param {object} [options]
   */
  constructor(filename, options = {}) {
    super();
    this.#child = new (require('internal/worker/child').Child)(this, filename, options);
  }

  get threadId() {
    return this.#child.threadId;
  }

  get threadName() {
    return this.#child.threadName;
  }

  get resourceLimits() {
    return this.#child.resourceLimits();
  }

  get stdin() {
    return this.#child.streams?.[0] ?? null;
  }

  get stdout() {
    return this.#child.streams?.[1] ?? null;
  }

  get stderr() {
    return this.#child.streams?.[2] ?? null;
  }

  /** @param {[value: unknown, transferList?: unknown]} args */
  postMessage(...args) {
    this.#child.port.postMessage(...args);
  }

  terminate() {
    return this.#child.terminate();
  }

  ref() {
    this.#child.setReferenced(true);
  }

  unref() {
    this.#child.setReferenced(false);
  }

  async [Symbol.asyncDispose]() {
    await this.terminate();
  }
}

module.exports = { SHARE_ENV: Symbol.for('nodejs.worker_threads.SHARE_ENV'), Worker };
