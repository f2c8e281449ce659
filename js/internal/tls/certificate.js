// What `getPeerCertificate` shows of a certificate (RFC 5280). Nothing here decides whether to trust one.

const { Buffer } = require('internal/buffer/index');
const { elementsOf } = require('internal/crypto/der');
const { coded, invalidArgType } = require('internal/errors/codes');

/** @typedef {{ tag: number, bytes: any }} Element A DER value, and a Buffer of its contents. */

// DER tags.
const VERSION = 0xa0;
const EXTENSIONS = 0xa3;
const UTC_TIME = 0x17;

// Object identifiers, in hexadecimal.
const ALT_NAMES = '551d11';
const BASIC_CONSTRAINTS = '551d13';

/** @type {Record<string, string>} */
const ATTRIBUTES = {
  550403: 'CN',
  550405: 'serialNumber',
  550406: 'C',
  550407: 'L',
  550408: 'ST',
  '55040a': 'O',
  '55040b': 'OU',
  '2a864886f70d010901': 'emailAddress',
};
/** @type {Record<number, string>} */
const NAME_KINDS = { 0x81: 'email', 0x82: 'DNS', 0x86: 'URI', 0x87: 'IP Address' };

/** @type {(chain: Uint8Array[], linked?: boolean) => any} */
function describeChain(chain, linked) {
  const all = chain.map((der) => describe(Buffer.from(der)));
  for (const [index, certificate] of linked ? all.entries() : []) {
    const isSelfIssued = JSON.stringify(certificate.subject) === JSON.stringify(certificate.issuer);
    certificate.issuerCertificate = all[index + 1] ?? (isSelfIssued ? certificate : undefined);
  }
  return all[0];
}

/** @type {(raw: any) => Record<string, any>} */
function describe(raw) {
  const [signed] = childrenOf(elementsOf(raw)[0]);
  const parts = childrenOf(signed).filter(({ tag }) => tag !== VERSION);
  const [serial, , issuer, validity, subject] = parts;
  const extensions = childrenOf(childrenOf(parts.find(({ tag }) => tag === EXTENSIONS))[0]).map(childrenOf);
  /** @param {string} id */
  const extension = (id) =>
    childrenOf(childrenOf(extensions.find(([first]) => first?.bytes.toString('hex') === id)?.at(-1))[0]);
  const [from, to] = childrenOf(validity).map(readTime);
  const altNames = extension(ALT_NAMES)
    .filter(({ tag }) => tag in NAME_KINDS)
    .map(readAltName)
    .join(', ');
  return {
    subject: readName(subject),
    issuer: readName(issuer),
    ...(altNames && { subjectaltname: altNames }),
    ca: extension(BASIC_CONSTRAINTS)[0]?.bytes[0] === 0xff,
    valid_from: from,
    valid_to: to,
    // The fingerprints are getters, so that a connection loads node:crypto only if a script reads one.
    get fingerprint() {
      return fingerprint(raw, 'sha1');
    },
    get fingerprint256() {
      return fingerprint(raw, 'sha256');
    },
    get fingerprint512() {
      return fingerprint(raw, 'sha512');
    },
    serialNumber: serial?.bytes
      .toString('hex')
      .replace(/^00(?=.)/, '')
      .toUpperCase(),
    raw,
  };
}

/** @type {(element: Element | undefined) => Element[]} */
const childrenOf = (element) => (element ? elementsOf(element.bytes) : []);

/** @param {Element} name */
function readName(name) {
  const result = Object.create(null);
  for (const [id, value] of childrenOf(name).flatMap(childrenOf).map(childrenOf)) {
    const key = ATTRIBUTES[id?.bytes.toString('hex')];
    const text = value?.bytes.toString();
    if (key !== undefined) result[key] = key in result ? [result[key], text].flat() : text;
  }
  return result;
}

/** @param {Element} name */
function readAltName({ tag, bytes }) {
  const text = NAME_KINDS[tag] === 'IP Address' ? formatIp(bytes) : bytes.toString('latin1');
  // Quote and escape special characters, so that one name in the comma-separated list cannot look like two.
  const escaped = /[^ -~]|["',\\]/.test(text) ? JSON.stringify(text).replaceAll(',', '\\u002c') : text;
  return `${NAME_KINDS[tag]}:${escaped}`;
}

/** @type {(bytes: any) => string} */
function formatIp(bytes) {
  if (bytes.length === 4) return bytes.join('.');
  const hex = bytes.toString('hex').toUpperCase();
  // Groups of four digits, without leading zeroes.
  return hex.replace(/0{0,3}(.{1,4}?)(?=(?:.{4})*$)/g, ':$1').slice(1);
}

/**
 * Formats a time as in `Jan  2 03:04:05 2030 GMT`.
 * @param {Element} time
 */
function readTime({ tag, bytes }) {
  const digits = bytes.toString('latin1');
  const full = tag === UTC_TIME ? `${digits < '50' ? 20 : 19}${digits}` : digits;
  const date = new Date(full.replace(/^(....)(..)(..)(..)(..)/, '$1-$2-$3T$4:$5:'));
  const [, day = '', month, year, clock] = date.toUTCString().split(' ');
  return `${month} ${day.replace(/^0/, ' ')} ${clock} ${year} GMT`;
}

/** @type {(raw: Uint8Array, algorithm: string) => string} */
function fingerprint(raw, algorithm) {
  const { createHash } = /** @type {any} */ (require('node/crypto'));
  return createHash(algorithm).update(raw).digest('hex').toUpperCase().replace(/..\B/g, '$&:');
}

/** @type {(host: string, certificate: any) => Error | undefined} */
function checkServerIdentity(host, certificate) {
  if (!(certificate?.raw instanceof Uint8Array)) {
    throw invalidArgType('cert.raw', 'an instance of Buffer', certificate?.raw);
  }
  return internalBinding('tls').isCertificateFor(certificate.raw, `${host}`) ? undefined : wrongHost(host, certificate);
}

/** @type {(host: string, cert: any) => Error} */
function wrongHost(host, cert) {
  const reason = `Host: ${host}. is not in the cert's altnames: ${cert.subjectaltname ?? 'there are none'}`;
  const error = coded(
    Error,
    'ERR_TLS_CERT_ALTNAME_INVALID',
    `Hostname/IP does not match certificate's altnames: ${reason}`,
  );
  return Object.assign(error, { reason, host, cert });
}

module.exports = { checkServerIdentity, describeChain, wrongHost };
