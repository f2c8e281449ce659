// The clock behind `mock.timers`, which moves only when it is told to, and the timers that wait on it.

const { MAX_DELAY } = require('internal/test_runner/calls');
const { TimerHeap } = require('internal/timers/heap');

/** What the mocked `setTimeout`, `setInterval` and `setImmediate` return. */
class Timeout {
  due = 0;
  heapIndex = -1;
  isCleared = false;
  #clock;

  /**
   * @param {Clock} clock
   * @param {number} order Decides between timers that are due together.
   * @param {() => void} fire
   * @param {number} delay
   * @param {boolean} repeats
   */
  constructor(clock, order, fire, delay, repeats) {
    this.#clock = clock;
    this.order = order;
    this.fire = fire;
    this.delay = delay;
    this.repeats = repeats;
  }

  // A mocked timer never keeps the loop alive, so these three have nothing to change.
  hasRef() {
    return true;
  }

  ref() {
    return this;
  }

  unref() {
    return this;
  }

  refresh() {
    if (!this.isCleared) this.#clock.arm(this, this.#clock.now + this.delay);
    return this;
  }

  close() {
    this.isCleared = true;
    this.#clock.disarm(this);
    return this;
  }

  [Symbol.dispose]() {
    this.close();
  }

  [Symbol.toPrimitive]() {
    return this.order;
  }
}

class Clock {
  /** @type {InstanceType<typeof TimerHeap<Timeout>>} */
  #heap = new TimerHeap();
  #lastOrder = 0;

  /** @param {number} now */
  constructor(now) {
    this.now = now;
  }

  /** @type {(fire: () => void, delay: unknown, repeats?: boolean) => Timeout} */
  setTimer(fire, delay, repeats = false) {
    const wanted = Number(delay) > MAX_DELAY ? 1 : Number(delay) || 0;
    // An interval of no length would never let `advance` return.
    return this.#add(fire, Math.max(wanted, repeats ? 1 : 0), repeats);
  }

  /**
   * An immediate is due before any timer that is set at the same time.
   * @param {() => void} fire
   */
  setImmediate(fire) {
    return this.#add(fire, -1, false);
  }

  /** @type {(fire: () => void, delay: number, repeats: boolean) => Timeout} */
  #add(fire, delay, repeats) {
    return new Timeout(this, ++this.#lastOrder, fire, delay, repeats).refresh();
  }

  /** @type {(timer: Timeout, due: number) => void} */
  arm(timer, due) {
    this.#heap.remove(timer);
    timer.due = due;
    this.#heap.insert(timer);
  }

  /** @param {unknown} handle A timer, or the number that it converts to. Anything else is ignored. */
  clear(handle) {
    const timer = typeof handle === 'number' ? this.#heap.all().find(({ order }) => order === handle) : handle;
    if (timer instanceof Timeout) timer.close();
  }

  /** @param {Timeout} timer */
  disarm(timer) {
    this.#heap.remove(timer);
  }

  /**
   * As in Node, the time jumps first, so the callbacks all see the final time.
   * @param {number} duration
   */
  advance(duration) {
    this.now += duration;
    for (let timer = this.#heap.first(); timer !== undefined && timer.due <= this.now; timer = this.#heap.first()) {
      if (timer.repeats) this.arm(timer, timer.due + timer.delay);
      else this.#heap.remove(timer);
      timer.fire();
    }
  }

  /** Advances to when the last of the present timers is due. */
  advanceToLast() {
    this.advance(this.#heap.all().reduce((latest, { due }) => Math.max(latest, due), this.now) - this.now);
  }
}

module.exports = { Clock };
