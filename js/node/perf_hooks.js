// node:perf_hooks: the `performance` global, its entry classes, and histograms.

const { defineLazily } = require('internal/language/lazy');
const { refuse } = require('internal/errors/unsupported');
const { Performance, performance } = require('web/performance');

const GC_CONSTANTS = {
  MAJOR: 4,
  MINOR: 1,
  MINOR_MARK_SWEEP: 2,
  INCREMENTAL: 8,
  WEAKCB: 16,
  FLAGS_NO: 0,
  FLAGS_CONSTRUCT_RETAINED: 2,
  FLAGS_FORCED: 4,
  FLAGS_SYNCHRONOUS_PHANTOM_PROCESSING: 8,
  FLAGS_ALL_AVAILABLE_GARBAGE: 16,
  FLAGS_ALL_EXTERNAL_MEMORY: 32,
  FLAGS_SCHEDULE_IDLE: 64,
};

module.exports = {
  Performance,
  performance,
  constants: Object.fromEntries(
    Object.entries(GC_CONSTANTS).map(([name, value]) => [`NODE_PERFORMANCE_GC_${name}`, value]),
  ),
  eventLoopUtilization: performance.eventLoopUtilization,
  timerify: performance.timerify,
  /** @param {object} [options] */
  createHistogram: (options) => require('internal/performance/histogram').createHistogram(options),
  /** @param {object} [options] */
  monitorEventLoopDelay: (options) => require('internal/performance/histogram').monitorEventLoopDelay(options),
};
defineLazily(
  module.exports,
  {
    'web/performance_timeline': [
      'PerformanceEntry',
      'PerformanceMark',
      'PerformanceMeasure',
      'PerformanceObserver',
      'PerformanceObserverEntryList',
      'PerformanceResourceTiming',
    ],
  },
  true,
);
refuse(module.exports, 'perf_hooks', ['createSlidingWindowHistogram', 'importHistogram']);
