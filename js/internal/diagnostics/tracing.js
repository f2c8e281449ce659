// Groups of diagnostics channels that together describe one call.

const { Channel, channel } = require('internal/diagnostics/channel');
const { invalidArgType } = require('internal/errors/codes');
const { validateFunction } = require('internal/errors/validators');

/** @typedef {Record<string, unknown>} Context The object that all the events of one call share. */
/** @typedef {InstanceType<typeof Channel>} OneChannel */

/** A set of channels, each in the property that is named after its event. */
class ChannelGroup {
  /** @type {[event: string, channel: OneChannel][]} */
  #members;

  /**
   * @param {any} nameOrChannels
   * @param {string[]} events
   */
  constructor(nameOrChannels, events) {
    if (typeof nameOrChannels !== 'string' && (typeof nameOrChannels !== 'object' || nameOrChannels === null)) {
      throw invalidArgType(
        'nameOrChannels',
        `of type string or an instance of ${new.target.name} or Object`,
        nameOrChannels,
      );
    }
    this.#members = events.map((event) => {
      const value =
        typeof nameOrChannels === 'string' ? channel(`tracing:${nameOrChannels}:${event}`) : nameOrChannels[event];
      if (!(value instanceof Channel)) throw invalidArgType(`nameOrChannels.${event}`, 'an instance of Channel', value);
      Object.defineProperty(this, event, { value });
      return [event, value];
    });
  }

  get hasSubscribers() {
    return this.#members.some(([, member]) => member.hasSubscribers);
  }

  /** @param {Record<string, Function>} handlers */
  subscribe(handlers) {
    for (const [event, member] of this.#members) if (handlers[event]) member.subscribe(handlers[event]);
  }

  /** @param {Record<string, Function>} handlers */
  unsubscribe(handlers) {
    return this.#members
      .map(([event, member]) => !handlers[event] || member.unsubscribe(handlers[event]))
      .every(Boolean);
  }
}

class BoundedChannel extends ChannelGroup {
  /** @param {unknown} nameOrChannels */
  constructor(nameOrChannels) {
    super(nameOrChannels, ['start', 'end']);
  }

  /** @type {(this: any, context?: Context) => Disposable} */
  withScope(context = {}) {
    return openScope(this.start, this.end, context);
  }

  /** @type {(context: Context | undefined, fn: Function, thisArg?: unknown, ...args: unknown[]) => unknown} */
  run(context, fn, thisArg, ...args) {
    using _scope = this.withScope(context);
    return Reflect.apply(fn, thisArg, args);
  }
}

class TracingChannel extends ChannelGroup {
  /** @param {unknown} nameOrChannels */
  constructor(nameOrChannels) {
    super(nameOrChannels, ['start', 'end', 'asyncStart', 'asyncEnd', 'error']);
  }

  /** @type {(fn: Function, context?: Context, thisArg?: unknown, ...args: unknown[]) => unknown} */
  traceSync(fn, context = {}, thisArg = undefined, ...args) {
    if (!this.hasSubscribers) return Reflect.apply(fn, thisArg, args);
    return trace(this, context, () => {
      const result = Reflect.apply(fn, thisArg, args);
      context.result = result;
      return result;
    });
  }

  /** @type {(fn: Function, context?: Context, thisArg?: unknown, ...args: unknown[]) => unknown} */
  tracePromise(fn, context = {}, thisArg = undefined, ...args) {
    if (!this.hasSubscribers) return Reflect.apply(fn, thisArg, args);
    return trace(this, context, () => {
      const promise = Reflect.apply(fn, thisArg, args);
      if (typeof promise?.then !== 'function') {
        context.result = promise;
        return promise;
      }
      return promise.then(
        (/** @type {unknown} */ result) => {
          context.result = result;
          return resume(this, context, () => result);
        },
        (/** @type {unknown} */ error) => {
          fail(this, context, error);
          return resume(this, context, () => Promise.reject(error));
        },
      );
    });
  }

  /** @type {(fn: Function, position?: number, context?: Context, thisArg?: unknown, ...args: any[]) => unknown} */
  traceCallback(fn, position = -1, context = {}, thisArg = undefined, ...args) {
    if (!this.hasSubscribers) return Reflect.apply(fn, thisArg, args);
    const callback = args.at(position);
    validateFunction(callback, 'callback');
    const channels = this;
    /** @type {(this: unknown, ...outcome: unknown[]) => unknown} */
    function traced(...outcome) {
      if (outcome[0]) fail(channels, context, outcome[0]);
      else context.result = outcome[1];
      return resume(channels, context, () => Reflect.apply(callback, this, outcome));
    }
    return trace(this, context, () => Reflect.apply(fn, thisArg, args.with(position, traced)));
  }
}

/**
 * Publishes to `start` now, and to `end` when the result is disposed of.
 * @type {(start: OneChannel, end: OneChannel, context: Context) => Disposable}
 */
function openScope(start, end, context) {
  const scope = new DisposableStack();
  scope.use(start.withStoreScope(context));
  scope.defer(() => end.publish(context));
  return scope;
}

/** @type {(channels: any, context: Context, call: () => unknown) => unknown} Traces the synchronous part of a call. */
function trace(channels, context, call) {
  using _scope = openScope(channels.start, channels.end, context);
  try {
    return call();
  } catch (error) {
    fail(channels, context, error);
    throw error;
  }
}

/**
 * Traces the asynchronous part of a call.
 * @type {(channels: any, context: Context, continuation: () => unknown) => unknown}
 */
function resume(channels, context, continuation) {
  using _scope = openScope(channels.asyncStart, channels.asyncEnd, context);
  return continuation();
}

/** @type {(channels: any, context: Context, error: unknown) => void} */
function fail(channels, context, error) {
  context.error = error;
  channels.error.publish(context);
}

module.exports = { BoundedChannel, TracingChannel };
