// What tests, suites, files and the root have in common: an outcome, hooks, and children that take turns to run.
//
// A node is declared, started (which queues it in its parent), run, finished, and at last reported: see `report.js`.

const { readTimeout, runAs } = require('internal/test_runner/calls');
const { readConcurrency, readExpectedFailure, readReason, readTags } = require('internal/test_runner/declaration');
const { aborted, causeOf, testFailure, timedOut } = require('internal/test_runner/failure');
const { Hook } = require('internal/test_runner/hook');
const { announce, announceOutcome, reportInOrder } = require('internal/test_runner/report');
const { Selection } = require('internal/test_runner/selection');
const { validateAbortSignal } = require('internal/errors/validators');

const loop = internalBinding('event_loop');

/** @type {readonly string[]} */
const NO_TAGS = Object.freeze([]);

class TestNode {
  /** @type {readonly string[]} */
  tags;
  /** @type {number} */
  timeout;
  /** @type {number} */
  concurrency;
  /** @type {number} */
  nesting;
  /** @type {TestRoot} */
  root;
  /** @type {TestNode[]} The children that have been started and not left out, in that order. */
  children = [];
  /** How many of the children have been given a turn, how many are running, and how many have been reported. */
  dequeued = 0;
  running = 0;
  reported = 0;
  /** @type {Record<HookKind, TestHook[]>} */
  hooks = { before: [], after: [], beforeEach: [], afterEach: [] };
  /** @type {unknown[]} */
  diagnostics = [];
  /** @type {any} */
  error = null;
  passed = false;
  isFinished = false;
  /** Whether `test:start` has been emitted. */
  isOpened = false;
  /** The node's position among its parent's children, from 1. */
  number = 0;
  /** @type {number | undefined} */
  startTime;
  duration = 0;
  /** @type {{ signal: any, abort(): void } | undefined} */
  #controller;
  #isStopped = false;
  #stopped = Promise.withResolvers();
  #finished = Promise.withResolvers();
  /** @type {Disposable | undefined} */
  #abortListener;
  #outerSignal;

  /**
   * @param {'root' | 'suite' | 'test'} type
   * @param {TestNode | undefined} parent
   * @param {TestDeclaration} declaration
   * @param {TestSettings} [settings] Only the root is given these.
   */
  constructor(type, parent, { name, options, location }, settings = parent?.root.settings ?? { cwd: '/' }) {
    this.type = type;
    this.parent = parent;
    this.name = name;
    this.location = location;
    this.root = parent?.root ?? /** @type {any} */ (this);
    /** @type {number} */
    this.id = parent === undefined ? 0 : ++this.root.lastId;
    this.nesting = parent?.parent === undefined ? 0 : parent.nesting + 1;
    /** @type {string | undefined} */
    this.entryFile = parent?.entryFile;
    this.concurrency = readConcurrency(options.concurrency, parent?.concurrency ?? 1, Infinity);
    const inherited = parent?.timeout ?? Infinity;
    const usualTimeout = inherited === Infinity ? (settings.timeout ?? Infinity) : inherited;
    this.timeout = readTimeout(options.timeout, type === 'test' ? usualTimeout : Infinity);
    this.skip = readReason(options.skip);
    /** @type {string | true | undefined} */
    this.todo = readReason(options.todo) ?? (parent?.todo === undefined ? undefined : true);
    /** @type {{ label?: string, match?: unknown } | undefined} */
    this.expectedFailure = readExpectedFailure(options.expectFailure) ?? parent?.expectedFailure;
    this.tags = readTags(options.tags, parent?.tags ?? NO_TAGS);
    validateAbortSignal(options.signal, 'options.signal');
    this.#outerSignal = options.signal;
    /** @type {InstanceType<typeof Selection>} */
    this.selection = new Selection(settings, parent, name, options.only);
    if (this.selection.isOnlyIgnored) {
      this.diagnostics.push("'only' and 'runOnly' require the --test-only command-line option.");
    }
  }

  /** @returns {string} */
  get fullName() {
    return this.parent?.parent === undefined ? this.name : `${this.parent.fullName} > ${this.name}`;
  }

