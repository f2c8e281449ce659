// `tls.SecureContext`: the authorities that a client trusts, and the client's own certificate and key.

const { Buffer, asBuffer } = require('internal/buffer/index');
const { coded, invalidArgType, invalidArgValue, outOfRange, unsupported } = require('internal/errors/codes');
const { validateObject } = require('internal/errors/validators');

const binding = internalBinding('tls');

/** Options that rustls cannot support. */
const REFUSED =
  `allowPartialTrustChain certificateCompression ciphers clientCertEngine crl dhparam enableTrace pfx privateKeyEngine
privateKeyIdentifier pskCallback requestOCSP secureOptions session sigalgs`.split(/\s/);
const VERSIONS = ['TLSv1', 'TLSv1.1', 'TLSv1.2', 'TLSv1.3'];
const METHODS = new Map([
  ['TLS', undefined],
  ['SSLv23', undefined],
  ['TLSv1_2', 'TLSv1.2'],
]);

/** `tls.DEFAULT_MIN_VERSION` and `tls.DEFAULT_MAX_VERSION`. */
const defaults = { minVersion: 'TLSv1.2', maxVersion: 'TLSv1.3' };

/**
 * Recent clients, by their settings, so that connections resume each other's sessions.
 * @type {Map<string, TlsClient>}
 */
const clients = new Map();
const MAX_CLIENTS = 8;

/** @type {WeakMap<object, Record<string, string | undefined>>} */
const settings = new WeakMap();

class SecureContext {
  /** @param {Record<string, any>} [options] */
  constructor(options = {}) {
    validateObject(options, 'options');
    const refused =
      REFUSED.find((name) => options[name]) ?? (options.ecdhCurve && options.ecdhCurve !== 'auto' && 'ecdhCurve');
    if (refused) throw unsupported(`The TLS option ${refused}`);
    const ca = readPem(options.ca, 'options.ca');
    const cert = readPem(options.cert, 'options.cert');
    const key = readPem(options.key, 'options.key');
    if (key?.includes('ENCRYPTED')) throw unsupported('An encrypted TLS private key');
    if ((cert === undefined) !== (key === undefined)) {
      throw coded(TypeError, 'ERR_MISSING_OPTION', 'options.cert and options.key are required together');
    }
    settings.set(this, { ca, cert, key, version: onlyVersion(options) });
    // Create the client now, so that a bad certificate or key throws from the call that gave it.
    if (ca !== undefined || cert !== undefined) clientFor(this, []);
  }
}

/** @type {(context: any, alpn: Uint8Array[]) => TlsClient} */
function clientFor(context, alpn) {
  const { ca, cert, key, version } = settings.get(context) ?? {};
  const name = JSON.stringify([ca, cert, key, version, alpn.map((protocol) => protocol.join())]);
  const client = clients.get(name) ?? binding.createClient(ca, cert, key, alpn, version);
  clients.delete(name);
  clients.set(name, client);
  if (clients.size > MAX_CLIENTS) clients.delete(clients.keys().next().value ?? name);
  return client;
}

/** @type {(value: any, name: string) => string | undefined} */
function readPem(value, name) {
  if (!value) return undefined;
  const texts = [value].flat().map((given) => {
    const part = given?.pem ?? given;
    if (typeof part === 'string') return part;
    if (ArrayBuffer.isView(part)) return asBuffer(part).toString();
    throw invalidArgType(name, 'of type string or an instance of Buffer, TypedArray, or DataView', part);
  });
  return texts.map((text) => text.replace(/^\ufeff/, '')).join('\n');
}

/**
 * The one TLS version that the options allow. Undefined if they allow both 1.2 and 1.3.
 * @type {(options: Record<string, any>) => string | undefined}
 */
function onlyVersion({ minVersion, maxVersion, secureProtocol }) {
  if (secureProtocol) {
    if (minVersion || maxVersion) {
      throw coded(
        TypeError,
        'ERR_TLS_PROTOCOL_VERSION_CONFLICT',
        'A TLS protocol version conflicts with secureProtocol',
      );
    }
    const method = `${secureProtocol}`.replace(/(?:_client)?_method$/, '');
    if (!METHODS.has(method)) throw unsupported(`The secureProtocol ${secureProtocol}`);
    return METHODS.get(method);
  }
  const rankOf = (/** @type {string} */ version) => {
    if (VERSIONS.includes(version)) return VERSIONS.indexOf(version);
    throw coded(TypeError, 'ERR_TLS_INVALID_PROTOCOL_VERSION', `"${version}" is not a valid TLS protocol version`);
  };
  const min = rankOf(minVersion ?? defaults.minVersion);
  const max = rankOf(maxVersion ?? defaults.maxVersion);
  const allowed = VERSIONS.slice(Math.max(min, VERSIONS.indexOf('TLSv1.2')), max + 1);
  if (allowed.length === 0) throw unsupported('A range of TLS versions without TLSv1.2 or TLSv1.3');
  return allowed.length === 1 ? allowed[0] : undefined;
}

/** @type {(protocols: unknown) => Uint8Array[]} Reads ALPN protocols from a list of names, or from the wire format. */
function readProtocols(protocols) {
  const names = [];
  if (ArrayBuffer.isView(protocols)) {
    for (let rest = asBuffer(protocols); rest.length > 0; rest = rest.subarray(1 + rest[0])) {
      if (rest[0] >= rest.length) throw invalidArgValue('ALPNProtocols', protocols);
      names.push(rest.subarray(1, 1 + rest[0]));
    }
  } else if (Array.isArray(protocols)) {
    names.push(...protocols.map((name) => Buffer.from(name)));
  } else if (protocols != null) {
    throw invalidArgType('options.ALPNProtocols', 'an instance of Array, Buffer, TypedArray, or DataView', protocols);
  }
  for (const { length } of names) {
    if (length < 1 || length > 255) throw outOfRange('the length of an ALPN protocol', '>= 1 && <= 255', length);
  }
  if (names.length > 255) throw outOfRange('the number of ALPN protocols', '<= 255', names.length);
  return names;
}

module.exports = { SecureContext, clientFor, defaults, readProtocols };
