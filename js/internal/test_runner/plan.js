// `t.plan`: how many assertions and subtests a test must have.

const { validateDelay } = require('internal/test_runner/calls');
const { testFailure } = require('internal/test_runner/failure');
const { invalidArgType } = require('internal/errors/codes');
const { validateInteger, validateObject } = require('internal/errors/validators');
const { nextTick } = require('internal/loop/ticks');
const { clearTimeout, setTimeout } = require('internal/timers/index');

class Plan {
  #expected;
  #actual = 0;
  #wait;
  /** @type {((value?: unknown) => void) | undefined} */
  #onMet;
  /** @type {unknown} */
  #timer;

  /** @param {number} count @param {{ wait?: boolean | number }} options */
  constructor(count, options) {
    validateInteger(count, 'count', 0, 2 ** 32 - 1);
    validateObject(options, 'options');
    const { wait = false } = options;
    if (typeof wait === 'number') validateDelay(wait, 'options.wait');
    else if (typeof wait !== 'boolean') throw invalidArgType('options.wait', 'of type boolean or number', wait);
    this.#expected = count;
    this.#wait = wait;
  }

  count() {
    if (++this.#actual === this.#expected) this.#onMet?.();
  }

  /** Rejects if the plan is not met, after as long as the plan may wait. */
  async check() {
    // Node takes more microtasks to get here, and real tests make their last assertions in those.
    if (this.#actual < this.#expected) await new Promise((resolve) => nextTick(resolve));
    const expected = this.#expected;
    const wait = this.#wait;
    if (this.#actual === expected) return undefined;
    if (wait === false || this.#actual > expected) {
      throw testFailure(`plan expected ${expected} assertions but received ${this.#actual}`, 'testCodeFailure');
    }
    return new Promise((resolve, reject) => {
      this.#onMet = resolve;
      if (wait === true) return;
      this.#timer = setTimeout(() => {
        const message = `plan timed out after ${wait}ms with ${this.#actual} assertions when expecting ${expected}`;
        reject(testFailure(message, 'testTimeoutFailure'));
      }, wait);
    });
  }

  stopWaiting() {
    clearTimeout(this.#timer);
  }
}

module.exports = { Plan };
