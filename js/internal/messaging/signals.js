// Sends an AbortSignal to a task or through a channel. The signal travels as a channel, which is closed with the
// signal's reason when the signal aborts.

const { errorOf, watchClosing } = require('internal/tasks/channels');
const { addAbortListener } = require('internal/events/abort');
const { hooks } = require('internal/tasks/waits');
const { signalWithDeadline } = require('web/abort');

const binding = internalBinding('channels');

/** @type {WeakMap<object, object>} The channel of each signal that has been sent or received. */
const channels = new WeakMap();

/**
 * Closes the channel of a collected signal, which can no longer abort. That releases the listeners of its copies.
 * @type {FinalizationRegistry<object>}
 */
const collected = new FinalizationRegistry((channel) => binding.close(channel, undefined));

/** @param {any} signal */
function resourceOf(signal) {
  hooks.onSignalSent?.(signal);
  const known = channels.get(signal);
  if (known !== undefined) return known;
  const channel = binding.create(0);
  channels.set(signal, channel);
  collected.register(signal, channel);
  const close = () => binding.close(channel, require('internal/worker/errors').describe(signal.reason));
  if (signal.aborted) close();
  else addAbortListener(signal, close);
  return channel;
}

/**
 * Aborts the copy of a signal when the original aborts. Reading `aborted` asks the channel, so a task sees the abort
 * without awaiting.
 */
class RemoteAbort {
  /** @type {Set<object>} The signals that have listeners, among the copy and the signals derived from it. */
  #listenedTo = new Set();
  /** @type {(() => void) | undefined} */
  #stopWatching;
  #channel;
  #abort;

  /** @param {object} channel @param {(reason: unknown) => void} abort */
  constructor(channel, abort) {
    this.#channel = channel;
    this.#abort = abort;
  }

  get missedAt() {
    return binding.error(this.#channel) === undefined ? Infinity : 0;
  }

  /** @type {(signal: object, listens: boolean) => void} */
  setListening(signal, listens) {
    if (listens) this.#listenedTo.add(signal);
    else this.#listenedTo.delete(signal);
    if (this.#listenedTo.size > 0) {
      this.#stopWatching ??= watchClosing(this.#channel, () => this.expire());
    } else {
      this.#stopWatching?.();
      this.#stopWatching = undefined;
    }
  }

  expire() {
    const closing = errorOf(this.#channel);
    if (closing !== undefined) this.#abort(closing.error);
  }
}

/** @type {(data: unknown, ports: unknown, channel: object) => object} */
function deserialize(_data, _ports, channel) {
  const signal = signalWithDeadline((abort) => new RemoteAbort(channel, abort));
  channels.set(signal, channel);
  return signal;
}

module.exports = { deserialize, resourceOf, serialize: () => undefined };
