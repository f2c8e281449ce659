// node:dgram: UDP sockets.

const { Socket } = require('internal/net/udp_socket');

module.exports = {
  Socket,
  /** @type {(type: unknown, listener?: Function) => unknown} */
  createSocket: (type, listener) => new Socket(type, listener),
};
