// node:tls, for clients.

const { unsupported } = require('internal/errors/codes');
const { normalizeArguments } = require('internal/net/ip');
const { checkServerIdentity } = require('internal/tls/certificate');
const { SecureContext, defaults } = require('internal/tls/context');
const { TLSSocket } = require('internal/tls/socket');
const { refuse } = require('internal/errors/unsupported');

/** @param {...any} args The arguments of `net.connect`. Options may also follow a port, host or path. */
function connect(...args) {
  const [target, callback] = normalizeArguments(args);
  const extra = args.slice(1, 3).find((value) => typeof value === 'object' && value !== null);
  const options = { checkServerIdentity: module.exports.checkServerIdentity, ...target, ...extra };
  const socket = new TLSSocket(options.socket, options);
  if (callback) socket.once('secureConnect', callback);
  if (options.timeout) socket.setTimeout(options.timeout);
  return options.socket ? socket : socket.connect(options);
}

/** @type {readonly string[] | undefined} */
let rootCertificates;

/** @param {string} base64 */
const toPem = (base64) => `-----BEGIN CERTIFICATE-----\n${base64.replace(/.{1,64}/g, '$&\n')}-----END CERTIFICATE-----`;

module.exports = {
  SecureContext,
  TLSSocket,
  checkServerIdentity,
  connect,

  /** @param {object} [options] */
  createSecureContext: (options) => new SecureContext(options ?? {}),

  CLIENT_RENEG_LIMIT: 0,
  CLIENT_RENEG_WINDOW: 0,

  /** The system's root certificates, since isoproc bundles none. */
  get rootCertificates() {
    rootCertificates ??= Object.freeze(internalBinding('tls').defaultAuthorities().map(toPem));
    return rootCertificates;
  },

  get DEFAULT_MIN_VERSION() {
    return defaults.minVersion;
  },
  set DEFAULT_MIN_VERSION(version) {
    defaults.minVersion = version;
  },
  get DEFAULT_MAX_VERSION() {
    return defaults.maxVersion;
  },
  set DEFAULT_MAX_VERSION(version) {
    defaults.maxVersion = version;
  },
};
for (const [name, fixed] of Object.entries({ DEFAULT_CIPHERS: '', DEFAULT_ECDH_CURVE: 'auto' })) {
  /** @param {unknown} value */
  const set = (value) => {
    if (value !== fixed) throw unsupported(`Changing tls.${name}`);
  };
  Object.defineProperty(module.exports, name, { get: () => fixed, set, enumerable: true, configurable: true });
}
refuse(module.exports, 'tls', [
  'Server',
  'convertALPNProtocols',
  'createServer',
  'getCACertificates',
  'getCertificateCompressionAlgorithms',
  'getCiphers',
  'setDefaultCACertificates',
]);
