// `setTimeout` and `setInterval`. The engine sees only the earliest deadline. In the snapshot.

const { BUDGETED, KeepAlive, NEXT_TIMER, TIMEOUTS, enterContext, fields, getContext } = require('internal/loop/state');
const { SafeMap, apply } = require('internal/language/intrinsics');
const { afterCallback } = require('internal/loop/ticks');
const { TimerHeap } = require('internal/timers/heap');
const { clearImmediate, setImmediate } = require('internal/timers/immediate');
const { validateFunction } = require('internal/errors/validators');

const binding = internalBinding('event_loop');
const budget = internalBinding('budget');

const MAX_DELAY = 2 ** 31 - 1;

/** @type {InstanceType<typeof TimerHeap<Timer>>} */
const heap = new TimerHeap();
/** @type {Map<string, Timer>} The timers whose `Timeout` has been converted to a number, by that number. */
const numbered = new SafeMap();
let lastId = 0;
let lastOrder = 0;
/** When the timer phase began. Timers that fall due later wait for the next phase, so that I/O gets its turn. */
let phaseStart = 0;
/** The id of the timer whose callback is running. */
let firingId = 0;

/** The state behind a `Timeout`. */
class Timer extends KeepAlive {
  id = ++lastId;
  due = 0;
  order = 0;
  heapIndex = -1;
  cleared = false;
  context = getContext();

  /**
   * @param {Function} callback
   * @param {number} delay
   * @param {unknown[]} args
   * @param {boolean} repeats
   */
  constructor(callback, delay, args, repeats) {
    super();
    this.callback = callback;
    this.delay = delay;
    this.args = args;
    this.repeats = repeats;
    this.timeout = this.newHandle();
    this.arm();
  }

  newHandle() {
    return new Timeout(this);
  }

  /** @param {number} [start] When the delay begins. */
  arm(start = binding.now()) {
    if (fields[BUDGETED] > 0 && !this.active) budget.addTimer();
    heap.remove(this);
    this.due = start + this.delay;
    this.order = ++lastOrder;
    heap.insert(this);
    this.#changed(true);
  }

  disarm() {
    if (fields[BUDGETED] > 0 && this.active) budget.removeTimer();
    heap.remove(this);
    if (numbered.size > 0) numbered.delete(`${this.id}`);
    this.#changed(false);
  }

  /** @param {boolean} active */
  #changed(active) {
    if (!this.repeats) fields[TIMEOUTS] += +active - +this.active;
    this.setActive(active);
    fields[NEXT_TIMER] = heap.first()?.due ?? Infinity;
  }
}

/** @type {(value: unknown) => Timer | undefined} */
let timerOf;

class Timeout {
  #timer;

  static {
    timerOf = (value) => (typeof value === 'object' && value !== null && #timer in value ? value.#timer : undefined);
  }

  /** @param {Timer} timer */
  constructor(timer) {
    this.#timer = timer;
  }

  ref() {
    this.#timer.setReferenced(true);
    return this;
  }

  unref() {
    this.#timer.setReferenced(false);
    return this;
  }

  hasRef() {
    return this.#timer.referenced;
  }

  refresh() {
    const timer = this.#timer;
    if (timer.cleared) return this;
    // A timer that has finished starts anew, in the context of the code that refreshes it.
    if (!timer.active && timer.id !== firingId) timer.context = getContext();
    timer.arm();
    return this;
  }

  /** Private in Node, but Next.js copies it from one timer to another, so that both fire in one turn. */
  get _idleStart() {
    return this.#timer.due - this.#timer.delay;
  }

  set _idleStart(start) {
    if (this.#timer.active && Number.isFinite(start)) this.#timer.arm(start);
  }

  /** Private in Node, but it is how packages ask whether a timer is over. */
  get _destroyed() {
    return !this.#timer.active && (this.#timer.cleared || this.#timer.id !== firingId);
  }

  close() {
    clearTimeout(this);
    return this;
  }

  [Symbol.dispose]() {
    clearTimeout(this);
  }

  [Symbol.toPrimitive]() {
    const timer = this.#timer;
    if (timer.active) numbered.set(`${timer.id}`, timer);
    return timer.id;
  }
}

/**
 * @param {Function} callback
 * @param {any} delay
 * @param {unknown[]} args
 * @param {boolean} repeats
 */
function startTimer(callback, delay, args, repeats) {
  validateFunction(callback, 'callback');
  delay *= 1;
  if (delay > MAX_DELAY) {
    const message = `${delay} does not fit into a 32-bit signed integer.\nTimeout duration was set to 1.`;
    require('internal/errors/warnings').emitWarning(message, 'TimeoutOverflowWarning');
  }
  return new Timer(callback, delay >= 1 && delay <= MAX_DELAY ? delay | 0 : 1, args, repeats).timeout;
}

/** @type {(callback: Function, delay?: number, ...args: unknown[]) => Timeout} */
function setTimeout(callback, delay, ...args) {
  return startTimer(callback, delay, args, false);
}

/** @type {(callback: Function, delay?: number, ...args: unknown[]) => Timeout} */
function setInterval(callback, delay, ...args) {
  return startTimer(callback, delay, args, true);
}

/** @param {unknown} timeout A `Timeout`, or the number that it converts to. */
function clearTimeout(timeout) {
  const timer =
    typeof timeout === 'number' || typeof timeout === 'string' ? numbered.get(`${timeout}`) : timerOf(timeout);
  if (timer === undefined) return;
  timer.cleared = true;
  timer.disarm();
}

/** @param {unknown} timeout */
function clearInterval(timeout) {
  clearTimeout(timeout);
}

/** @param {boolean} resuming Whether the engine is continuing this phase after a callback has thrown. */
function runTimers(resuming) {
  firingId = 0;
  if (!resuming) phaseStart = binding.now();
  for (let timer = heap.first(); timer !== undefined && timer.due <= phaseStart; timer = heap.first()) {
    if (timer.repeats) timer.arm();
    else timer.disarm();
    enterContext(timer.context);
    firingId = timer.id;
    apply(timer.callback, timer.timeout, timer.args);
    firingId = 0;
    afterCallback();
  }
}

function pendingTimers() {
  return heap.all();
}

module.exports = {
  clearImmediate,
  clearInterval,
  clearTimeout,
  pendingTimers,
  runTimers,
  setImmediate,
  setInterval,
  setTimeout,
};
