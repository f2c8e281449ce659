// Accepts the connections of a listening socket.

const { KeepAlive, getContext, setContext } = require('internal/loop/state');
const { socketError } = require('internal/net/errors');
const { TURN_BUDGET } = require('internal/net/transport');
const { afterCallback } = require('internal/loop/ticks');
const { setTimeout } = require('internal/timers/index');

const binding = internalBinding('net');

/** Errors that mean a lack of resources. After one, connections wait in the backlog for the next attempt. */
const SHORTAGES = new Set(['EMFILE', 'ENFILE', 'ENOBUFS', 'ENOMEM', 'ERR_LIMIT_EXCEEDED']);
const RETRY_DELAY = 50;

class Listener {
  alive = new KeepAlive();
  #context = getContext();
  #native;

  /**
   * @param {NativeSocket} native
   * @param {unknown} address
   * @param {(accepted: NativeSocket) => void} onAccepted
   * @param {(error: Error) => void} onError
   */
  constructor(native, address, onAccepted, onError) {
    this.#native = native;
    this.address = address;
    this.onAccepted = onAccepted;
    this.onError = onError;
    this.alive.setActive(true);
    binding.watch(native, () => this.#onReady());
    binding.notify(native);
  }

  get native() {
    return this.#native;
  }

  get fd() {
    return binding.descriptorNumber(this.#native);
  }

  close() {
    this.alive.setActive(false);
    binding.close(this.#native);
  }

  #onReady() {
    let hasMore = true;
    try {
      for (let budget = TURN_BUDGET; budget > 0 && hasMore && this.alive.active; budget--) {
        setContext(this.#context);
        let accepted;
        try {
          accepted = binding.accept(this.#native);
        } catch (error) {
          if (error.code === 'ECONNABORTED') continue;
          hasMore = false;
          setTimeout(binding.notify, RETRY_DELAY, this.#native).unref();
          if (!SHORTAGES.has(error.code)) this.onError(socketError(error));
        }
        hasMore = accepted !== undefined;
        if (accepted !== undefined) this.onAccepted(accepted);
        afterCallback();
      }
    } finally {
      if (hasMore) binding.notify(this.#native);
    }
  }
}

module.exports = { Listener };
