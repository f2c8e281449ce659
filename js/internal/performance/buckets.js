// The counts behind a histogram, in HdrHistogram's buckets: their width doubles with each power of two,
// which keeps a fixed number of significant figures. Only the buckets in use take memory.

class Buckets {
  /** @type {Map<number, number>} By the lowest value of each bucket. */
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
    this.count = this.exceeds = 0;
  }

  /** @param {number} percent The result is the highest value of that percentile's bucket, or 0 if there is none. */
  topAt(percent) {
    const start = this.startAt(percent);
    return this.count > 0 ? start + this.#widthAt(start) - 1 : 0;
  }

  /** @param {number} percent The same for the lowest value. */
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

  /** @param {(value: number) => number} term It gets the middle of each bucket. */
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
