// The histograms of node:perf_hooks.

const { invalidArgType, outOfRange, unsupported } = require('internal/errors/codes');
const { inspectMembers } = require('internal/inspect/members');
const { markCloneable } = require('internal/messaging/clone');
const { illegalConstructor } = require('internal/webidl/interfaces');
const { Buckets } = require('internal/performance/buckets');
const { clearInterval, setInterval } = require('internal/timers/index');
const { refuse } = require('internal/errors/unsupported');
const { validateInteger, validateNumber, validateObject } = require('internal/errors/validators');

const loop = internalBinding('event_loop');

const MAX_INT64 = 2n ** 63n - 1n;
const NANOS_PER_MS = 1e6;

/** @type {(histogram: Histogram) => InstanceType<typeof Buckets>} */
let bucketsOf;

class Histogram {
  #buckets;

  /** @param {InstanceType<typeof Buckets>} buckets */
  constructor(buckets) {
    if (!(buckets instanceof Buckets)) throw illegalConstructor();
    this.#buckets = buckets;
    markCloneable(this, 'internal/performance/histogram');
  }

  static {
    bucketsOf = (histogram) => histogram.#buckets;
  }

  get count() {
    return this.#buckets.count;
  }
  get exceeds() {
    return this.#buckets.exceeds;
  }
  get min() {
    return this.#buckets.min;
  }
  get max() {
    return this.#buckets.topAt(100);
  }
  get mean() {
    return this.#buckets.average((value) => value);
  }

  get stddev() {
    const { mean } = this;
    return Math.sqrt(this.#buckets.average((value) => (value - mean) ** 2));
  }

  /** @param {number} percentile */
  percentile(percentile) {
    validateNumber(percentile, 'percentile');
    if (!(percentile > 0 && percentile <= 100)) throw outOfRange('percentile', '> 0 && <= 100', percentile);
    return this.#buckets.topAt(percentile);
  }

  /** A Map of the values at percentiles 0, 50, 75, 87.5 and so on: each step halves the distance to 100. */
  get percentiles() {
    const { count, min } = this;
    const last = this.#buckets.startAt(100);
    const steps = new Map(count > 0 ? [[0, min]] : []);
    let value = min;
    for (let rest = 50; value < last; rest /= 2) {
      value = this.#buckets.startAt(100 - rest);
      steps.set(100 - rest, value);
    }
    return steps.set(100, last);
  }

  get countBigInt() {
    return BigInt(this.count);
  }
  get exceedsBigInt() {
    return BigInt(this.exceeds);
  }
  get minBigInt() {
    return this.count > 0 ? BigInt(this.min) : MAX_INT64;
  }
  get maxBigInt() {
    return BigInt(this.max);
  }
  get percentilesBigInt() {
    return new Map(Array.from(this.percentiles, ([percentile, value]) => [percentile, BigInt(value)]));
  }

  /** @param {number} percentile */
  percentileBigInt(percentile) {
    return BigInt(this.percentile(percentile));
  }

  reset() {
    this.#buckets.clear();
  }

  toJSON() {
    const { count, min, max, mean, exceeds, stddev } = this;
    return { count, min, max, mean, exceeds, stddev, percentiles: Object.fromEntries(this.percentiles) };
  }
}

class RecordableHistogram extends Histogram {
  /** @type {number | undefined} */
  #lastCall;

  /** @param {number | bigint} value */
  record(value) {
    bucketsOf(this).add(toPositive(value, 'val'));
  }

