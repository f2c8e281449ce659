// The channels that node:http, node:net and node:dgram publish to, by name.
//
// An entry is undefined while its channel has no subscriber, so that `watched[name]?.publish({ ... })` then costs one
// load, and makes no message. internal/diagnostics/channel keeps the entries up to date.

/** @type {Record<string, { publish(message: unknown): void } | undefined>} */
const watched = {
  'http.client.request.created': undefined,
  'http.client.request.error': undefined,
  'http.client.request.start': undefined,
  'http.client.response.finish': undefined,
  'http.server.request.start': undefined,
  'http.server.response.created': undefined,
  'http.server.response.finish': undefined,
  'net.client.socket': undefined,
  'net.server.socket': undefined,
  'tracing:net.server.listen:asyncEnd': undefined,
  'tracing:net.server.listen:asyncStart': undefined,
  'tracing:net.server.listen:error': undefined,
  'udp.socket': undefined,
};

module.exports = { watched };