  /** Aborts when the node is cancelled or has ended. */
  get signal() {
    const controller = (this.#controller ??= new (require('web/abort').AbortController)());
    if (this.#isStopped) controller.abort();
    return controller.signal;
  }

  get finished() {
    return this.#finished.promise;
  }

  get isStopped() {
    return this.#isStopped;
  }

  /** What the node's function and its `before` and `after` hooks are given. */
  get context() {
    return {};
  }

  /** Whether a test that is declared now can still become a child. */
  get takesChildren() {
    return !this.isFinished;
  }

  /** Does the node's own work. Never rejects. */
  async execute() {}

  /** Emits the node's outcome, when all before it have been reported. */
  report() {
    announceOutcome(this);
  }

  /** Emits what can be reported of the node's children by now. */
  reportChildren() {
    reportInOrder(this);
  }

  /**
   * Starts a child that has just been declared.
   * @type {(child: TestNode) => Promise<unknown>}
   */
  adopt(child) {
    return this.startChild(child);
  }

  /**
   * Queues a child, which runs at once if there is room. The result resolves when the child has finished.
   * @type {(child: TestNode) => Promise<unknown>}
   */
  startChild(child) {
    if (child.error === null && child.selection.isExcluded) return Promise.resolve();
    child.number = this.children.push(child);
    announce(child, 'test:enqueue');
    this.runQueued();
    return child.finished;
  }

  runQueued() {
    while (!this.#isStopped && this.running < this.concurrency && this.dequeued < this.children.length) {
      const child = this.children[this.dequeued++];
      if (child.isFinished) continue;
      this.running++;
      runAs(undefined, () => child.#run());
    }
  }

  async #run() {
    announce(this, 'test:dequeue');
    this.startTime = loop.now();
    const signal = this.#outerSignal;
    if (signal?.aborted) this.cancel(aborted(signal));
    else if (signal) {
      this.#abortListener = require('internal/events/abort').addAbortListener(signal, () =>
        this.cancel(aborted(signal)),
      );
    }
    // Without this wait, a long queue of cancelled tests would be finished by recursion.
    await (this.#isStopped ? undefined : this.execute());
    this.finish();
  }

  /** Resolves when every child has finished, including those that start meanwhile. */
  async childrenFinished() {
    for (const child of this.children) {
      if (!child.isFinished) await child.finished;
    }
  }

  /**
   * Settles as `work` does, or resolves as soon as the node is stopped.
   * @param {unknown} work
   */
  untilStopped(work) {
    return Promise.race([work, this.#stopped.promise]);
  }

  /** Starts the node's time limit, and returns the function that ends the limit. */
  startOwnTimeout() {
    return this.root.startTimeout(this.timeout, () => this.cancel(timedOut(this.timeout)));
  }

  /** @type {(kind: HookKind, location: TestLocation | undefined, body: unknown, options?: object) => void} */
  addHook(kind, location, body, options) {
    const hook = new Hook(this, kind, location, body, options);
    this.hooks[kind].push(hook);
    if (kind === 'before' && this.type !== 'suite') hook.run(this.context).catch((error) => this.fail(error));
  }

  /**
   * The hooks that run around each child test: the outermost first before the test, and last after it.
   * @type {(kind: 'beforeEach' | 'afterEach') => TestHook[]}
   */
  hooksForEach(kind) {
    const outer = this.parent?.hooksForEach(kind) ?? [];
    return kind === 'beforeEach' ? [...outer, ...this.hooks[kind]] : [...this.hooks[kind], ...outer];
  }

  pass() {
    if (this.error !== null) return;
    this.passed = this.expectedFailure === undefined || this.skip !== undefined || this.type === 'suite';
    if (!this.passed) this.error = testFailure('test was expected to fail but passed', 'expectedFailure');
  }

  /**
   * Only the first failure counts.
   * @param {any} error
   */
  fail(error) {
    if (this.error !== null || this.isFinished) return;
    this.error = error;
    this.passed = this.expectedFailure !== undefined && this.type === 'test';
    if (this.expectedFailure?.match === undefined) return;
    try {
      require('node/assert').throws(() => {
        throw causeOf(error);
      }, this.expectedFailure.match);
    } catch (mismatch) {
      this.passed = false;
      const message = 'The test failed, but the error did not match the expected validation';
      this.error = Object.assign(testFailure(message, 'testCodeFailure'), { cause: mismatch });
    }
  }

  /**
   * Fails the node, and stops waiting for its function and its children.
   * @param {unknown} error
   */
  cancel(error) {
    this.fail(error);
    this.stop();
  }

  stop() {
    this.#isStopped = true;
    this.#stopped.resolve(undefined);
    this.#controller?.abort();
  }

  /**
   * Cancels the children that have not finished, and settles the node's outcome.
   * @param {Error} [reason] What those children fail with.
   */
  finish(reason) {
    if (this.isFinished) return;
    this.stop();
    this.#abortListener?.[Symbol.dispose]();
    for (const child of this.children) {
      if (child.isFinished) continue;
      child.fail(reason ?? testFailure('test did not finish before its parent and was cancelled', 'cancelledByParent'));
      child.finish(reason);
    }
    const failed = this.children.filter((child) => !child.passed && child.todo === undefined).length;
    if (failed > 0) this.fail(testFailure(`${failed} subtest${failed > 1 ? 's' : ''} failed`, 'subtestsFailed'));
    this.isFinished = true;
    this.duration = this.startTime === undefined ? 0 : Math.round((loop.now() - this.startTime) * 1e6) / 1e6;
    this.#finished.resolve(undefined);
    if (this.parent === undefined) return;
    announce(this, 'test:complete');
    if (this.startTime !== undefined) this.parent.running--;
    this.root.reportChildren();
    this.parent.runQueued();
  }
}

module.exports = { TestNode };
