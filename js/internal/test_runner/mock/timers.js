// `mock.timers`: replaces the timer functions and `Date` with ones that follow a clock of its own.

const { Clock } = require('internal/test_runner/mock/clock');
const { coded, invalidArgValue } = require('internal/errors/codes');
const {
  validateAbortSignal,
  validateArray,
  validateInteger,
  validateNumber,
  validateString,
} = require('internal/errors/validators');
const { abortError, addAbortListener } = require('internal/events/abort');
const { isDate } = require('internal/language/types');
const timers = require('node/timers');
const promises = require('node/timers/promises');

/** @typedef {InstanceType<typeof Clock>} MockClock */
/** @typedef {{ signal?: any }} Options */
/** @typedef {[holder: any, name: string, value: unknown]} Replacement */

/** @type {Record<string, (clock: MockClock) => Replacement[]>} What each name in the option `apis` replaces. */
const APIS = {
  setTimeout: (clock) => [
    ...callbackForms(clock, 'Timeout', (callback, delay, ...args) => clock.setTimer(() => callback(...args), delay)),
    [promises, 'setTimeout', delayer(clock)],
  ],
  setInterval: (clock) => [
    ...callbackForms(clock, 'Interval', (callback, delay, ...args) =>
      clock.setTimer(() => callback(...args), delay, true),
    ),
    [promises, 'setInterval', ticks.bind(undefined, clock)],
  ],
  setImmediate(clock) {
    /** @type {(value: unknown, options?: Options) => Promise<unknown>} */
    const immediate = (value, options) => wait((fire) => clock.setImmediate(fire), value, options);
    return [
      ...callbackForms(clock, 'Immediate', (callback, ...args) => clock.setImmediate(() => callback(...args))),
      [promises, 'setImmediate', immediate],
    ];
  },
  Date: (clock) => [[globalThis, 'Date', mockDate(clock)]],
  'scheduler.wait': (clock) => [
    [
      promises.scheduler,
      'wait',
      (/** @type {number} */ delay, options = {}) => delayer(clock)(delay, undefined, options),
    ],
  ],
  'AbortSignal.timeout'(clock) {
    const { AbortController, AbortSignal } = require('web/abort');
    const { DOMException } = require('web/dom_exception');
    /** @param {number} delay */
    const timeout = (delay) => {
      validateInteger(delay, 'delay', 0, 2 ** 32 - 1);
      const controller = new AbortController();
      clock.setTimer(() => controller.abort(new DOMException('The operation timed out', 'TimeoutError')), delay);
      return controller.signal;
    };
    return [[AbortSignal, 'timeout', timeout]];
  },
};

class MockTimers {
  /** @type {MockClock | undefined} */
  #clock;
  /** @type {Replacement[]} */
  #originals = [];

  /** @param {{ apis?: string[], now?: any }} [options] */
  enable(options) {
    if (this.#clock !== undefined) throw invalidState('MockTimers is already enabled!');
    const apis = options?.apis ?? Object.keys(APIS);
    const now = isDate(options?.now) ? options?.now.getTime() : (options?.now ?? 0);
    validateTime(now, 'now');
    validateArray(apis, 'options.apis');
    for (const [index, api] of apis.entries()) {
      validateString(api, `options.apis[${index}]`);
      if (!Object.hasOwn(APIS, api)) throw invalidArgValue('options.apis', api, `option ${api} is not supported`);
    }
    const clock = new Clock(now);
    const replacements = apis.flatMap((api) => APIS[api](clock));
    this.#originals = replacements.map(([holder, name]) => [holder, name, holder[name]]);
    assign(replacements);
    this.#clock = clock;
  }

  get #enabledClock() {
    if (this.#clock !== undefined) return this.#clock;
    throw invalidState('You should enable MockTimers first by calling the .enable function');
  }

  tick(time = 1) {
    const clock = this.#enabledClock;
    validateTime(time, 'time');
    clock.advance(time);
  }

  runAll() {
    this.#enabledClock.advanceToLast();
  }

  setTime(time = 0) {
    validateTime(time, 'time');
    this.#enabledClock.now = time;
  }

  reset() {
    assign(this.#originals.splice(0));
    this.#clock = undefined;
  }

  [Symbol.dispose]() {
    this.reset();
  }
}

/** @param {Replacement[]} replacements */
function assign(replacements) {
  for (const [holder, name, value] of replacements) holder[name] = value;
}

/** @param {string} message */
function invalidState(message) {
  return coded(Error, 'ERR_INVALID_STATE', `Invalid state: ${message}`);
}

/** @type {(time: number, name: string) => void} */
function validateTime(time, name) {
  validateNumber(time, name);
  if (!(time >= 0 && time < Infinity)) {
    throw invalidArgValue(name, time, 'must be a finite number that is not negative');
  }
}

/** @type {(clock: MockClock, kind: string, set: (callback: Function, ...rest: any[]) => object) => Replacement[]} */
function callbackForms(clock, kind, set) {
  /** @param {unknown} timer */
  const clear = (timer) => clock.clear(timer);
  return [globalThis, timers].flatMap((holder) => [
    [holder, `set${kind}`, set],
    [holder, `clear${kind}`, clear],
  ]);
}

/** @type {(clock: MockClock) => (delay: number, value: unknown, options?: Options) => Promise<unknown>} */
function delayer(clock) {
  return (delay, value, options) => wait((fire) => clock.setTimer(fire, delay), value, options);
}

/** @type {(start: (fire: () => void) => Disposable, value: unknown, options?: Options) => Promise<unknown>} */
function wait(start, value, options) {
  return new Promise((resolve, reject) => {
    const signal = readSignal(options);
    const timer = start(() => {
      listener?.[Symbol.dispose]();
      resolve(value);
    });
    const onAbort = () => {
      timer[Symbol.dispose]();
      reject(abortError(signal));
    };
    const listener = signal && addAbortListener(signal, onAbort);
  });
}

/** @type {(clock: MockClock, delay: number, value: unknown, options?: Options) => AsyncGenerator<unknown>} */
async function* ticks(clock, delay, value, options) {
  const signal = readSignal(options);
  let due = 0;
  let changed = Promise.withResolvers();
  const timer = clock.setTimer(() => changed.resolve(++due), delay, true);
  const listener = signal && addAbortListener(signal, () => changed.resolve(due));
  try {
    for (;;) {
      for (; due > 0; due--) yield value;
      if (signal?.aborted) throw abortError(signal);
      changed = Promise.withResolvers();
      await changed.promise;
    }
  } finally {
    timer.close();
    listener?.[Symbol.dispose]();
  }
}

/**
 * Throws if the signal has aborted already.
 * @param {Options} [options]
 */
function readSignal(options) {
  const signal = options?.signal;
  validateAbortSignal(signal, 'options.signal');
  if (signal?.aborted) throw abortError(signal);
  return signal;
}

/** @param {MockClock} clock */
function mockDate(clock) {
  const RealDate = Date;
  if ('isMock' in RealDate) throw invalidState('Date is already being mocked!');
  /** @param {unknown[]} args */
  function MockDate(...args) {
    if (new.target === undefined) return new RealDate(clock.now).toString();
    return Reflect.construct(RealDate, args.length === 0 ? [clock.now] : args, new.target);
  }
  Object.defineProperties(MockDate, Object.getOwnPropertyDescriptors(RealDate));
  return Object.assign(MockDate, { now: () => clock.now, toString: () => `${RealDate}`, isMock: true });
}

module.exports = { MockTimers };
