// `EventEmitterAsyncResource`: an emitter whose listeners run in the async context in which it was made.

const { EventEmitter } = require('internal/events/emitter');
const { validateString } = require('internal/errors/validators');

class EventEmitterAsyncResource extends /** @type {any} */ (EventEmitter) {
  #resource;

  /** @param {any} [options] The options, or just the name. */
  constructor(options = undefined) {
    if (typeof options === 'string') options = { name: options };
    if (new.target === EventEmitterAsyncResource) validateString(options?.name, 'options.name');
    super(options);
    // Loading node:async_hooks makes the event loop carry contexts, which a mere import of node:events must not do.
    const { AsyncResource } = require('node/async_hooks');
    this.#resource = Object.assign(new AsyncResource(options?.name || new.target.name, options ?? {}), {
      eventEmitter: this,
    });
  }

  /** @param {unknown[]} args */
  emit(...args) {
    return this.#resource.runInAsyncScope(super.emit, this, ...args);
  }

  emitDestroy() {
    this.#resource.emitDestroy();
  }

  get asyncId() {
    return this.#resource.asyncId();
  }

  get triggerAsyncId() {
    return this.#resource.triggerAsyncId();
  }

  get asyncResource() {
    return this.#resource;
  }
}

module.exports = { EventEmitterAsyncResource };
