import { createHistogram, monitorEventLoopDelay, performance as imported, timerify } from 'node:perf_hooks';
import { deepEqual, equal, test, throws } from '../harness.mjs';

const names = (entries) => entries.map((entry) => entry.name);

function observed(options) {
  return new Promise((resolve) => {
    new PerformanceObserver((list, observer) => {
      observer.disconnect();
      resolve(list.getEntries());
    }).observe(options);
  });
}

test('marks are kept in the order of their times, until cleared', () => {
  equal(imported, performance);
  const detail = { answer: 42 };
  const late = performance.mark('late', { startTime: 30, detail });
  performance.mark('early', { startTime: 10 });
  detail.answer = 0;
  deepEqual(late.toJSON(), { name: 'late', entryType: 'mark', startTime: 30, duration: 0, detail: { answer: 42 } });
  performance.mark('gone');
  performance.clearMarks('gone');
  deepEqual(names(performance.getEntriesByType('mark')), ['early', 'late']);
  deepEqual(performance.getEntriesByName('late', 'measure'), []);
});

test('measures', () => {
  for (const [args, startTime, duration] of [
    [['early', 'late'], 10, 20],
    [[undefined, 'late'], 0, 30],
    [[{ start: 'early', duration: 5 }], 10, 5],
    [[{ end: 'late', duration: 5 }], 25, 5],
    [[{ start: 1, end: 3 }], 1, 2],
  ]) {
    const measure = performance.measure('measure', ...args);
    deepEqual([measure.startTime, measure.duration], [startTime, duration]);
  }
  performance.clearMeasures();
  deepEqual(names(performance.getEntries()), ['early', 'late']);
});

test('an observer gets its types, and past entries if it asks', async () => {
  const measures = observed({ entryTypes: ['measure'] });
  const marks = observed({ type: 'mark', buffered: true });
  performance.measure('one', 'early');
  performance.measure('two', 'late');
  deepEqual(names(await measures), ['one', 'two']);
  deepEqual(names(await marks), ['early', 'late']);
});

test('timerify reports calls', async () => {
  const histogram = createHistogram();
  const entries = observed({ type: 'function' });
  equal(await timerify(async function double(value) { return value * 2; }, { histogram })(21), 42);
  deepEqual((await entries).map((entry) => [entry.name, entry.detail]), [['double', [21]]]);
  equal(histogram.count, 1);
});

test('a histogram keeps three significant figures', () => {
  const histogram = createHistogram({ highest: 1e7 });
  for (const value of [1, 2, 3n, 1_000_000, 1e12]) histogram.record(value);
  const { count, exceeds, min, max, mean, maxBigInt } = histogram;
  deepEqual([count, exceeds, min, max, mean, maxBigInt], [4, 1, 1, 1_000_447, 250_049.5, 1_000_447n]);
  deepEqual([25, 50, 99].map((percent) => histogram.percentile(percent)), [1, 2, 1_000_447]);
  deepEqual(histogram.percentiles, new Map([[0, 1], [50, 2], [75, 3], [87.5, 999_936], [100, 999_936]]));
  const sum = createHistogram();
  sum.add(histogram);
  histogram.reset();
  deepEqual([sum.count, histogram.count, histogram.max, histogram.mean], [4, 0, 0, NaN]);
});

test('the loop monitor samples while it is enabled', async () => {
  const monitor = monitorEventLoopDelay({ resolution: 1 });
  deepEqual([monitor.enable(), monitor.enable()], [true, false]);
  while (monitor.count < 2) await new Promise((resolve) => setTimeout(resolve, 1));
  deepEqual([monitor.disable(), monitor.disable()], [true, false]);
});

test('bad arguments', () => {
  for (const [body, code] of [
    [() => new Performance(), 'ERR_ILLEGAL_CONSTRUCTOR'],
    [() => new PerformanceEntry(), 'ERR_ILLEGAL_CONSTRUCTOR'],
    [() => performance.mark(), 'ERR_MISSING_ARGS'],
    [() => performance.mark('a', { startTime: -1 }), 'ERR_PERFORMANCE_INVALID_TIMESTAMP'],
    [() => performance.measure('a', 'unknown'), DOMException.SYNTAX_ERR],
    [() => performance.measure('a', { start: 1, end: 2, duration: 1 }), 'ERR_PERFORMANCE_MEASURE_INVALID_OPTIONS'],
    [() => new PerformanceObserver(() => {}).observe({}), 'ERR_MISSING_ARGS'],
    [() => createHistogram().record(0), 'ERR_OUT_OF_RANGE'],
    [() => createHistogram().percentile(101), 'ERR_OUT_OF_RANGE'],
    [() => createHistogram({ figures: 6 }), 'ERR_OUT_OF_RANGE'],
  ]) throws(body, { code });
});
