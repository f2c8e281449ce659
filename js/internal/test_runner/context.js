// The `t` that the functions of tests, suites and hooks are given.

const { callerLocation, validateDelay } = require('internal/test_runner/calls');
const { declare } = require('internal/test_runner/declaration');
const { testFailure } = require('internal/test_runner/failure');
const { announceLog } = require('internal/test_runner/report');
const { validateFunction, validateObject, validateString } = require('internal/errors/validators');
const { clearTimeout, setTimeout } = require('internal/timers/index');

class SuiteContext {
  #node;

  /** @param {TestNode} node */
  constructor(node) {
    this.#node = node;
  }

  get name() {
    return this.#node.name;
  }

  get fullName() {
    return this.#node.fullName;
  }

  get filePath() {
    return this.#node.entryFile;
  }

  get signal() {
    return this.#node.signal;
  }

  get passed() {
    return this.#node.passed;
  }

  /** Failed tests are never run again, so every attempt is the first. */
  get attempt() {
    return 0;
  }

  /** @param {unknown} message */
  diagnostic(message) {
    this.#node.diagnostics.push(message);
  }

  /** @type {(message: string, data?: unknown) => void} */
  log(message, data) {
    validateString(message, 'message');
    announceLog(this.#node, message, data);
  }
}

class TestContext extends SuiteContext {
  #test;
  /** @type {object | undefined} */
  #assert;

  /** @param {TestNode & { plan?: { count(): void }, mocks?: object }} test */
  constructor(test) {
    super(test);
    this.#test = test;
  }

  get error() {
    return this.#test.error;
  }

  get tags() {
    return this.#test.tags;
  }

  get workerId() {
    return Number(process.env.NODE_TEST_WORKER_ID) || undefined;
  }

  get assert() {
    this.#assert ??= require('internal/test_runner/assertions').assertionsFor(this, this.#test.root, () =>
      this.#test.plan?.count(),
    );
    return this.#assert;
  }

  get mock() {
    this.#test.mocks ??= new (require('internal/test_runner/mock/tracker').MockTracker)();
    return this.#test.mocks;
  }

  /** @type {(count: number, options?: object) => void} */
  plan(count, options = {}) {
    if (this.#test.plan !== undefined) throw testFailure('cannot set plan more than once', 'testCodeFailure');
    this.#test.plan = new (require('internal/test_runner/plan').Plan)(count, options);
  }

  /** @param {unknown} value */
  runOnly(value) {
    this.#test.selection.runsOnly = Boolean(value);
  }

  /** @param {string} [reason] */
  skip(reason) {
    this.#test.skip = reason ?? true;
  }

  /** @param {string} [reason] */
  todo(reason) {
    this.#test.todo = reason ?? true;
  }

  /** @type {(...args: unknown[]) => Promise<unknown>} */
  test(...args) {
    const { Test, addChild } = require('internal/test_runner/test');
    this.#test.plan?.count();
    return addChild(this.#test, Test, declare(args, callerLocation()));
  }

  /** @type {(body: Function, options?: object) => void} */
  before(body, options) {
    this.#test.addHook('before', callerLocation(), body, options);
  }

  /** @type {(body: Function, options?: object) => void} */
  after(body, options) {
    this.#test.addHook('after', callerLocation(), body, options);
  }

  /** @type {(body: Function, options?: object) => void} */
  beforeEach(body, options) {
    this.#test.addHook('beforeEach', callerLocation(), body, options);
  }

  /** @type {(body: Function, options?: object) => void} */
  afterEach(body, options) {
    this.#test.addHook('afterEach', callerLocation(), body, options);
  }

  /** @type {(condition: () => unknown, options?: { interval?: number, timeout?: number }) => Promise<unknown>} */
  waitFor(condition, options = {}) {
    validateFunction(condition, 'condition');
    validateObject(options, 'options');
    const { interval = 50, timeout = 1000 } = options;
    validateDelay(interval, 'options.interval');
    validateDelay(timeout, 'options.timeout');
    return poll(condition, interval, timeout);
  }
}

/**
 * Calls `condition` until it neither throws nor rejects.
 * @type {(condition: () => unknown, interval: number, timeout: number) => Promise<unknown>}
 */
function poll(condition, interval, timeout) {
  const { promise, resolve, reject } = Promise.withResolvers();
  /** @type {ErrorOptions | undefined} */
  let lastFailure;
  let isLate = false;
  /** @type {unknown} */
  let pause;
  const deadline = setTimeout(() => {
    isLate = true;
    clearTimeout(pause);
    reject(new Error('waitFor() timed out', lastFailure));
  }, timeout);
  const attempt = async () => {
    try {
      resolve(await condition());
      clearTimeout(deadline);
    } catch (cause) {
      lastFailure = { cause };
      if (!isLate) pause = setTimeout(attempt, interval);
    }
  };
  attempt();
  return promise;
}

module.exports = { SuiteContext, TestContext };
