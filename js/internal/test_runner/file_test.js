// One file of a run. It passes on the events of the file's tests, and is itself reported only if the file has no tests
// or fails outside them.

const { MAX_DELAY } = require('internal/test_runner/calls');
const { asFailure, testFailure } = require('internal/test_runner/failure');
const { launchFile } = require('internal/test_runner/launch');
const { TestNode } = require('internal/test_runner/test_node');
const { WireReader } = require('internal/test_runner/wire');
const { clearTimeout, setTimeout } = require('internal/timers/index');
const { resolve } = require('node/path');

/** The events that do not wait for earlier files. */
const IMMEDIATE = ['test:enqueue', 'test:dequeue', 'test:complete', 'test:log'];

/** How long past a time limit a file may stay silent. A file that is not stuck reports the timeout by itself. */
const GRACE = 2000;

/** How many characters of a file's output are kept while earlier files are still running. */
const MAX_HELD_TEXT = 32 << 20;

class FileTest extends TestNode {
  #plan;
  #workerIds;
  #onLoad;
  /** @type {TestEvent[]} Events that wait for earlier files. */
  #held = [];
  #heldText = 0;
  #unfinishedErrorLine = '';
  /** @type {any[]} The `test:start` events that have been passed on, and whose outcome has not. */
  #open = [];
  /** @type {Map<number, string>} The names of the tests that are running, by their ids. */
  #runningTests = new Map();
  /** @type {Map<number, number>} The time limits that are running in the file, by their ids. */
  #timeouts = new Map();
  /** @type {unknown} */
  #watchdog;
  #outcomes = 0;
  #hasStartedTests = false;
  #hasFailedTests = false;
  #hasSummary = false;
  /** @type {import('internal/test_runner/launch').RunningFile | undefined} */
  #running;

  /**
   * @param {TestRoot} root
   * @param {string} name
   * @param {TestRunPlan} plan
   * @param {Set<number>} workerIds Those that running files have.
   * @param {(text: string) => void} [onLoad] Reads the list of the modules that the file loads.
   */
  constructor(root, name, plan, workerIds, onLoad) {
    const location = { line: 1, column: 1, file: resolve(plan.cwd, name) };
    super('test', root, { name, options: {}, body: undefined, location });
    this.#plan = plan;
    this.#workerIds = workerIds;
    this.#onLoad = onLoad;
  }

