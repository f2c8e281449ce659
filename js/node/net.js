// node:net: TCP and Unix stream sockets.

const { defineLazily } = require('internal/language/lazy');
const { checkAttemptTimeout, defaults } = require('internal/net/dialer');
const { isIP, normalizeArguments } = require('internal/net/ip');
const { Server } = require('internal/net/server');
const { Socket } = require('internal/net/socket');
const { refuse } = require('internal/errors/unsupported');
const { validateBoolean } = require('internal/errors/validators');

/** @param {...unknown} args */
function connect(...args) {
  const [options, callback] = normalizeArguments(args);
  const socket = new Socket(options);
  if (options.timeout) socket.setTimeout(options.timeout);
  return socket.connect([options, callback]);
}

module.exports = {
  Server,
  Socket,
  Stream: Socket,
  connect,
  createConnection: connect,
  isIP,
  _normalizeArgs: normalizeArguments,

  /** @type {(options?: object, listener?: Function) => unknown} */
  createServer: (options, listener) => new Server(options, listener),

  /** @param {unknown} input */
  isIPv4: (input) => isIP(input) === 4,
  /** @param {unknown} input */
  isIPv6: (input) => isIP(input) === 6,

  getDefaultAutoSelectFamily: () => defaults.autoSelectFamily,
  /** @param {boolean} value */
  setDefaultAutoSelectFamily(value) {
    validateBoolean(value, 'value');
    defaults.autoSelectFamily = value;
  },

  getDefaultAutoSelectFamilyAttemptTimeout: () => defaults.attemptTimeout,
  /** @param {number} value */
  setDefaultAutoSelectFamilyAttemptTimeout(value) {
    defaults.attemptTimeout = checkAttemptTimeout(value, 'value');
  },
};
defineLazily(
  module.exports,
  { 'internal/net/block_list': ['BlockList'], 'internal/net/socket_address': ['SocketAddress'] },
  true,
);
refuse(module.exports, 'net', ['BoundSocket', '_createServerHandle']);
