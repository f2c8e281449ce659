// `BroadcastChannel`. In the snapshot.

const { coded } = require('internal/errors/codes');
const { Endpoint } = require('internal/messaging/endpoint');
const { invalidThis } = require('internal/webidl/common');
const { EventTarget, defineEventHandler } = require('web/event_target');

const binding = internalBinding('messaging');

/** @type {(value: any) => InstanceType<typeof Endpoint> | undefined} */
let endpointOf;

class BroadcastChannel extends EventTarget {
  #name;
  #endpoint;

  static {
    endpointOf = (value) => (Object(value) === value && #endpoint in value ? value.#endpoint : undefined);
  }

  /** @param {string} name */
  constructor(name) {
    if (arguments.length === 0) throw coded(TypeError, 'ERR_MISSING_ARGS', 'The "name" argument must be specified');
    super();
    this.#name = `${name}`;
    this.#endpoint = new Endpoint(this, binding.broadcast(this.#name));
    this.#endpoint.setReferenced(true);
    this.#endpoint.listen(true);
  }

  get name() {
    checked(this);
    return this.#name;
  }

  /** @param {unknown} message */
  postMessage(message) {
    const { id } = checked(this);
    if (arguments.length === 0) throw coded(TypeError, 'ERR_MISSING_ARGS', 'The "message" argument must be specified');
    if (id === undefined) {
      throw new (require('web/dom_exception').DOMException)('BroadcastChannel is closed.', 'InvalidStateError');
    }
    binding.post(id, message, undefined);
  }

  close() {
    checked(this).close();
  }

  ref() {
    checked(this).setReferenced(true);
    return this;
  }

  unref() {
    checked(this).setReferenced(false);
    return this;
  }

  /** @type {(depth: number, options: object, inspect: Function) => string} */
  [Symbol.for('nodejs.util.inspect.custom')](_, options, inspect) {
    return `BroadcastChannel ${inspect({ name: this.name, active: this.#endpoint.active }, options)}`;
  }
}
defineEventHandler(BroadcastChannel.prototype, 'message');
defineEventHandler(BroadcastChannel.prototype, 'messageerror');

/** @param {unknown} channel */
function checked(channel) {
  const endpoint = endpointOf(channel);
  if (endpoint === undefined) throw invalidThis('BroadcastChannel');
  return endpoint;
}

module.exports = { BroadcastChannel, endpointOf };
