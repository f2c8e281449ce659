// The root of the tests that this isolate's own code declares. It takes uncaught errors, and ends with the event loop.

const { currentOrigin } = require('internal/test_runner/calls');
const { show, testFailure } = require('internal/test_runner/failure');
const { Root } = require('internal/test_runner/root');
const { Suite } = require('internal/test_runner/test');
const { clearTimeout, pendingTimers, setTimeout } = require('internal/timers/index');

/** How long unfinished tests are given once nothing keeps the loop alive. An unreferenced socket may yet end them. */
const IDLE_WAIT = 1000;

class Harness extends Root {
  /** @type {TestNode[] | undefined} Top-level tests that wait for the rest to be declared, which `only` needs. */
  #waiting = [];
  #started;
  #isReady = false;
  /** @type {Promise<void> | undefined} */
  #cleanedUp;
  /** @type {unknown} */
  #idleTimer;
  #eventsWhenIdle = -1;
  #listeners = Object.entries({
    uncaughtException: (/** @type {unknown} */ error) => this.#takeUncaught(error, 'uncaughtException'),
    unhandledRejection: (/** @type {unknown} */ error) => this.#takeUncaught(error, 'unhandledRejection'),
    beforeExit: () => this.#onIdle(),
  });
  /** @type {(() => unknown) | undefined} Called after the summary. */
  teardown;
  /** False if the events go to the caller of `run`, who decides the exit code. */
  setsExitCode = true;

  /**
   * @param {TestSettings} settings
   * @param {TestSink} sink
   * @param {string | undefined} entryFile
   * @param {unknown} ready No test starts before this has resolved.
   */
  constructor(settings, sink, entryFile, ready) {
    super(settings, sink, entryFile);
    for (const [event, listener] of this.#listeners) process.on(event, listener);
    this.#started = this.#start(ready);
  }

  /** @param {unknown} ready */
  async #start(ready) {
    await ready;
    this.#isReady = true;
    const waiting = this.#waiting ?? [];
    for (const child of waiting) {
      if (child instanceof Suite) await child.built;
    }
    this.#startWaiting();
  }

  #startWaiting() {
    const waiting = this.#waiting ?? [];
    this.#waiting = undefined;
    // Every test is queued before the first runs.
    const { concurrency } = this;
    this.concurrency = 0;
    for (const child of waiting) this.#watch(child);
    this.concurrency = concurrency;
    this.runQueued();
  }

  /** @param {TestNode} child */
  async adopt(child) {
    if (this.isFinished) {
      throw testFailure('test could not be started because the run has ended', 'parentAlreadyFinished');
    }
    if (this.#waiting === undefined) return this.#watch(child);
    this.#waiting.push(child);
    await this.#started;
    if (child.number > 0) await child.finished;
  }

  /** How many top-level tests and suites have been declared and not left out. */
  get declared() {
    return this.children.length + (this.#waiting?.length ?? 0);
  }

  /**
   * Starts a child. After the last one the `after` hooks run, since they may close what keeps the loop alive.
   * @param {TestNode} child
   */
  #watch(child) {
    const finished = this.startChild(child);
    finished.then(async () => {
      clearTimeout(this.#idleTimer);
      if (this.reported < this.children.length) return;
      await this.#cleanUp();
      if (this.settings.forceExit && this.reported === this.children.length && !this.isFinished) {
        await this.end();
        process.exit();
      }
    });
    return finished;
  }

  #cleanUp() {
    this.#cleanedUp ??= this.#runAfterHooks();
    return this.#cleanedUp;
  }

  async #runAfterHooks() {
    // A failure of a `before` hook is reported with each test, so it needs a report of its own only if there is none.
    for (const hook of [...(this.children.length === 0 ? this.hooks.before : []), ...this.hooks.after]) {
      try {
        await hook.run(this.context);
      } catch (error) {
        const name = hook.location?.file ?? hook.kind;
        const details = { __proto__: null, duration_ms: 0, type: 'test', error };
        this.emit('test:start', { __proto__: null, name, nesting: 0, tags: [], ...hook.location });
        this.emitOutcome('test:fail', { __proto__: null, name, nesting: 0, tags: [], details, ...hook.location });
        return;
      }
    }
  }

  /** Called when nothing keeps the loop alive. */
  #onIdle() {
    // An unreferenced timer may still end a test. Without one, a second wait in which no test has moved is the last.
    const isStuck = this.#eventsWhenIdle === this.eventCount && pendingTimers().length === 0;
    this.#eventsWhenIdle = this.eventCount;
    if (isStuck) {
      const message = 'Promise resolution is still pending but the event loop has already resolved';
      this.end(testFailure(message, 'cancelledByParent'));
      return;
    }
    this.#idleTimer = setTimeout(() => {}, IDLE_WAIT);
    if (this.#waiting === undefined && this.reported === this.children.length) this.#cleanUp().then(() => this.end());
  }

  /**
   * Emits the summary, and resolves when the reporters have written it.
   * @param {Error} [reason] What unfinished tests fail with.
   */
  async end(reason) {
    if (this.isFinished) return;
    clearTimeout(this.#idleTimer);
    this.stop();
    this.#startWaiting();
    this.summarize(reason);
    if (!this.success && this.setsExitCode) process.exitCode = 1;
    for (const [event, listener] of this.#listeners) process.off(event, listener);
    await Promise.all([this.close(), this.teardown?.()]);
  }

  /** @type {(error: unknown, event: string) => void} */
  #takeUncaught(error, event) {
    const { node, hook, fail, isReporter } = currentOrigin() ?? {};
    if (!this.#isReady || isReporter) throw error;
    if (fail !== undefined && (hook !== undefined || !node?.isFinished)) return fail(testFailure(error, event));
    const { location } = hook ?? node ?? {};
    const file = location && require('node/path').relative(this.settings.cwd, location.file);
    const place = location ? ` at ${file}:${location.line}:${location.column}` : '';
    const what = `This activity created the error "${describeError(error)}"`;
    const subject = hook ? `Test hook "${hook.kind}"` : `Test "${node?.name}"`;
    this.failRun(
      node === undefined
        ? `Error: A resource generated asynchronous activity after the test ended. ${what} which triggered an ${event} event, caught by the test runner.`
        : `Error: ${subject}${place} generated asynchronous activity after the test ended. ${what} and would have caused the test to fail, but instead triggered an ${event} event.`,
    );
  }
}

/** @param {unknown} error */
function describeError(error) {
  try {
    return `${error}`;
  } catch {
    return show(error);
  }
}

module.exports = { Harness };