  /** Records the nanoseconds since the previous call. */
  recordDelta() {
    const now = loop.now();
    if (this.#lastCall !== undefined) bucketsOf(this).add(Math.ceil((now - this.#lastCall) * NANOS_PER_MS));
    this.#lastCall = now;
  }

  /** @param {RecordableHistogram} other */
  add(other) {
    if (!(other instanceof RecordableHistogram)) {
      throw invalidArgType('other', 'an instance of RecordableHistogram', other);
    }
    const { counts, exceeds } = bucketsOf(other);
    bucketsOf(this).add(Infinity, exceeds);
    for (const [value, times] of counts) bucketsOf(this).add(value, times);
  }
}

/** Samples the nanoseconds between the runs of an interval timer, which grow when the loop is late. */
class IntervalHistogram extends Histogram {
  #resolution;
  /** @type {object | undefined} */
  #timer;

  /**
   * @param {InstanceType<typeof Buckets>} buckets
   * @param {number} resolution
   */
  constructor(buckets, resolution) {
    super(buckets);
    this.#resolution = resolution;
  }

  enable() {
    if (this.#timer) return false;
    const sampler = new RecordableHistogram(bucketsOf(this));
    this.#timer = setInterval(() => sampler.recordDelta(), this.#resolution).unref();
    return true;
  }

  disable() {
    if (!this.#timer) return false;
    clearInterval(this.#timer);
    this.#timer = undefined;
    return true;
  }

  [Symbol.dispose]() {
    this.disable();
  }
}

/** @param {Record<string, any>} [options] */
function createHistogram(options = {}) {
  validateObject(options, 'options');
  for (const name of ['halfLife', 'threshold']) {
    if (options[name] !== undefined) throw unsupported(`The ${name} option of createHistogram`);
  }
  const { lowest: low = 1, highest: high = Number.MAX_SAFE_INTEGER, figures = 3 } = options;
  const lowest = toPositive(low, 'options.lowest');
  const highest = toPositive(high, 'options.highest');
  if (highest < 2 * lowest) throw outOfRange('options.highest', `>= ${2 * lowest}`, high);
  validateInteger(figures, 'options.figures', 1, 5);
  return new RecordableHistogram(new Buckets({ lowest, highest, figures }));
}

/** @param {Record<string, any>} [options] */
function monitorEventLoopDelay(options = {}) {
  validateObject(options, 'options');
  const { resolution = 10, samplePerIteration } = options;
  if (samplePerIteration) throw unsupported('The samplePerIteration option of monitorEventLoopDelay');
  validateInteger(resolution, 'options.resolution', 1);
  return new IntervalHistogram(new Buckets({ lowest: 1000, highest: Number.MAX_SAFE_INTEGER, figures: 3 }), resolution);
}

/** @type {(value: unknown, name: string) => number} */
function toPositive(value, name) {
  if (typeof value !== 'bigint') validateInteger(value, name, 1);
  else if (value < 1n || value > MAX_INT64) throw outOfRange(name, `>= 1 && <= ${MAX_INT64}`, value);
  return Number(value);
}

/** @param {Histogram} histogram As in Node, a clone shares the counts of its original. */
function serialize(histogram) {
  return [histogram instanceof RecordableHistogram, ...bucketsOf(histogram).share()];
}

/** @param {[boolean, import('internal/performance/buckets').Range, BigUint64Array]} description */
function deserialize([isRecordable, range, shared]) {
  return new (isRecordable ? RecordableHistogram : Histogram)(new Buckets(range, shared));
}

refuse(Histogram.prototype, 'histogram', [
  'burnRate',
  'ccdf',
  'cdf',
  'cliffsD',
  'cohensD',
  'countAt',
  'export',
  'ksTest',
  'linearBuckets',
  'logBuckets',
  'mannWhitneyTest',
  'meanCI',
  'percentileCI',
  'percentilesAt',
  'qrde',
  'welchTest',
]);
refuse(RecordableHistogram.prototype, 'histogram', ['recordCorrected', 'subtract']);
inspectMembers(Histogram, ['min', 'max', 'mean', 'exceeds', 'stddev', 'count', 'percentiles'], { title: 'Histogram' });

module.exports = { RecordableHistogram, createHistogram, deserialize, monitorEventLoopDelay, serialize };
