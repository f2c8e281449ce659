// The marks and measures of the User Timing standard: `performance.mark` and `performance.measure`.

const { structuredClone } = require('internal/messaging/clone');
const { coded } = require('internal/errors/codes');
const { domException } = require('internal/webidl/interfaces');
const { FROM_INSIDE, PerformanceEntry, defineEntry } = require('internal/performance/entry');
const { buffered, record } = require('internal/performance/timeline');
const { validateNumber } = require('internal/errors/validators');
const { missingArguments, toDictionary } = require('internal/webidl/common');

const loop = internalBinding('event_loop');

class PerformanceMark extends PerformanceEntry {
  #detail;

  /**
   * @param {string} name
   * @param {object} [options]
   */
  constructor(name, options = undefined) {
    if (arguments.length === 0) throw missingArguments('name');
    const text = `${name}`;
    const { detail, startTime = loop.now() } = toDictionary(options, 'options');
    super(FROM_INSIDE, { name: text, entryType: 'mark', startTime: toTimestamp(startTime, 'startTime'), duration: 0 });
    this.#detail = cloneDetail(detail);
  }

  get detail() {
    return this.#detail;
  }

  toJSON() {
    return { ...super.toJSON(), detail: this.#detail };
  }
}

class PerformanceMeasure extends PerformanceEntry {
  #detail;

  /** @param {[key: symbol, fields: import('internal/performance/entry').Entry, detail: unknown]} args */
  constructor(...args) {
    super(args[0], args[1]);
    this.#detail = cloneDetail(args[2]);
  }

  get detail() {
    return this.#detail;
  }

  toJSON() {
    return { ...super.toJSON(), detail: this.#detail };
  }
}

/** @type {(name: string, options?: object) => PerformanceMark} */
function mark(name, options) {
  return record(new PerformanceMark(name, options));
}

/** @type {(name: string, startOrOptions: any, endMark?: string) => PerformanceMeasure} */
function measure(name, startOrOptions, endMark) {
  const hasOptions = startOrOptions == null || Object(startOrOptions) === startOrOptions;
  const { detail, duration, end, start } = hasOptions
    ? (startOrOptions ?? {})
    : /** @type {any} */ ({ start: `${startOrOptions}` });
  if (hasOptions && (start !== undefined || end !== undefined)) {
    if (endMark !== undefined) throw invalidOptions('endMark must not be specified');
    if (start !== undefined && end !== undefined && duration !== undefined) {
      throw invalidOptions('Must not have options.start, options.end, and options.duration specified');
    }
  }

  const length = duration === undefined ? undefined : toTimestamp(duration, 'options.duration');
  let startTime = start === undefined ? undefined : timeOf(start);
  let endTime;
  if (endMark !== undefined) endTime = timeOf(`${endMark}`);
  else if (end !== undefined) endTime = timeOf(end);
  if (length !== undefined && startTime !== undefined) endTime = startTime + length;
  else if (length !== undefined && endTime !== undefined) startTime = endTime - length;
  startTime ??= 0;
  const fields = { name, entryType: 'measure', startTime, duration: (endTime ?? loop.now()) - startTime };
  return record(new PerformanceMeasure(FROM_INSIDE, fields, detail));
}

/** @param {unknown} mark A time, or the name of a mark or of a milestone of `performance.nodeTiming`. */
function timeOf(mark) {
  if (typeof mark === 'number') return toTimestamp(mark, 'mark');
  const name = `${mark}`;
  const latest = buffered('mark').findLast((entry) => entry.name === name);
  if (latest !== undefined) return latest.startTime;
  const { MILESTONES, milestonesOf } = require('internal/performance/loop');
  if (MILESTONES.includes(name)) return milestonesOf()[name];
  throw domException(`The "${name}" performance mark has not been set`, 'SyntaxError');
}

/** @type {(time: any, name: string) => number} */
function toTimestamp(time, name) {
  validateNumber(time, name);
  if (!(time >= 0 && time < Infinity)) {
    throw coded(TypeError, 'ERR_PERFORMANCE_INVALID_TIMESTAMP', `${time} is not a valid timestamp`);
  }
  return time;
}

/** @param {unknown} detail */
function cloneDetail(detail) {
  return detail == null ? null : structuredClone(detail);
}

/** @param {string} message */
function invalidOptions(message) {
  return coded(TypeError, 'ERR_PERFORMANCE_MEASURE_INVALID_OPTIONS', message);
}

for (const Class of [PerformanceMark, PerformanceMeasure]) defineEntry(Class);

module.exports = { PerformanceMark, PerformanceMeasure, mark, measure };
