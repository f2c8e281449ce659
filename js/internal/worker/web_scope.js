// Makes the global object of a worker that the web's `Worker` has started a `DedicatedWorkerGlobalScope`. Workers of
// `node:worker_threads` get none of this, since packages take these globals as the sign of a browser.

const { nextTick, queueMicrotask } = require('internal/loop/ticks');
const { createEvent } = require('internal/messaging/endpoint');
const { exit } = require('internal/process/exit');
const { defineInterface, missingArguments } = require('internal/webidl/common');
const {
  EventTarget,
  defineEventHandler,
  emitValue,
  makeGlobalTarget,
  onListenersChanged,
} = require('web/event_target');

class WorkerGlobalScope extends EventTarget {
  constructor() {
    super();
    throw require('internal/webidl/interfaces').illegalConstructor();
  }
}
class DedicatedWorkerGlobalScope extends WorkerGlobalScope {}
for (const Class of [WorkerGlobalScope, DedicatedWorkerGlobalScope]) defineInterface(Class);

const scope = /** @type {any} */ (globalThis);

/** @type {(port: any, name: string, href: string) => void} */
function install(port, name, href) {
  makeGlobalTarget();
  Object.setPrototypeOf(scope, DedicatedWorkerGlobalScope.prototype);
  const { addEventListener, dispatchEvent, removeEventListener } = EventTarget.prototype;
  const members = {
    WorkerGlobalScope,
    DedicatedWorkerGlobalScope,
    name,
    location: new (require('web/url').URL)(href),
    addEventListener: addEventListener.bind(scope),
    dispatchEvent: dispatchEvent.bind(scope),
    removeEventListener: removeEventListener.bind(scope),
    /** @param {unknown} message @param {unknown} [transfer] */
    postMessage(message, transfer = undefined) {
      if (arguments.length === 0) throw missingArguments('message');
      port.postMessage(message, transfer);
    },
    /** Ends the worker once the present callback and its microtasks are over. */
    close: () => queueMicrotask(() => nextTick(exit)),
    [onListenersChanged]: forwardEvents(port),
  };
  for (const key of Reflect.ownKeys(members)) {
    Object.defineProperty(scope, key, { value: Reflect.get(members, key), writable: true, configurable: true });
  }
  for (const type of ['message', 'messageerror', 'unhandledrejection']) defineEventHandler(scope, type);
  defineOnError();
}

/**
 * Returns the function that listens to the source of each kind of event for as long as the global object has a
 * listener for it. So a worker lives on only while it listens for messages.
 * @type {(port: any) => (type: string, count: number) => void}
 */
function forwardEvents(port) {
  /** @type {(type: string) => [string, [any, string, Function]]} */
  const fromPort = (type) => [
    type,
    [port, type, (/** @type {unknown} */ it) => emitValue(scope, type, it, createEvent)],
  ];
  const sources = new Map([
    fromPort('message'),
    fromPort('messageerror'),
    ['error', [process, 'uncaughtException', onException]],
    ['unhandledrejection', [process, 'unhandledRejection', onRejection]],
  ]);
  return (type, count) => {
    const [emitter, event, listener] = sources.get(type) ?? [];
    emitter?.off(event, listener);
    if (count > 0) emitter?.on(event, listener);
  };
}

let isReporting = false;

/** @param {unknown} error An exception ends the worker, unless a listener cancels its event. */
function onException(error) {
  if (isReporting) throw error;
  isReporting = true;
  const isCancelled = !scope.dispatchEvent(require('internal/worker/web_errors').errorEventFor(error));
  isReporting = false;
  if (!isCancelled && process.listenerCount('uncaughtException') <= 1) throw error;
}

/** @type {(reason: unknown, promise: Promise<unknown>) => void} */
function onRejection(reason, promise) {
  const { PromiseRejectionEvent } = require('web/event');
  const event = new PromiseRejectionEvent('unhandledrejection', { promise, reason, cancelable: true });
  if (scope.dispatchEvent(event) && process.listenerCount('unhandledRejection') <= 1) {
    require('internal/errors/uncaught').reportUncaught(reason, undefined, 'unhandledRejection');
  }
}

/** Unlike other handlers, a global `onerror` takes the event's members as arguments, and cancels by returning true. */
function defineOnError() {
  /** @type {Function | null} */
  let handler = null;
  /** @param {any} event */
  const listener = (event) => {
    const { message, filename, lineno, colno, error } = event;
    if (handler?.call(scope, message, filename, lineno, colno, error) === true) event.preventDefault();
  };
  Object.defineProperty(scope, 'onerror', {
    get: () => handler,
    set(value) {
      handler = typeof value === 'function' ? value : null;
      scope[handler ? 'addEventListener' : 'removeEventListener']('error', listener);
    },
    enumerable: true,
    configurable: true,
  });
}

module.exports = { install };
