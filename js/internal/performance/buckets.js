// The counts behind a histogram, in HdrHistogram's buckets. The width of a bucket doubles with each power of two, which
// keeps a fixed number of significant figures. Only the buckets in use take memory.

class Buckets {
  /** @type {Map<number, number>} The count in each bucket, by the bucket's lowest value. */
  counts = new Map();
  count = 0;
  /** How many values were too high to be recorded. */
  exceeds = 0;

  /** @param {{ lowest: number, highest: number, figures: number }} range */
  constructor({ lowest, highest, figures }) {
    this.highest = highest;
    this.narrowest = 2 ** Math.floor(Math.log2(lowest));
    this.perDoubling = 2 ** (Math.ceil(Math.log2(2 * 10 ** figures)) - 1);
  }

  /** @param {number} value */
  add(value, times = 1) {
    if (value > this.highest) {
      this.exceeds += times;
      return;
    }
    const start = value - (value % this.#widthAt(value));
    this.counts.set(start, (this.counts.get(start) ?? 0) + times);
    this.count += times;
  }

  clear() {
    this.counts.clear();
    this.count = 0;
    this.exceeds = 0;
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
    for (const start of Float64Array.from(this.counts.keys()).sort()) {
      rank -= this.counts.get(start) ?? 0;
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
