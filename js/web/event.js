// Event, its subclasses, and the DOM standard's dispatch for a target that has no parent.

const { coded, invalidArgType } = require('internal/errors/codes');
const { inspectMembers } = require('internal/inspect/members');
const { defineInterface, missingArguments, toDictionary } = require('internal/webidl/common');
const { invoke, isEventTarget, stateOf } = require('web/event_target');

const clock = internalBinding('event_loop');

const PHASES = { NONE: 0, CAPTURING_PHASE: 1, AT_TARGET: 2, BUBBLING_PHASE: 3 };

/**
 * Runs a target's listeners, and returns false if one of them cancelled the event.
 * Node-style listeners get `value` in place of the event.
 * @type {(target: object, event: any, value: unknown, origin: 'script' | 'runtime') => boolean}
 */
let dispatch;

class Event {
  #type;
  #bubbles;
  #cancelable;
  #composed;
  /** @type {number} */
  #timeStamp = clock.now();
  /** @type {object | null} */
  #target = null;
  #trusted = false;
  #dispatching = false;
  #canceled = false;
  #inPassiveListener = false;
  #stopped = false;
  #stoppedImmediately = false;

  /** @param {string} type @param {object} [options] */
  constructor(type, options = undefined) {
    if (arguments.length === 0) throw missingArguments('type');
    this.#type = `${type}`;
    const init = toDictionary(options, 'options');
    this.#bubbles = Boolean(init.bubbles);
    this.#cancelable = Boolean(init.cancelable);
    this.#composed = Boolean(init.composed);
  }

  static {
    dispatch = (target, event, value, origin) => {
      if (Object(event) !== event || !(#type in event)) throw invalidArgType('event', 'an instance of Event', event);
      if (event.#dispatching) {
        throw coded(Error, 'ERR_EVENT_RECURSION', `The event "${event.#type}" is already being dispatched`);
      }
      event.#target = target;
      event.#trusted = origin === 'runtime';
      event.#dispatching = true;
      try {
        event.#runListeners(target, value, true);
        event.#runListeners(target, value, false);
      } finally {
        event.#dispatching = false;
        event.#stopped = false;
        event.#stoppedImmediately = false;
        event.#inPassiveListener = false;
      }
      return !event.#canceled;
    };
  }

  /** @type {(target: object, value: unknown, capture: boolean) => void} */
  #runListeners(target, value, capture) {
    const list = stateOf(target).lists.get(this.#type);
    if (list === undefined) return;
    const stoppedBefore = this.#stopped;
    for (let index = 0, count = list.length; index < count; index++) {
      const listener = list[index];
      if (listener.capture !== capture) continue;
      if ((stoppedBefore || this.#stoppedImmediately) && listener.kind !== 'cleanup') continue;
      this.#inPassiveListener = listener.passive;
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
    return this.#dispatching ? this.#target : null;
  }
  get eventPhase() {
    return this.#dispatching ? PHASES.AT_TARGET : PHASES.NONE;
  }
  get bubbles() {
    return this.#bubbles;
  }
  get cancelable() {
    return this.#cancelable;
  }
  get composed() {
    return this.#composed;
  }
  get defaultPrevented() {
    return this.#canceled;
  }
  get isTrusted() {
    return this.#trusted;
  }
  get timeStamp() {
    return this.#timeStamp;
  }

  get cancelBubble() {
    return this.#stopped;
  }
  set cancelBubble(value) {
    this.#stopped ||= Boolean(value);
  }

  get returnValue() {
    return !this.#canceled;
  }
  set returnValue(value) {
    if (!value) this.#cancel();
  }

  composedPath() {
    return this.#dispatching ? [this.#target] : [];
  }

  stopPropagation() {
    this.#stopped = true;
  }

  stopImmediatePropagation() {
    this.#stopped = true;
    this.#stoppedImmediately = true;
  }

  preventDefault() {
    this.#cancel();
  }

  /** @param {string} type */
  initEvent(type, bubbles = false, cancelable = false) {
    if (arguments.length === 0) throw missingArguments('type');
    if (this.#dispatching) return;
    this.#type = `${type}`;
    this.#bubbles = Boolean(bubbles);
    this.#cancelable = Boolean(cancelable);
    this.#target = null;
    this.#trusted = false;
    this.#canceled = false;
    this.#stopped = false;
    this.#stoppedImmediately = false;
  }

  #cancel() {
    if (this.#cancelable && !this.#inPassiveListener) this.#canceled = true;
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

class MessageEvent extends Event {
  #data;
  #lastEventId;
  #origin;
  /** @type {readonly object[] | undefined} Most messages carry no ports, so the empty list is made on demand. */
  #ports;
  #source;

  /** @param {string} type @param {object} [options] */
  constructor(type, options = undefined) {
    if (arguments.length === 0) throw missingArguments('type');
    super(type, options);
    const { data = null, lastEventId = '', origin = '', ports, source = null } = toDictionary(options, 'options');
    this.#data = data;
    this.#lastEventId = `${lastEventId}`;
    this.#origin = `${origin}`.toWellFormed();
    if (ports !== undefined) this.#ports = [...ports].map((port) => toPort(port, 'options.ports'));
    this.#source = source === null ? null : toPort(source, 'options.source');
  }

  get data() {
    return this.#data;
  }
  get lastEventId() {
    return this.#lastEventId;
  }
  get origin() {
    return this.#origin;
  }
  get ports() {
    this.#ports ??= [];
    return Object.freeze(this.#ports);
  }
  get source() {
    return this.#source;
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

/** @type {(value: any, name: string) => object} */
function toPort(value, name) {
  if (isEventTarget(value) && 'postMessage' in value) return value;
  throw invalidArgType(name, 'an instance of MessagePort', value);
}

const SHOWN = ['type', 'defaultPrevented', 'cancelable', 'timeStamp'];
defineInterface(Event, PHASES);
inspectMembers(Event, SHOWN);
for (const Class of [CustomEvent, MessageEvent, CloseEvent, ErrorEvent, PromiseRejectionEvent]) {
  defineInterface(Class);
  inspectMembers(Class, [...SHOWN, ...Object.keys(Class.prototype)]);
}

module.exports = { CloseEvent, CustomEvent, ErrorEvent, Event, MessageEvent, PromiseRejectionEvent, dispatch };
