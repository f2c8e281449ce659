// The counts behind a histogram, in HdrHistogram's buckets. The width of a bucket doubles with each power of two, which
// keeps a fixed number of significant figures. Only the buckets in use take memory, until the histogram is cloned: from
// then on all the counts are in an array that the clones share.

/** The places in the shared array of the two totals, and of the first bucket. */
const COUNT = 0;
const EXCEEDS = 1;
const FIRST_BUCKET = 2;

/** @typedef {{ lowest: number, highest: number, figures: number }} Range */

class Buckets {
  /** @type {Map<number, number>} The count in each bucket, by the bucket's lowest value. */
  #counts = new Map();
  #count = 0;
  #exceeds = 0;
  #range;
  #shared;

  /**
   * @param {Range} range
   * @param {BigUint64Array} [shared]
   */
  constructor(range, shared) {
    const { lowest, highest, figures } = range;
    this.#range = range;
    this.#shared = shared;
    this.highest = highest;
    this.narrowest = 2 ** Math.floor(Math.log2(lowest));
    this.perDoubling = 2 ** (Math.ceil(Math.log2(2 * 10 ** figures)) - 1);
  }

  get count() {
    return this.#shared ? Number(this.#shared[COUNT]) : this.#count;
  }

  /** How many values were too high to be recorded. */
  get exceeds() {
    return this.#shared ? Number(this.#shared[EXCEEDS]) : this.#exceeds;
  }

  get counts() {
    if (this.#shared === undefined) return this.#counts;
    /** @type {Map<number, number>} */
    const counts = new Map();
    for (let index = 0; index < this.#shared.length - FIRST_BUCKET; index++) {
      const times = this.#shared[FIRST_BUCKET + index];
      if (times === 0n) continue;
      const doublings = Math.max(0, Math.floor(index / this.perDoubling) - 1);
      counts.set((index - doublings * this.perDoubling) * this.narrowest * 2 ** doublings, Number(times));
    }
    return counts;
  }

  /** @param {number} value */
  add(value, times = 1) {
    if (this.#shared) {
      const places = value > this.highest ? [EXCEEDS] : [this.#placeOf(value), COUNT];
      for (const place of places) Atomics.add(this.#shared, place, BigInt(times));
    } else if (value > this.highest) {
      this.#exceeds += times;
    } else {
      const start = value - (value % this.#widthAt(value));
      this.#counts.set(start, (this.#counts.get(start) ?? 0) + times);
      this.#count += times;
    }
  }

  clear() {
    this.#shared?.fill(0n);
    this.#counts.clear();
    this.#count = 0;
    this.#exceeds = 0;
  }

  /** @returns {[Range, BigUint64Array]} The arguments that make a clone. */
  share() {
    if (this.#shared === undefined) {
      this.#shared = new BigUint64Array(new SharedArrayBuffer(8 * (this.#placeOf(this.highest) + 1)));
      this.add(Infinity, this.#exceeds);
      for (const [start, times] of this.#counts) this.add(start, times);
      this.#counts.clear();
    }
    return [this.#range, this.#shared];
  }

  /** @param {number} value */
  #placeOf(value) {
    const width = this.#widthAt(value);
    return FIRST_BUCKET + Math.round(Math.log2(width / this.narrowest)) * this.perDoubling + Math.floor(value / width);
  }

  /**
   * The highest value of a percentile's bucket, or 0 if nothing is recorded.
   * @param {number} percent
   */
  topAt(percent) {
    const start = this.startAt(percent);
    return this.count > 0 ? start + this.#widthAt(start) - 1 : 0;
  }

  /**
   * The lowest value of a percentile's bucket, or 0 if nothing is recorded.
   * @param {number} percent
   */
  startAt(percent) {
    let rank = Math.max(1, Math.round((percent / 100) * this.count));
    const { counts } = this;
    for (const start of Float64Array.from(counts.keys()).sort()) {
      rank -= counts.get(start) ?? 0;
      if (rank <= 0) return start;
    }
    return 0;
  }

  get min() {
    return this.counts.keys().reduce((least, start) => Math.min(least, start), 2 ** 63);
  }

  /**
   * The mean of `term` over the recorded values, each taken as the middle of its bucket.
   * @param {(value: number) => number} term
   */
  average(term) {
    let sum = 0;
    for (const [start, times] of this.counts) sum += times * term(start + Math.floor(this.#widthAt(start) / 2));
    return sum / this.count;
  }

  /** @param {number} value */
  #widthAt(value) {
    return Math.max(this.narrowest, 2 ** Math.floor(Math.log2(value)) / this.perDoubling);
  }
}

module.exports = { Buckets };
