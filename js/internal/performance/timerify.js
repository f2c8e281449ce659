// `performance.timerify`: a function that reports how long each of its calls took.

const { invalidArgType } = require('internal/errors/codes');
const { FROM_INSIDE, PerformanceEntry } = require('internal/performance/entry');
const { RecordableHistogram } = require('internal/performance/histogram');
const { record } = require('internal/performance/timeline');
const { validateFunction, validateObject } = require('internal/errors/validators');

const loop = internalBinding('event_loop');

/**
 * @param {Function} fn
 * @param {{ histogram?: unknown }} [options]
 */
function timerify(fn, options = {}) {
  validateFunction(fn, 'fn');
  validateObject(options, 'options');
  const { histogram } = options;
  if (histogram !== undefined && !(histogram instanceof RecordableHistogram)) {
    throw invalidArgType('options.histogram', 'an instance of RecordableHistogram', histogram);
  }

  /**
   * @this {unknown}
   * @param {...unknown} args
   */
  function timerified(...args) {
    const startTime = loop.now();
    const finish = () => {
      const duration = loop.now() - startTime;
      /** @type {any} */ (histogram)?.record(Math.max(1, Math.ceil(duration * 1e6)));
      const entry = new PerformanceEntry(FROM_INSIDE, { name: fn.name, entryType: 'function', startTime, duration });
      record(Object.assign(entry, args, { detail: args }));
    };
    const result = new.target ? Reflect.construct(fn, args) : Reflect.apply(fn, this, args);
    if (!new.target && typeof result?.finally === 'function') return result.finally(finish);
    finish();
    return result;
  }
  return Object.defineProperties(timerified, {
    length: { value: fn.length },
    name: { value: `timerified ${fn.name}` },
  });
}

module.exports = { timerify };
