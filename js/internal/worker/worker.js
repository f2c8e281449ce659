// `Worker`. In the snapshot, since every worker imports it with the rest of `node:worker_threads`.

const { EventEmitter } = require('internal/events/emitter');

const measures = () => require('internal/worker/measures');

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
    return this.#child.output(1);
  }

  get stderr() {
    return this.#child.output(2);
  }

  get performance() {
    return measures().performanceOf(this.#child);
  }

  /** @param {any} [since] */
  cpuUsage(since) {
    return measures().cpuUsage(this.#child, since);
  }

  getHeapStatistics() {
    return measures().getHeapStatistics(this.#child);
  }

  /** @param {unknown} [options] */
  getHeapSnapshot(options) {
    return measures().getHeapSnapshot(this.#child, options);
  }

  /** @param {unknown} [options] */
  startCpuProfile(options) {
    return measures().startProfile(this.#child, 'cpu', options);
  }

  /** @param {unknown} [options] */
  startHeapProfile(options) {
    return measures().startProfile(this.#child, 'heap', options);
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
