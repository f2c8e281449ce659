// `BroadcastChannel`. In the snapshot.

const { coded } = require('internal/errors/codes');
const { Endpoint } = require('internal/messaging/endpoint');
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
    return this.#name;
  }

  /** @param {unknown} message */
  postMessage(message) {
    if (arguments.length === 0) throw coded(TypeError, 'ERR_MISSING_ARGS', 'The "message" argument must be specified');
    if (this.#endpoint.id === undefined) {
      throw new (require('web/dom_exception').DOMException)('BroadcastChannel is closed.', 'InvalidStateError');
    }
    binding.post(this.#endpoint.id, message, undefined);
  }

  close() {
    this.#endpoint.close();
  }

  ref() {
    this.#endpoint.setReferenced(true);
    return this;
  }

  unref() {
    this.#endpoint.setReferenced(false);
    return this;
  }
}
defineEventHandler(BroadcastChannel.prototype, 'message');
defineEventHandler(BroadcastChannel.prototype, 'messageerror');

module.exports = { BroadcastChannel, endpointOf };