  async execute() {
    let workerId = 1;
    while (this.#workerIds.has(workerId)) workerId++;
    this.#workerIds.add(workerId);
    try {
      let exit = await this.#runOnce(this.#plan, workerId);
      // No test has run, so little is done twice.
      if (exit.needsProcess && !this.#hasStartedTests && !this.isStopped) {
        exit = await this.#runOnce({ ...this.#plan, isolation: 'process' }, workerId);
      }
      if (exit.exitCode === 0) this.pass();
      else this.fail(this.#describeExit(exit));
    } catch (error) {
      this.fail(asFailure(error));
    }
    this.#workerIds.delete(workerId);
  }

  /** @type {(plan: TestRunPlan, workerId: number) => Promise<import('internal/test_runner/launch').FileExit>} */
  async #runOnce(plan, workerId) {
    const wire = new WireReader(
      (event) => this.#take(event),
      (text) => this.#takeText('test:stdout', text),
    );
    /** @type {((text: string) => void)[]} */
    const readers = [(text) => wire.read(text), (text) => this.#takeErrorText(text)];
    this.#running = launchFile(plan, this.name, workerId, this.#onLoad ? [...readers, this.#onLoad] : readers);
    this.#timeouts.clear();
    this.#resetWatchdog();
    // A file that is stopped in a system call may take any time to end, as may a child that holds its output.
    const exit = /** @type {any} */ (await this.untilStopped(this.#running.exited)) ?? { exitCode: null, signal: null };
    if (this.#unfinishedErrorLine !== '') this.#takeErrorText('\n');
    return exit;
  }

  stop() {
    super.stop();
    clearTimeout(this.#watchdog);
    this.#running?.stop();
  }

  /** @param {import('internal/test_runner/launch').FileExit} exit */
  #describeExit({ exitCode, signal, outOfMemory, needsProcess }) {
    const when = this.#whileRunning();
    let message = when ? `the file ended with ${signal ?? `the exit code ${exitCode}`}${when}` : 'test failed';
    if (outOfMemory) message = `the file ran out of memory${when}: ${outOfMemory}`;
    if (needsProcess) message = `${needsProcess} would affect other files${when}. Use --test-isolation=process`;
    const isExplained = this.#hasFailedTests && this.#hasSummary && !outOfMemory && !needsProcess;
    const failure = testFailure(message, isExplained ? 'subtestsFailed' : 'testCodeFailure');
    return Object.assign(failure, { exitCode, signal });
  }

  #whileRunning() {
    const name = [...this.#runningTests.values()].at(-1);
    return name === undefined ? '' : ` while "${name}" was running`;
  }

  /** Code that never returns to the event loop cannot time itself out, so the runner stops a file that is silent. */
  #resetWatchdog() {
    clearTimeout(this.#watchdog);
    const timeouts = this.#timeouts.size > 0 ? this.#timeouts.values() : [this.#plan.timeout ?? Infinity].values();
    const timeout = timeouts.reduce((least, next) => Math.min(least, next));
    if (timeout + GRACE > MAX_DELAY || this.isStopped) return;
    this.#watchdog = setTimeout(() => {
      this.cancel(testFailure(`file timed out after ${timeout}ms${this.#whileRunning()}`, 'testTimeoutFailure'));
    }, timeout + GRACE);
  }

  /** @param {TestEvent} event */
  #take(event) {
    const { type, data } = event;
    if (this.isFinished) return;
    if (type === 'timeout') {
      if (data.timeout === undefined) this.#timeouts.delete(data.id);
      else this.#timeouts.set(data.id, Number(data.timeout));
      return this.#resetWatchdog();
    }
    data.entryFile = this.location?.file;
    this.#hasStartedTests ||= type === 'test:dequeue';
    if (type === 'test:dequeue') this.#runningTests.set(data.testId, data.name);
    else if (type === 'test:complete') this.#runningTests.delete(data.testId);
    else if (type === 'test:summary') this.#hasSummary = true;
    else if (type === 'test:fail' && data.todo === undefined) this.#hasFailedTests = true;
    if (IMMEDIATE.includes(type)) return this.root.emit(type, data);
    this.#held.push(event);
    this.root.reportChildren();
  }

  /** @type {(type: string, text: string) => void} */
  #takeText(type, text) {
    if (this.#heldText > MAX_HELD_TEXT) return;
    this.#heldText += text.length;
    const message = this.#heldText > MAX_HELD_TEXT ? '\n[The rest of this output was too long to keep.]\n' : text;
    this.#take({ type, data: { __proto__: null, file: this.name, message } });
  }

  /**
   * As in Node, each line of standard error is one event.
   * @param {string} text
   */
  #takeErrorText(text) {
    const lines = text.split('\n');
    lines[0] = this.#unfinishedErrorLine + lines[0];
    this.#unfinishedErrorLine = lines[lines.length - 1].length > MAX_HELD_TEXT ? '' : (lines.pop() ?? '');
    for (const line of lines) this.#takeText('test:stderr', `${line}\n`);
  }

  reportChildren() {
    this.#heldText = 0;
    for (const { type, data } of this.#held.splice(0)) {
      if (type === 'test:start') this.#open.push(data);
      if (type === 'test:pass' || type === 'test:fail') {
        this.#open.pop();
        this.#outcomes++;
        this.root.emitOutcome(type, data);
      } else {
        this.root.emit(type, data);
      }
    }
  }

  report() {
    // Reporters expect an outcome for each start, also when the file has ended in the middle of a suite.
    for (const start of this.#open.toReversed()) {
      const details = { __proto__: null, duration_ms: 0, type: 'suite' };
      const error = testFailure('the file ended first', 'subtestsFailed');
      const outcome = this.passed ? { details, skip: error.message } : { details: Object.assign(details, { error }) };
      this.root.emitOutcome(this.passed ? 'test:pass' : 'test:fail', {
        __proto__: null,
        ...start,
        testNumber: 1,
        ...outcome,
      });
    }
    if (this.#outcomes === 0 || (this.error !== null && this.error.failureType !== 'subtestsFailed')) super.report();
  }
}

module.exports = { FileTest };
