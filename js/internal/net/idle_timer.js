// A socket's idle timeout. Activity only moves a deadline, which the timer checks when it fires. A busy connection
// therefore never touches the timer heap, though its deadline moves with every request.

const { outOfRange } = require('internal/errors/codes');
const { enterContext, getContext } = require('internal/loop/state');
const { clearTimeout, setTimeout } = require('internal/timers/index');
const { validateNumber } = require('internal/errors/validators');

const clock = internalBinding('event_loop');

const MAX_DELAY = 2 ** 31 - 1;

class IdleTimer {
  #duration = 0;
  #deadline = Infinity;
  #firesAt = Infinity;
  /** @type {unknown} */
  #timeout;
  #onIdle;
  /** @type {AsyncContext} The context of the code that set the duration, or that was first active after a timeout. */
  #context;

  /** @param {() => void} onIdle */
  constructor(onIdle) {
    this.#onIdle = onIdle;
  }

  /**
   * Sets the timeout in milliseconds. Zero turns the timeout off.
   * @param {number} duration
   */
  set(duration) {
    this.#duration = duration;
    this.#context = duration === 0 ? undefined : getContext();
    this.touch();
  }

  touch() {
    if (this.#duration === 0) return;
    this.#deadline = clock.now() + this.#duration;
    if (this.#deadline >= this.#firesAt) return;
    if (this.#firesAt === Infinity) this.#context = getContext();
    this.#arm(this.#duration);
  }

  stop() {
    this.#duration = 0;
    this.#firesAt = Infinity;
    clearTimeout(this.#timeout);
  }

  /** @param {number} delay */
  #arm(delay) {
    clearTimeout(this.#timeout);
    this.#firesAt = this.#deadline;
    this.#timeout = setTimeout(() => this.#fire(), Math.ceil(delay)).unref();
  }

  #fire() {
    this.#firesAt = Infinity;
    if (this.#duration === 0) return;
    enterContext(this.#context);
    const left = this.#deadline - clock.now();
    if (left > 0) this.#arm(left);
    else this.#onIdle();
  }
}

/** @type {(milliseconds: any, name: string) => number} */
function checkDuration(milliseconds, name) {
  validateNumber(milliseconds, name);
  if (!(milliseconds >= 0 && milliseconds < Infinity)) {
    throw outOfRange(name, 'a non-negative finite number', milliseconds);
  }
  if (milliseconds <= MAX_DELAY) return milliseconds;
  const problem = `${milliseconds} does not fit into a 32-bit signed integer.`;
  const message = `${problem}\nTimer duration was truncated to ${MAX_DELAY}.`;
  require('internal/errors/warnings').emitWarning(message, 'TimeoutOverflowWarning');
  return MAX_DELAY;
}

module.exports = { IdleTimer, checkDuration };
