// The child's end of a channel: `process.send` and the rest, in a process whose parent has set `NODE_CHANNEL_FD`.

const { ProcessChannel } = require('internal/child_process/channel');
const { entry } = require('internal/process/exit');
const { setTimeout } = require('internal/timers/index');

/** Listening to one of these keeps the process alive while the channel is open. */
const EVENTS = ['message', 'disconnect'];
const RETRY_DELAY = 10;

class ParentChannel extends ProcessChannel {
  /** Modules load in turns of the loop, so the end is put off until a script has had its chance to listen for it. */
  onEnd() {
    if (entry.pending === 0 || EVENTS.some((event) => process.listenerCount(event) > 0)) super.onEnd();
    else setTimeout(() => this.onEnd(), RETRY_DELAY).unref();
  }
}

function connectToParent() {
  const { env } = process;
  const { NODE_CHANNEL_FD: number, NODE_CHANNEL_SERIALIZATION_MODE: mode } = env;
  // The channel is not for this process's own children.
  delete env.NODE_CHANNEL_FD;
  delete env.NODE_CHANNEL_SERIALIZATION_MODE;
  const fd = Number(number);
  let native;
  try {
    native = internalBinding('net').openDescriptor(fd);
  } catch (error) {
    process.emitWarning(`There is no channel to the parent at NODE_CHANNEL_FD=${number}: ${error.message}`);
    return;
  }
  const closeOriginal = () => require('internal/net/descriptor').closeDescriptor(fd);
  new ParentChannel(process, native, mode === 'advanced' ? mode : 'json', closeOriginal).install();

  const control = Object.assign(process.channel, { fd });
  // A channel starts out referenced, and this leaves it so only while it has listeners.
  control.refCounted();
  control.unrefCounted();
  process.on('newListener', (/** @type {any} */ event) => EVENTS.includes(event) && control.refCounted());
  process.on('removeListener', (/** @type {any} */ event) => EVENTS.includes(event) && control.unrefCounted());
  if (env.NODE_UNIQUE_ID) require('internal/cluster/member').joinCluster();
}

module.exports = { connectToParent };
