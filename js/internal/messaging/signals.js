// An AbortSignal in the messages of tasks and channels. It travels as a channel that is closed with its reason.

const { errorOf, watchClosing } = require('internal/tasks/channels');
const { addAbortListener } = require('internal/events/abort');
const { hooks } = require('internal/tasks/waits');
const { signalWithDeadline } = require('web/abort');

const binding = internalBinding('channels');

/** @type {WeakMap<object, object>} The channel of each signal that has been sent or received. */
const channels = new WeakMap();

/** @type {FinalizationRegistry<object>} Releases the listeners of copies, once a signal can no longer abort. */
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

/** What aborts the copy of a signal. Reading `aborted` asks the channel, so a task sees it without awaiting. */
class Original {
  /** @type {Set<object>} The copy, and the signals derived from it, if they have listeners. */
  #audience = new Set();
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
    if (listens) this.#audience.add(signal);
    else this.#audience.delete(signal);
    if (this.#audience.size > 0) {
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
  const signal = signalWithDeadline((abort) => new Original(channel, abort));
  channels.set(signal, channel);
  return signal;
}

module.exports = { deserialize, resourceOf, serialize: () => undefined };
