// node:tls: TLS 1.2 and 1.3 on the sockets of node:net, or on any duplex stream.

const { refuse } = require('internal/errors/unsupported');
const { normalizeArguments } = require('internal/net/ip');
const { SUITES, defaults } = require('internal/tls/algorithms');
const { convertALPNProtocols } = require('internal/tls/alpn');
const { getCACertificates, setDefaultCACertificates } = require('internal/tls/authorities');
const { SecureContext } = require('internal/tls/context');
const { checkServerIdentity } = require('internal/tls/identity');
const { Server } = require('internal/tls/server');
const { TLSSocket } = require('internal/tls/socket');

/** @param {...any} args The arguments of `net.connect`. Options may also follow a port, host or path. */
function connect(...args) {
  const [target, callback] = normalizeArguments(args);
  const extra = args.slice(1, 3).find((value) => typeof value === 'object' && value !== null);
  const usual = { ciphers: defaults.ciphers, checkServerIdentity: module.exports.checkServerIdentity };
  const options = { ...usual, ...target, ...extra, isServer: false };
  const socket = new TLSSocket(options.socket, options);
  if (callback) socket.once('secureConnect', callback);
  if (options.timeout) socket.setTimeout(options.timeout);
  return options.socket || socket.destroyed ? socket : socket.connect(options);
}

module.exports = {
  SecureContext,
  Server,
  TLSSocket,
  checkServerIdentity,
  connect,
  convertALPNProtocols,
  getCACertificates,
  setDefaultCACertificates,

  /** @param {object} [options] */
  createSecureContext: (options) => new SecureContext(options ?? {}),

  /** @type {(options?: object, listener?: Function) => unknown} */
  createServer: (options, listener) => new Server(options, listener),

  getCiphers: () => SUITES.map(({ name }) => name.toLowerCase()).toSorted(),

  CLIENT_RENEG_LIMIT: 0,
  CLIENT_RENEG_WINDOW: 0,

  get rootCertificates() {
    return getCACertificates('bundled');
  },
};
const DEFAULTS = {
  DEFAULT_CIPHERS: 'ciphers',
  DEFAULT_ECDH_CURVE: 'ecdhCurve',
  DEFAULT_MAX_VERSION: 'maxVersion',
  DEFAULT_MIN_VERSION: 'minVersion',
};
for (const [name, key] of Object.entries(DEFAULTS)) {
  Object.defineProperty(module.exports, name, {
    get: () => Reflect.get(defaults, key),
    set(value) {
      Reflect.set(defaults, key, value);
    },
    enumerable: true,
    configurable: true,
  });
}
refuse(module.exports, 'tls', ['getCertificateCompressionAlgorithms']);
