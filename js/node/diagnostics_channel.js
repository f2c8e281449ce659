// node:diagnostics_channel, on the classes in `internal/diagnostics/`.

const { Channel, channel, hasSubscribers } = require('internal/diagnostics/channel');
const { BoundedChannel, TracingChannel } = require('internal/diagnostics/tracing');

/** @typedef {string | symbol} Name */

module.exports = {
  BoundedChannel,
  Channel,
  boundedChannel: (/** @type {unknown} */ nameOrChannels) => new BoundedChannel(nameOrChannels),
  channel,
  hasSubscribers,
  subscribe: (/** @type {Name} */ name, /** @type {Function} */ onMessage) => channel(name).subscribe(onMessage),
  tracingChannel: (/** @type {unknown} */ nameOrChannels) => new TracingChannel(nameOrChannels),
  unsubscribe: (/** @type {Name} */ name, /** @type {Function} */ onMessage) => channel(name).unsubscribe(onMessage),
};
