// The interfaces of Performance Timeline, User Timing and Resource Timing.

const { PerformanceEntry } = require('internal/performance/entry');
const { PerformanceObserver, PerformanceObserverEntryList } = require('internal/performance/observer');
const { PerformanceResourceTiming } = require('internal/performance/resource');
const { PerformanceMark, PerformanceMeasure } = require('internal/performance/user_timing');

module.exports = {
  PerformanceEntry,
  PerformanceMark,
  PerformanceMeasure,
  PerformanceObserver,
  PerformanceObserverEntryList,
  PerformanceResourceTiming,
};
