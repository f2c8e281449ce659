// What `getPeerCertificate` shows of a certificate (RFC 5280). Nothing here decides whether to trust one.

const { Buffer } = require('internal/buffer/index');
const { elementsOf } = require('internal/crypto/der');

/** @typedef {{ tag: number, bytes: any }} Element A DER value, and a Buffer of its contents. */

// DER tags.
const VERSION = 0xa0;
const EXTENSIONS = 0xa3;
const UTC_TIME = 0x17;
const TELETEX_STRING = 0x14;
const BMP_STRING = 0x1e;

// Object identifiers, in hexadecimal.
const ALT_NAMES = '551d11';
const BASIC_CONSTRAINTS = '551d13';
const EXTENDED_KEY_USAGE = '551d25';
const AUTHORITY_ACCESS = '2b06010505070101';
const RSA = '2a864886f70d010101';

/** @type {Record<string, string>} */
const ACCESS_METHODS = { '2b06010505073001': 'OCSP', '2b06010505073002': 'CA Issuers' };
/** @type {Record<string, object>} */
const CURVES = {
  '2a8648ce3d030107': { bits: 256, asn1Curve: 'prime256v1', nistCurve: 'P-256' },
  '2b81040022': { bits: 384, asn1Curve: 'secp384r1', nistCurve: 'P-384' },
  '2b81040023': { bits: 521, asn1Curve: 'secp521r1', nistCurve: 'P-521' },
};

/** @type {Record<string, string>} */
const ATTRIBUTES = {
  550403: 'CN',
  550404: 'SN',
  550405: 'serialNumber',
  550406: 'C',
  550407: 'L',
  550408: 'ST',
  550409: 'street',
  '55040a': 'O',
  '55040b': 'OU',
  '55040c': 'title',
  '55040d': 'description',
  '55040f': 'businessCategory',
  550411: 'postalCode',
  '55042a': 'GN',
  '0992268993f22c640101': 'UID',
  '0992268993f22c640119': 'DC',
  '2a864886f70d010901': 'emailAddress',
};
/** @type {Record<number, string>} */
const NAME_KINDS = { 0x81: 'email', 0x82: 'DNS', 0x86: 'URI', 0x87: 'IP Address' };

/** @type {(chain: Uint8Array[], linked?: boolean) => any} */
function describeChain(chain, linked) {
  const all = chain.map((der) => describe(Buffer.from(der)));
  for (const [index, certificate] of linked ? all.entries() : []) {
    const issuer = all[index + 1] ?? (hasIssued(certificate, certificate) ? certificate : undefined);
    if (issuer !== undefined) certificate.issuerCertificate = issuer;
  }
  return all[0];
}

/** @type {(raw: any) => Record<string, any>} */
function describe(raw) {
  const [signed] = childrenOf(elementsOf(raw)[0]);
  const parts = childrenOf(signed).filter(({ tag }) => tag !== VERSION);
  const [serial, , issuer, validity, subject, key] = parts;
  const extensions = childrenOf(childrenOf(parts.find(({ tag }) => tag === EXTENSIONS))[0]).map(childrenOf);
  /** @param {string} id */
  const extension = (id) =>
    childrenOf(childrenOf(extensions.find(([first]) => first?.bytes.toString('hex') === id)?.at(-1))[0]);
  const [from, to] = childrenOf(validity).map(readTime);
  const altNames = extension(ALT_NAMES)
    .filter(({ tag }) => tag in NAME_KINDS)
    .map(readAltName)
    .join(', ');
  const access = extension(AUTHORITY_ACCESS);
  const usages = extension(EXTENDED_KEY_USAGE).map(readIdentifier);
  return {
    subject: readName(subject),
    issuer: readName(issuer),
    ...(altNames && { subjectaltname: altNames }),
    ...(access.length > 0 && { infoAccess: readAccess(access) }),
    ca: extension(BASIC_CONSTRAINTS)[0]?.bytes[0] === 0xff,
    ...readKey(key),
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
    ...(usages.length > 0 && { ext_key_usage: usages }),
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
    if (value === undefined) continue;
    const key = ATTRIBUTES[id.bytes.toString('hex')] ?? readIdentifier(id);
    result[key] = key in result ? [result[key], readText(value)].flat() : readText(value);
  }
  return result;
}

/** @param {Element} text */
function readText({ tag, bytes }) {
  if (tag === BMP_STRING && bytes.length % 2 === 0) {
    return /** @type {any} */ (Buffer.from(bytes)).swap16().toString('utf16le');
  }
  return bytes.toString(tag === TELETEX_STRING ? 'latin1' : 'utf8');
}

/** @param {Element} identifier An object identifier, which is given in its dotted form. */
function readIdentifier({ bytes }) {
  const numbers = [0];
  for (const byte of bytes) {
    numbers.push(Number(numbers.pop()) * 128 + (byte & 0x7f));
    if (byte < 0x80) numbers.push(0);
  }
  const top = Math.min(2, Math.floor(numbers[0] / 40));
  return [top, numbers[0] - top * 40, ...numbers.slice(1, -1)].join('.');
}

/** @param {Element[]} descriptions */
function readAccess(descriptions) {
  const result = Object.create(null);
  for (const [method, place] of descriptions.map(childrenOf)) {
    if (!(place?.tag in NAME_KINDS)) continue;
    const key = `${ACCESS_METHODS[method.bytes.toString('hex')] ?? readIdentifier(method)} - ${NAME_KINDS[place.tag]}`;
    result[key] = [...(result[key] ?? []), place.bytes.toString('latin1')];
  }
  return result;
}

/** @param {Element | undefined} info A SubjectPublicKeyInfo. */
function readKey(info) {
  const [algorithm, bitString] = childrenOf(info);
  const [kind, parameter] = childrenOf(algorithm).map(({ bytes }) => bytes.toString('hex'));
  const bytes = bitString?.bytes.subarray(1);
  if (info === undefined || bytes === undefined) return {};
  if (kind !== RSA) return CURVES[parameter] && { pubkey: bytes, ...CURVES[parameter] };
  const [modulus = 0n, exponent = 0n] = childrenOf(elementsOf(bytes)[0]).map((part) =>
    BigInt(`0x0${part.bytes.toString('hex')}`),
  );
  const { length } = info.bytes;
  const header = length < 0x80 ? [length] : length < 0x100 ? [0x81, length] : [0x82, length >> 8, length & 0xff];
  return {
    modulus: modulus.toString(16).toUpperCase(),
    bits: modulus.toString(2).length,
    exponent: `0x${exponent.toString(16).toUpperCase()}`,
    pubkey: Buffer.concat([Uint8Array.of(info.tag, ...header), info.bytes]),
  };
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

/**
 * Moves the certificate that has issued none of the others to the front. A PKCS #12 file has them in any order.
 * @param {Uint8Array[]} certificates
 */
function withLeafFirst(certificates) {
  const all = certificates.map((der) => describe(Buffer.from(der)));
  const leaf = all.findIndex((one) => !all.some((other) => other !== one && hasIssued(one, other)));
  return leaf <= 0 ? certificates : [certificates[leaf], ...certificates.toSpliced(leaf, 1)];
}

/** @type {(issuer: Record<string, any>, issued: Record<string, any>) => boolean} */
const hasIssued = (issuer, issued) => JSON.stringify(issuer.subject) === JSON.stringify(issued.issuer);

module.exports = { describeChain, withLeafFirst };
