// Runs an app's `scheduled` handler. Only an app that has a handler or a schedule loads this.

const { Exchange, ExecutionContext, dispatchCall } = require('internal/handler/exchange');
const current = require('internal/worker/current');

const binding = internalBinding('handler');
const app = /** @type {App} */ (current.app);

/** @typedef {(controller: ScheduledController, ctx: InstanceType<typeof ExecutionContext>) => unknown} ScheduledHandler */

/** @type {ScheduledHandler | undefined} */
let handler;

/** One run. Unlike a request, it is answered only when the handler and all its `waitUntil` work are over. */
class ScheduledRun extends Exchange {
  /** @type {string | undefined} The first exception of the handler or of a `waitUntil` promise. */
  error;
  noRetry = false;

  /** @param {number} key */
  constructor(key) {
    super(key, '', '');
  }

  /** @override */
  respond() {
    this.endResponse();
  }

  /** @override @param {unknown} error */
  fail(error) {
    this.#recordError(error);
    this.endResponse();
  }

  /** @override @param {unknown} promise */
  waitUntil(promise) {
    super.waitUntil(Promise.resolve(promise).catch((error) => this.#recordError(error)));
  }

  /** @override */
  release() {
    if (--this.pending !== 0) return;
    this.end();
    binding.endRun(this.request, this.error, this.noRetry);
  }

  /** @param {unknown} error */
  #recordError(error) {
    this.error ??= summarize(error);
    require('internal/handler/errors').log(error);
  }
}

class ScheduledController {
  #run;
  /** @type {string} */
  cron;
  /** @type {number} */
  scheduledTime;

  /** @param {ScheduledRun} run @param {string} cron @param {number} scheduledTime */
  constructor(run, cron, scheduledTime) {
    this.#run = run;
    this.cron = cron;
    this.scheduledTime = scheduledTime;
  }

  noRetry() {
    this.#run.noRetry = true;
  }
}

/** @param {unknown} error */
function summarize(error) {
  try {
    return String(error);
  } catch {
    return 'an exception that cannot be shown as text';
  }
}

/** @param {ScheduledHandler} next */
function setHandler(next) {
  handler = next;
  binding.onScheduled(dispatch);
}

/**
 * Has runs go to the global listeners, unless the app exports a handler.
 * @param {ScheduledHandler} callListeners
 */
function useListeners(callListeners) {
  setHandler(handler ?? callListeners);
}

/** @type {(key: number, cron: string, time: number) => void} */
function dispatch(key, cron, time) {
  const run = new ScheduledRun(key);
  dispatchCall(run, async () => handler?.(new ScheduledController(run, cron, time), new ExecutionContext(run)));
}

/**
 * Called once the app has loaded. An exported handler wins over listeners.
 * @param {any} exported The default export, if it is an object or a class with a `scheduled` member.
 */
function prepare(exported) {
  if (typeof exported?.scheduled === 'function') {
    setHandler((controller, ctx) => exported.scheduled(controller, app.env, ctx));
  } else if (typeof exported?.prototype?.scheduled === 'function') {
    const Entrypoint = exported;
    setHandler((controller, ctx) => new Entrypoint(ctx, app.env).scheduled(controller));
  }
  if (handler === undefined && app.hasSchedule) {
    app.warn('it has `triggers.crons` and no `scheduled` handler, so every run fails');
  } else if (handler !== undefined && !app.hasSchedule) {
    app.warn('it has a `scheduled` handler and no `triggers.crons`, so that runs only by hand');
  }
}

module.exports = { prepare, useListeners };
