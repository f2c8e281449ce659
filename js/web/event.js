// Event, its subclasses, and the DOM standard's dispatch for a target that has no parent.

const { coded, invalidArgType } = require('internal/errors/codes');
const { inspectMembers } = require('internal/inspect/members');
const { defineInterface, missingArguments, toDictionary } = require('internal/webidl/common');
const { invoke, isEventTarget, stateOf } = require('web/event_target');

const clock = internalBinding('event_loop');

const PHASES = { NONE: 0, CAPTURING_PHASE: 1, AT_TARGET: 2, BUBBLING_PHASE: 3 };

/** @typedef {import('web/event_target').Listener} Listener */

const BUBBLES = 1;
const CANCELABLE = 2;
const COMPOSED = 4;
const TRUSTED = 8;
const DISPATCHING = 16;
const CANCELED = 32;
const IN_PASSIVE_LISTENER = 64;
const STOPPED = 128;
const STOPPED_IMMEDIATELY = 256;

/**
 * Runs a target's listeners, and returns false if one of them cancelled the event.
 * Node-style listeners get `value` in place of the event.
 * @type {(target: object, event: any, value: unknown, origin: 'script' | 'runtime') => boolean}
 */
let dispatch;

class Event {
  #type;
  /** The bits from `BUBBLES` on. Defining a field is slow in code that is not yet optimised, so an event has few. */
  #flags = 0;
  /** @type {number} */
  #timeStamp = clock.now();
  /** @type {object | null} */
  #target = null;

  /** @param {string} type @param {object} [options] */
  constructor(type, options = undefined) {
    if (arguments.length === 0) throw missingArguments('type');
    this.#type = `${type}`;
    if (options === undefined) return;
    const { bubbles, cancelable, composed } = toDictionary(options, 'options');
    this.#flags = (bubbles ? BUBBLES : 0) | (cancelable ? CANCELABLE : 0) | (composed ? COMPOSED : 0);
  }

