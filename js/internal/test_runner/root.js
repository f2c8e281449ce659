// The root of a tree of tests: it holds the settings and the counts, and sends the events to a sink.

const { runAs } = require('internal/test_runner/calls');
const { TestContext } = require('internal/test_runner/context');
const { isCancellation } = require('internal/test_runner/failure');
const { announceDiagnostic } = require('internal/test_runner/report');
const { TestNode } = require('internal/test_runner/test_node');
const { clearTimeout, setTimeout } = require('internal/timers/index');

const REPORTER = { isReporter: true };

/** The names of the counts, each with its word in the summary. */
const SUMMARY = /** @type {const} */ ([
  ['tests', 'tests'],
  ['suites', 'suites'],
  ['passed', 'pass'],
  ['failed', 'fail'],
  ['cancelled', 'cancelled'],
  ['skipped', 'skipped'],
  ['todo', 'todo'],
]);

class Root extends TestNode {
  lastId = 0;
  eventCount = 0;
  success = true;
  counts = {
    __proto__: null,
    tests: 0,
    failed: 0,
    passed: 0,
    cancelled: 0,
    skipped: 0,
    todo: 0,
    topLevel: 0,
    suites: 0,
  };
  /** Whether the totals are left for the reader of the events to print, as a run of many files has its own. */
  omitsTotals = false;
  #sink;
  #lastTimeoutId = 0;
  /** @type {object} */
  #context = new TestContext(this);
  /** @type {InstanceType<typeof import('internal/test_runner/snapshots').Snapshots> | undefined} */
  #snapshots;

  /**
   * @param {TestSettings} settings
   * @param {TestSink} sink
   * @param {string} [entryFile] The file whose tests these are.
   */
  constructor(settings, sink, entryFile) {
    const location = entryFile === undefined ? undefined : { line: 1, column: 1, file: entryFile };
    super('root', undefined, { name: '<root>', options: {}, body: undefined, location }, settings);
    this.settings = settings;
    this.#sink = sink;
    this.entryFile = entryFile;
    this.startTime = internalBinding('event_loop').now();
  }

  get context() {
    return this.#context;
  }

  get snapshots() {
    this.#snapshots ??= new (require('internal/test_runner/snapshots').Snapshots)(
      this.settings.updateSnapshots === true,
    );
    return this.#snapshots;
  }

  /** @type {(type: string, data?: object) => void} */
  emit(type, data) {
    this.eventCount++;
    runAs(REPORTER, () => this.#sink.emit(type, data));
  }

  /**
   * Counts a `test:pass` or a `test:fail`, and emits it.
   * @type {(type: string, data: any) => void}
   */
  emitOutcome(type, data) {
    const { counts } = this;
    const isExcused = data.skip !== undefined || data.todo !== undefined;
    if (data.nesting === 0) data.testNumber = ++counts.topLevel;
    if (type === 'test:fail' && data.todo === undefined) this.success = false;
    if (data.details.type === 'suite') counts.suites++;
    else {
      counts.tests++;
      if (isExcused) counts[data.skip === undefined ? 'todo' : 'skipped']++;
      else if (type === 'test:pass') counts.passed++;
      else counts[isCancellation(data.details.error) ? 'cancelled' : 'failed']++;
    }
    this.emit(type, data);
  }

  /**
   * Starts a time limit, and returns the function that ends the limit.
   * @type {(timeout: number, onTimeout: () => void) => () => void}
   */
  startTimeout(timeout, onTimeout) {
    if (timeout === Infinity && this.settings.timeout === undefined) return () => {};
    const id = ++this.#lastTimeoutId;
    this.#sink.noteTimeout?.(id, timeout);
    const timer = timeout === Infinity ? undefined : setTimeout(onTimeout, timeout);
    return () => {
      clearTimeout(timer);
      this.#sink.noteTimeout?.(id);
    };
  }

  /**
   * Fails the run for a reason that belongs to no test.
   * @param {string} message
   */
  failRun(message) {
    this.diagnostics.push(message);
    this.success = false;
    process.exitCode = 1;
  }

  /**
   * Cancels the tests that have not finished, and emits the summary.
   * @param {Error} [reason] What those tests fail with.
   */
  summarize(reason) {
    this.finish(reason);
    try {
      this.#snapshots?.save();
    } catch (error) {
      this.failRun(`Error: ${error.message}`);
    }
    const { counts, duration, location, success } = this;
    if (!this.omitsTotals) this.emit('test:plan', { __proto__: null, nesting: 0, count: counts.topLevel, ...location });
    const totals = [...SUMMARY.map(([name, word]) => `${word} ${counts[name]}`), `duration_ms ${duration}`];
    for (const message of [...this.diagnostics, ...(this.omitsTotals ? [] : totals)]) announceDiagnostic(this, message);
    this.emit('test:summary', { __proto__: null, success, counts, duration_ms: duration, file: location?.file });
  }

  /** Tells the sink that no more events will come. */
  close() {
    return runAs(REPORTER, () => this.#sink.end());
  }
}

module.exports = { REPORTER, Root };
