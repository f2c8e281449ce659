// The global `addEventListener`, with which a Worker in the service-worker format takes its requests and its runs.

const { coded, unsupported } = require('internal/errors/codes');
const current = require('internal/worker/current');
const { ErrorEvent, Event, PromiseRejectionEvent } = require('web/event');
const { EventTarget } = require('web/event_target');

const app = /** @type {App} */ (current.app);

/** The events that Workers dispatches and isoproc does not. */
const OTHER_EVENTS = ['queue', 'email', 'tail'];

/**
 * Holds the listeners of every event but `fetch` and `scheduled`. Those are called directly, so that an exception fails
 * the request or the run.
 */
const target = new EventTarget();
/** @type {Set<any>} */
const fetchListeners = new Set();
/** @type {Set<any>} */
const scheduledListeners = new Set();
/** @type {(() => void) | undefined} */
let removeServer;
let awaitsUnload = false;

/** @type {(event: FetchEvent) => { response: unknown } | undefined} */
let answerOf;

class FetchEvent extends Event {
  #ctx;
  /** @type {{ response: unknown } | undefined} */
  #answer;

  /** @param {object} request @param {any} ctx */
  constructor(request, ctx) {
    super('fetch');
    this.request = request;
    this.#ctx = ctx;
  }

  static {
    answerOf = (event) => event.#answer;
  }

  /** @param {unknown} response */
  respondWith(response) {
    if (this.#answer) throw coded(TypeError, 'ERR_INVALID_STATE', 'respondWith was called already');
    this.#answer = { response };
  }

  /** @param {unknown} promise */
  waitUntil(promise) {
    this.#ctx.waitUntil(promise);
  }

  passThroughOnException() {
    this.#ctx.passThroughOnException();
  }
}

class ScheduledEvent extends Event {
  #controller;
  #ctx;

  /** @param {{ cron: string, scheduledTime: number, noRetry(): void }} controller @param {any} ctx */
  constructor(controller, ctx) {
    super('scheduled');
    this.cron = controller.cron;
    this.scheduledTime = controller.scheduledTime;
    this.#controller = controller;
    this.#ctx = ctx;
  }

  noRetry() {
    this.#controller.noRetry();
  }

  /** @param {unknown} promise */
  waitUntil(promise) {
    this.#ctx.waitUntil(promise);
  }
}

/** @type {(listener: any, event: object) => void} */
function callListener(listener, event) {
  if (typeof listener === 'function') listener.call(globalThis, event);
  else listener.handleEvent(event);
}

/** @type {(controller: any, ctx: object) => void} */
function scheduled(controller, ctx) {
  if (scheduledListeners.size === 0) throw coded(TypeError, 'ERR_NO_HANDLER', 'Every scheduled listener was removed');
  const event = new ScheduledEvent(controller, ctx);
  for (const listener of scheduledListeners) callListener(listener, event);
}

/** @type {(request: object, env?: object, ctx?: object) => unknown} */
function fetch(request, _env, ctx) {
  const event = new FetchEvent(request, ctx);
  for (const listener of fetchListeners) {
    callListener(listener, event);
    const answer = answerOf(event);
    if (answer) return answer.response;
  }
  throw coded(TypeError, 'ERR_INVALID_STATE', 'No fetch listener called respondWith before it returned');
}

/** @type {(type: string, listener: any, options?: any) => void} */
function addEventListener(type, listener, options = undefined) {
  if (type === 'fetch' || type === 'scheduled') {
    if (options?.once || options?.signal) throw unsupported(`A ${type} listener with once or signal`);
    require('internal/handler/environment').exposeAsGlobals();
  }
  if (type === 'scheduled') {
    scheduledListeners.add(listener);
    if (app.listensForScheduled) return;
    require('internal/handler/scheduled').useListeners(scheduled);
    require('internal/handler/servers').noteScheduledListener();
    return;
  }
  if (type === 'fetch') {
    fetchListeners.add(listener);
    removeServer ??= require('internal/handler/servers').addServer({ fetch });
    return;
  }
  target.addEventListener(type, listener, options);
  if (OTHER_EVENTS.includes(type)) app.warn(`it listens for \`${type}\` events, which never come`);
  if (type === 'error' || type === 'unhandledrejection') app.dispatchError = dispatchError;
  if ((type === 'beforeunload' || type === 'unload') && !awaitsUnload) {
    awaitsUnload = true;
    require('internal/handler/unload').beforeUnload(() =>
      ['beforeunload', 'unload'].forEach((name) => dispatchEvent(new Event(name))),
    );
  }
}

/** @type {(type: string, listener: any, options?: any) => void} */
function removeEventListener(type, listener, options = undefined) {
  target.removeEventListener(type, listener, options);
  if (type === 'scheduled') scheduledListeners.delete(listener);
  if (type !== 'fetch' || !fetchListeners.delete(listener) || fetchListeners.size > 0) return;
  removeServer?.();
  removeServer = undefined;
}

/** @param {any} event */
function dispatchEvent(event) {
  return target.dispatchEvent(event);
}

/**
 * Set while error listeners run, and until the next immediate, so that their own exceptions are not dispatched to them.
 */
let isReporting = false;

/** @type {NonNullable<App['dispatchError']>} */
function dispatchError(error, origin) {
  if (isReporting) return true;
  isReporting = true;
  require('internal/timers/immediate').setImmediate(() => {
    isReporting = false;
  });
  if (origin !== 'unhandledRejection') {
    return dispatchEvent(new ErrorEvent('error', { error, message: `${Object(error).message}`, cancelable: true }));
  }
  const promise = Promise.reject(error);
  promise.catch(() => {});
  return dispatchEvent(new PromiseRejectionEvent('unhandledrejection', { promise, reason: error, cancelable: true }));
}

module.exports = { addEventListener, dispatchEvent, removeEventListener };