  static {
    dispatch = (target, event, value, origin) => {
      if (typeof event !== 'object' || event === null || !(#type in event)) {
        throw invalidArgType('event', 'an instance of Event', event);
      }
      if (event.#flags & DISPATCHING) {
        throw coded(Error, 'ERR_EVENT_RECURSION', `The event "${event.#type}" is already being dispatched`);
      }
      event.#target = target;
      event.#flags = (event.#flags & ~TRUSTED) | DISPATCHING | (origin === 'runtime' ? TRUSTED : 0);
      try {
        const { lists, hasHadCapture } = stateOf(target);
        if (hasHadCapture) event.#runListeners(target, lists.get(event.#type), value, true);
        event.#runListeners(target, lists.get(event.#type), value, false);
      } finally {
        event.#flags &= ~(DISPATCHING | STOPPED | STOPPED_IMMEDIATELY | IN_PASSIVE_LISTENER);
      }
      return !(event.#flags & CANCELED);
    };
  }

  /** @type {(target: object, list: Listener[] | undefined, value: unknown, capture: boolean) => void} */
  #runListeners(target, list, value, capture) {
    if (list === undefined) return;
    const stoppedBefore = this.#flags & STOPPED;
    for (let index = 0, count = list.length; index < count; index++) {
      const listener = list[index];
      if (listener.capture !== capture) continue;
      if ((stoppedBefore || this.#flags & STOPPED_IMMEDIATELY) && listener.kind !== 'cleanup') continue;
      this.#flags = (this.#flags & ~IN_PASSIVE_LISTENER) | (listener.passive ? IN_PASSIVE_LISTENER : 0);
      invoke(target, this.#type, listener, listener.kind === 'node' ? value : this);
    }
  }

  get type() {
    return this.#type;
  }
  get target() {
    return this.#target;
  }
  get srcElement() {
    return this.#target;
  }
  get currentTarget() {
    return this.#flags & DISPATCHING ? this.#target : null;
  }
  get eventPhase() {
    return this.#flags & DISPATCHING ? PHASES.AT_TARGET : PHASES.NONE;
  }
  get bubbles() {
    return Boolean(this.#flags & BUBBLES);
  }
  get cancelable() {
    return Boolean(this.#flags & CANCELABLE);
  }
  get composed() {
    return Boolean(this.#flags & COMPOSED);
  }
  get defaultPrevented() {
    return Boolean(this.#flags & CANCELED);
  }
  get isTrusted() {
    return Boolean(this.#flags & TRUSTED);
  }
  get timeStamp() {
    return this.#timeStamp;
  }

  get cancelBubble() {
    return Boolean(this.#flags & STOPPED);
  }
  set cancelBubble(value) {
    this.#flags |= value ? STOPPED : 0;
  }

  get returnValue() {
    return !(this.#flags & CANCELED);
  }
  set returnValue(value) {
    if (!value) this.#cancel();
  }

  composedPath() {
    return this.#flags & DISPATCHING ? [this.#target] : [];
  }

  stopPropagation() {
    this.#flags |= STOPPED;
  }

  stopImmediatePropagation() {
    this.#flags |= STOPPED | STOPPED_IMMEDIATELY;
  }

  preventDefault() {
    this.#cancel();
  }

  /** @param {string} type */
  initEvent(type, bubbles = false, cancelable = false) {
    if (arguments.length === 0) throw missingArguments('type');
    if (this.#flags & DISPATCHING) return;
    this.#type = `${type}`;
    this.#flags = (this.#flags & COMPOSED) | (bubbles ? BUBBLES : 0) | (cancelable ? CANCELABLE : 0);
    this.#target = null;
  }

  #cancel() {
    if (this.#flags & CANCELABLE && !(this.#flags & IN_PASSIVE_LISTENER)) this.#flags |= CANCELED;
  }
}

class CustomEvent extends Event {
  #detail;

  /** @param {string} type @param {{ detail?: unknown }} [options] */
  constructor(type, options = undefined) {
    if (arguments.length === 0) throw missingArguments('type');
    super(type, options);
    this.#detail = options?.detail ?? null;
  }

  get detail() {
    return this.#detail;
  }
}

/** @type {(data: unknown, origin: string) => MessageEvent} Makes a `message` event, and converts no options. */
let createMessageEvent;

class MessageEvent extends Event {
  /** @type {unknown} */
  #data = null;
  #origin = '';
  /** @type {{ lastEventId?: string, ports?: readonly object[], source?: object | null } | undefined} */
  #rareMembers;

  static {
    createMessageEvent = (data, origin) => {
      const event = new MessageEvent('message');
      event.#data = data;
      event.#origin = origin;
      return event;
    };
  }

  /** @param {string} type @param {object} [options] */
  constructor(type, options = undefined) {
    if (arguments.length === 0) throw missingArguments('type');
    super(type, options);
    if (options === undefined) return;
    const { data = null, lastEventId = '', origin = '', ports, source = null } = toDictionary(options, 'options');
    this.#data = data;
    this.#rareMembers = { lastEventId: `${lastEventId}`, ports: undefined, source: null };
    this.#origin = `${origin}`.toWellFormed();
    if (ports !== undefined) this.#rareMembers.ports = toPorts(ports);
    if (source !== null) this.#rareMembers.source = toPort(source, 'source');
  }

  get data() {
    return this.#data;
  }
  get lastEventId() {
    return this.#rareMembers?.lastEventId ?? '';
  }
  get origin() {
    return this.#origin;
  }
  get ports() {
    this.#rareMembers ??= {};
    this.#rareMembers.ports ??= [];
    return Object.freeze(this.#rareMembers.ports);
  }
  get source() {
    return this.#rareMembers?.source ?? null;
  }
}

class CloseEvent extends Event {
  #code;
  #reason;
  #wasClean;

  /** @param {string} type @param {object} [options] */
  constructor(type, options = undefined) {
    if (arguments.length === 0) throw missingArguments('type');
    super(type, options);
    const { code, reason = '', wasClean } = toDictionary(options, 'options');
    this.#code = code & 0xffff;
    this.#reason = `${reason}`.toWellFormed();
    this.#wasClean = Boolean(wasClean);
  }

  get wasClean() {
    return this.#wasClean;
  }
  get code() {
    return this.#code;
  }
  get reason() {
    return this.#reason;
  }
}

class ErrorEvent extends Event {
  #colno;
  #error;
  #filename;
  #lineno;
  #message;

  /** @param {string} type @param {object} [options] */
  constructor(type, options = undefined) {
    if (arguments.length === 0) throw missingArguments('type');
    super(type, options);
    const { colno, error, filename = '', lineno, message = '' } = toDictionary(options, 'options');
    this.#colno = colno >>> 0;
    this.#error = error;
    this.#filename = `${filename}`.toWellFormed();
    this.#lineno = lineno >>> 0;
    this.#message = `${message}`;
  }

  get colno() {
    return this.#colno;
  }
  get error() {
    return this.#error;
  }
  get filename() {
    return this.#filename;
  }
  get lineno() {
    return this.#lineno;
  }
  get message() {
    return this.#message;
  }
}

class PromiseRejectionEvent extends Event {
  #promise;
  #reason;

  /** @param {string} type @param {object} options */
  constructor(type, options) {
    if (arguments.length < 2) throw missingArguments('type', 'options');
    super(type, options);
    const { promise, reason } = toDictionary(options, 'options');
    if (Object(promise) !== promise) throw invalidArgType('options.promise', 'of type object', promise);
    this.#promise = promise;
    this.#reason = reason;
  }

  get promise() {
    return this.#promise;
  }
  get reason() {
    return this.#reason;
  }
}

/** @param {any} ports */
function toPorts(ports) {
  if (typeof ports?.[Symbol.iterator] === 'function') return [...ports].map((port) => toPort(port, 'ports'));
  throw invalidMember(ports, (shown) => `eventInitDict.ports (${shown}) is not iterable.`);
}

/** @type {(value: unknown, describe: (shown: string) => string) => Error} */
function invalidMember(value, describe) {
  const problem = describe(require('internal/inspect/index').inspect(value));
  return coded(TypeError, 'ERR_INVALID_ARG_TYPE', `MessageEvent constructor: ${problem}`);
}

/** @type {(value: any, name: string) => object} */
function toPort(value, name) {
  if (isEventTarget(value) && 'postMessage' in value) return value;
  throw invalidMember(
    value,
    (shown) => `Expected eventInitDict.${name} ("${shown}") to be an instance of MessagePort.`,
  );
}

const SHOWN = ['type', 'defaultPrevented', 'cancelable', 'timeStamp'];
defineInterface(Event, PHASES);
inspectMembers(Event, SHOWN);
for (const Class of [CustomEvent, MessageEvent, CloseEvent, ErrorEvent, PromiseRejectionEvent]) {
  defineInterface(Class);
  inspectMembers(Class, [...SHOWN, ...Object.keys(Class.prototype)]);
}

module.exports = {
  CloseEvent,
  CustomEvent,
  ErrorEvent,
  Event,
  MessageEvent,
  PromiseRejectionEvent,
  createMessageEvent,
  dispatch,
};
