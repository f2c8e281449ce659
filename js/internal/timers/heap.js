// A binary heap from which any entry can be removed. In the snapshot.

/** @typedef {{ due: number, order: number, heapIndex: number }} Entry `heapIndex` is -1 outside the heap. */

/** @template {Entry} T */
class TimerHeap {
  /** @type {T[]} */
  #entries = [];

  /** @returns {T | undefined} */
  first() {
    return this.#entries.length > 0 ? this.#entries[0] : undefined;
  }

  /** Returns all entries, in no particular order. */
  all() {
    return this.#entries.slice();
  }

  /** @param {T} entry */
  insert(entry) {
    this.#settle(entry, this.#entries.length);
  }

  /** @param {T} entry */
  remove(entry) {
    const hole = entry.heapIndex;
    if (hole < 0) return;
    entry.heapIndex = -1;
    const last = this.#entries[this.#entries.length - 1];
    this.#entries.length--;
    if (last !== entry) this.#settle(last, hole);
  }

  /**
   * Moves the hole up or down to where the entry belongs, and fills it.
   * @param {T} entry
   * @param {number} hole
   */
  #settle(entry, hole) {
    const entries = this.#entries;
    while (hole > 0) {
      const parent = (hole - 1) >> 1;
      if (!precedes(entry, entries[parent])) break;
      this.#place(entries[parent], hole);
      hole = parent;
    }
    while (2 * hole + 1 < entries.length) {
      let child = 2 * hole + 1;
      if (child + 1 < entries.length && precedes(entries[child + 1], entries[child])) child++;
      if (!precedes(entries[child], entry)) break;
      this.#place(entries[child], hole);
      hole = child;
    }
    this.#place(entry, hole);
  }

  /**
   * @param {T} entry
   * @param {number} index
   */
  #place(entry, index) {
    this.#entries[index] = entry;
    entry.heapIndex = index;
  }
}

/** @type {(a: Entry, b: Entry) => boolean} */
function precedes(a, b) {
  return a.due < b.due || (a.due === b.due && a.order < b.order);
}

module.exports = { TimerHeap };
