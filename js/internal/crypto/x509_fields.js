// Reads the fields of a certificate (RFC 5280), and shows names as OpenSSL does.

const { TAGS, bitsOf, contentsOf, membersOf, oidOf, pairOf, readAll, readFirst } = require('internal/crypto/asn1');

/** @typedef {import('internal/crypto/asn1').Element} Element */

// DER tags.
const VERSION = 0xa0;
const EXTENSIONS = 0xa3;
const SET = 0x31;
const UTC_TIME = 0x17;
const UTF8_STRING = 0x0c;
const BMP_STRING = 0x1e;

/** The tags of the kinds of general names. */
const NAME_TAGS = { EMAIL: 0x81, DNS: 0x82, DIRECTORY: 0xa4, URI: 0x86, IP: 0x87, REGISTERED_ID: 0x88 };

/** @type {Record<string, string>} */
const ATTRIBUTES = {
  '2.5.4.3': 'CN',
  '2.5.4.4': 'SN',
  '2.5.4.5': 'serialNumber',
  '2.5.4.6': 'C',
  '2.5.4.7': 'L',
  '2.5.4.8': 'ST',
  '2.5.4.9': 'street',
  '2.5.4.10': 'O',
  '2.5.4.11': 'OU',
  '2.5.4.12': 'title',
  '2.5.4.13': 'description',
  '2.5.4.15': 'businessCategory',
  '2.5.4.17': 'postalCode',
  '2.5.4.42': 'GN',
  '2.5.4.97': 'organizationIdentifier',
  '0.9.2342.19200300.100.1.1': 'UID',
  '0.9.2342.19200300.100.1.25': 'DC',
  '1.2.840.113549.1.9.1': 'emailAddress',
  '1.3.6.1.4.1.311.60.2.1.1': 'jurisdictionL',
  '1.3.6.1.4.1.311.60.2.1.2': 'jurisdictionST',
  '1.3.6.1.4.1.311.60.2.1.3': 'jurisdictionC',
};

/** @param {Uint8Array} der May go on after the certificate. */
function readCertificate(der) {
  const certificate = readFirst(der);
  const [signed, algorithm, signature] = membersOf(certificate);
  const members = membersOf(signed);
  const [serial, innerAlgorithm, issuer, validity, subject, spki] = members.slice(members[0]?.tag === VERSION ? 1 : 0);
  const list = members.find(({ tag }) => tag === EXTENSIONS);
  const [from, to] = membersOf(validity);
  contentsOf(spki, TAGS.SEQUENCE);
  /** @type {Map<string, Uint8Array>} */
  const extensions = new Map();
  for (const parts of list ? membersOf(readFirst(list.bytes)).map(membersOf) : []) {
    extensions.set(oidOf(parts[0]), contentsOf(parts.at(-1), TAGS.OCTET_STRING));
  }
  return {
    raw: certificate.whole,
    signed: signed.whole,
    algorithm: membersOf(algorithm),
    hasOneAlgorithm: algorithm.whole.equals(innerAlgorithm.whole),
    signature: bitsOf(signature),
    serial: contentsOf(serial, TAGS.INTEGER),
    issuer: readName(issuer),
    subject: readName(subject),
    from: readTime(from),
    to: readTime(to),
    spki: spki.whole,
    /** @param {string} oid */
    extension: (oid) => (extensions.has(oid) ? readFirst(/** @type {Uint8Array} */ (extensions.get(oid))) : undefined),
  };
}

/** @type {(name: Element) => [key: string, value: string][][]} The attributes of each part of a name. */
function readName(name) {
  return membersOf(name).map((part) =>
    readAll(contentsOf(part, SET)).map((attribute) => {
      const [id, value] = pairOf(attribute);
      return [ATTRIBUTES[oidOf(id)] ?? oidOf(id), textOf(value)];
    }),
  );
}

/** @param {Element} string */
function textOf({ tag, bytes }) {
  if (tag === BMP_STRING) return new (require('web/encoding').TextDecoder)('utf-16be').decode(bytes);
  return bytes.toString(tag === UTF8_STRING ? 'utf8' : 'latin1');
}

/** @type {(time: Element | undefined) => number} In milliseconds. */
function readTime(time) {
  const digits = time?.bytes.toString('latin1') ?? '';
  const full = time?.tag === UTC_TIME ? `${digits < '50' ? 20 : 19}${digits}` : digits;
  return Date.parse(full.replace(/^(\d{4})(\d\d)(\d\d)(\d\d)(\d\d)/, '$1-$2-$3T$4:$5:'));
}

/** @type {(name: ReturnType<typeof readName>, separator?: string) => string} Escapes as RFC 2253 does. */
function showName(name, separator = '\n') {
  /** @param {string} value */
  const escape = (value) =>
    value
      .replace(/^[ #]|[,+"\\<>;]| $/g, '\\$&')
      .replace(
        /[^ -~\x80-\uffff]/g,
        (control) => `\\${control.charCodeAt(0).toString(16).toUpperCase().padStart(2, '0')}`,
      );
  return name.map((part) => part.map(([key, value]) => `${key}=${escape(value)}`).join(' + ')).join(separator);
}

/** @param {Element} name An entry of `subjectAltName`, or a location. */
function showGeneralName(name) {
  const { tag, bytes } = name;
  // Quoting keeps one name in a list from looking like two.
  /** @param {string} text */
  const quote = (text) => (/[^ -~]|["',\\]/.test(text) ? JSON.stringify(text).replaceAll(',', '\\u002c') : text);
  if (tag === NAME_TAGS.IP) return `IP Address:${showAddress(bytes)}`;
  if (tag === NAME_TAGS.REGISTERED_ID) return `Registered ID:${oidOf(name, tag)}`;
  if (tag === NAME_TAGS.DIRECTORY) return `DirName:${quote(showName(readName(readFirst(bytes)).toReversed(), ','))}`;
  const kind = { [NAME_TAGS.EMAIL]: 'email', [NAME_TAGS.DNS]: 'DNS', [NAME_TAGS.URI]: 'URI' }[tag];
  return kind ? `${kind}:${quote(bytes.toString('latin1'))}` : 'othername:<unsupported>';
}

/** @param {any} bytes */
function showAddress(bytes) {
  if (bytes.length === 4) return bytes.join('.');
  if (bytes.length !== 16) return `<invalid length=${bytes.length}>`;
  return Array.from({ length: 8 }, (_, index) =>
    bytes
      .readUInt16BE(2 * index)
      .toString(16)
      .toUpperCase(),
  ).join(':');
}

module.exports = { NAME_TAGS, readCertificate, showAddress, showGeneralName, showName };
