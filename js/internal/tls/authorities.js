// The authorities that are trusted where a context has no `ca`.

const { coded, invalidArgType, invalidArgValue } = require('internal/errors/codes');
const { validateArray, validateString } = require('internal/errors/validators');
const { certificatesOf, pemText, toPem } = require('internal/tls/pem');

const binding = internalBinding('tls');

/** @type {Record<string, () => string[]>} isoproc bundles no certificates, so the system's stand for those too. */
const SOURCES = {
  bundled: () => [...new Set(binding.authorities(false).map(toPem))],
  system: () => [...getCACertificates('bundled')],
  extra: () => binding.authorities(true).map((der) => `${toPem(der)}\n`),
  default: () => [...getCACertificates('bundled'), ...getCACertificates('extra')],
};

/** @type {Map<string, readonly string[]>} */
const known = new Map();
let isReplaced = false;

/** @type {(type?: string) => readonly string[]} */
function getCACertificates(type = 'default') {
  validateString(type, 'type');
  if (!Object.hasOwn(SOURCES, type)) throw invalidArgValue('type', type);
  return known.getOrInsertComputed(type, () => Object.freeze(SOURCES[type]()));
}

/** @param {unknown[]} certs */
function setDefaultCACertificates(certs) {
  validateArray(certs, 'certs');
  const authorities = [...certs].flatMap((cert, index) => {
    const name = `certs[${index}]`;
    if (typeof cert === 'string' || ArrayBuffer.isView(cert)) return certificatesOf(pemText(cert, name));
    throw invalidArgType(name, 'of type string or an instance of ArrayBufferView', cert);
  });
  if (certs.length > 0 && authorities.length === 0) {
    throw coded(Error, 'ERR_CRYPTO_OPERATION_FAILED', 'No valid certificates found in the provided array');
  }
  // This throws for a certificate that cannot be parsed.
  binding.createContext({
    authorities,
    chains: [],
    keys: [],
    revocationLists: [],
    suites: [],
    allowsPartialChain: false,
  });
  known.set('default', Object.freeze([...new Set(authorities.map((der) => `${toPem(der)}\n`))]));
  isReplaced = true;
}

/** What `setDefaultCACertificates` was given, if it has been called. */
const replacedAuthorities = () => (isReplaced ? getCACertificates() : undefined);

module.exports = { getCACertificates, replacedAuthorities, setDefaultCACertificates };
