// `performance`. Every isolate of a process has the same time origin.
//
// Most programs only read the clock, so everything else is loaded by the method that needs it.

const { defineInterface, invalidThis, missingArguments } = require('internal/webidl/common');
const { EventTarget, defineEventHandler } = require('web/event_target');

const loop = internalBinding('event_loop');

let constructed = false;

class Performance extends EventTarget {
  constructor() {
    if (constructed) throw require('internal/webidl/interfaces').illegalConstructor();
    super();
    constructed = true;
  }

  now() {
    checkThis(this);
    return loop.now();
  }

  get timeOrigin() {
    checkThis(this);
    return internalBinding('process').timeOrigin();
  }

  toJSON() {
    checkThis(this);
    return { timeOrigin: this.timeOrigin };
  }

  /** @param {string} name @param {object} [options] */
  mark(name, options = undefined) {
    if (arguments.length === 0) throw missingArguments('name');
    return loadPart(this, 'user_timing').mark(name, options);
  }

  /** @param {string} name @param {string | object} [startOrOptions] @param {string} [endMark] */
  measure(name, startOrOptions = undefined, endMark = undefined) {
    if (arguments.length === 0) throw missingArguments('name');
    return loadPart(this, 'user_timing').measure(`${name}`, startOrOptions, endMark);
  }

  /** @param {string} [name] */
  clearMarks(name = undefined) {
    loadPart(this, 'timeline').clear('mark', name);
  }

  /** @param {string} [name] */
  clearMeasures(name = undefined) {
    loadPart(this, 'timeline').clear('measure', name);
  }

  clearResourceTimings() {
    loadPart(this, 'timeline').clear('resource');
  }

  getEntries() {
    return loadPart(this, 'timeline').find();
  }

  /** @param {string} name @param {string} [type] */
  getEntriesByName(name, type = undefined) {
    if (arguments.length === 0) throw missingArguments('name');
    return loadPart(this, 'timeline').find(type, `${name}`);
  }

  /** @param {string} type */
  getEntriesByType(type) {
    if (arguments.length === 0) throw missingArguments('type');
    return loadPart(this, 'timeline').find(`${type}`);
  }

  /** @param {number} size */
  setResourceTimingBufferSize(size) {
    if (arguments.length === 0) throw missingArguments('maxSize');
    loadPart(this, 'timeline').setResourceLimit(size >>> 0);
  }

  // The methods below are Node's additions. Packages call them unbound, so they do not check `this`.

  /** @param {Parameters<typeof import('internal/performance/resource').markResourceTiming>} args */
  markResourceTiming(...args) {
    return require('internal/performance/resource').markResourceTiming(...args);
  }

  /** @param {Function} fn @param {object} [options] */
  timerify(fn, options = undefined) {
    return require('internal/performance/timerify').timerify(fn, options);
  }

  /** @param {any} [first] @param {any} [second] */
  eventLoopUtilization(first = undefined, second = undefined) {
    return require('internal/performance/loop').utilizationOf(undefined, first, second);
  }

  get nodeTiming() {
    return require('internal/performance/loop').nodeTiming;
  }
}
defineEventHandler(Performance.prototype, 'resourcetimingbufferfull');
defineInterface(Performance);

const performance = new Performance();

/** @param {unknown} receiver */
function checkThis(receiver) {
  if (receiver !== performance) throw invalidThis('Performance');
}

/** @type {(receiver: unknown, name: string) => any} */
function loadPart(receiver, name) {
  checkThis(receiver);
  return require(`internal/performance/${name}`);
}

module.exports = { Performance, performance };
