// What `getPeerCertificate` shows of a certificate. Nothing here decides whether to trust one.

const { Buffer } = require('internal/buffer/index');
const { TAGS, bitLength, bitsOf, membersOf, oidOf, readSequence, toBigInt, trimmed } = require('internal/crypto/asn1');
const { readCertificate, showGeneralName } = require('internal/crypto/x509_fields');

/** @typedef {import('internal/crypto/asn1').Element} Element */

// Object identifiers.
const ALT_NAMES = '2.5.29.17';
const BASIC_CONSTRAINTS = '2.5.29.19';
const EXTENDED_KEY_USAGE = '2.5.29.37';
const AUTHORITY_ACCESS = '1.3.6.1.5.5.7.1.1';
const RSA = '1.2.840.113549.1.1.1';

/** @type {Record<string, string>} */
const ACCESS_METHODS = { '1.3.6.1.5.5.7.48.1': 'OCSP', '1.3.6.1.5.5.7.48.2': 'CA Issuers' };
/** @type {Record<string, object>} */
const CURVES = {
  '1.2.840.10045.3.1.7': { bits: 256, asn1Curve: 'prime256v1', nistCurve: 'P-256' },
  '1.3.132.0.34': { bits: 384, asn1Curve: 'secp384r1', nistCurve: 'P-384' },
  '1.3.132.0.35': { bits: 521, asn1Curve: 'secp521r1', nistCurve: 'P-521' },
};

/** @type {(chain: Uint8Array[], linked?: boolean) => any} */
function describeChain(chain, linked) {
  const all = chain.map(describeAny);
  for (const [index, certificate] of linked ? all.entries() : []) {
    const issuer = all[index + 1] ?? (hasIssued(certificate, certificate) ? certificate : undefined);
    if (issuer !== undefined) certificate.issuerCertificate = issuer;
  }
  return all[0];
}

/** @type {(der: Uint8Array) => Record<string, any>} A peer's malformed certificate must not make a program throw. */
function describeAny(der) {
  const raw = Buffer.from(der);
  try {
    return describe(raw);
  } catch {
    return { subject: Object.create(null), issuer: Object.create(null), raw };
  }
}

/** @param {Uint8Array} raw */
function describe(raw) {
  const { subject, issuer, extension, spki, from, to, serial } = readCertificate(raw);
  const [altNames, access, constraints, usages] = [ALT_NAMES, AUTHORITY_ACCESS, BASIC_CONSTRAINTS, EXTENDED_KEY_USAGE]
    .map(extension)
    .map((list) => list && membersOf(list));
  return {
    subject: grouped(subject.flat()),
    issuer: grouped(issuer.flat()),
    ...(altNames && { subjectaltname: altNames.map(showGeneralName).join(', ') }),
    ...(access && { infoAccess: readAccess(access) }),
    ca: constraints?.[0]?.bytes[0] === 0xff,
    ...readKey(spki),
    valid_from: showTime(from),
    valid_to: showTime(to),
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
    ...(usages && { ext_key_usage: usages.map((usage) => oidOf(usage)) }),
    serialNumber: hex(trimmed(serial)) || '0',
    raw,
  };
}

/** @type {(bytes: any) => string} */
const hex = (bytes) => bytes.toString('hex').toUpperCase();

/** @param {[key: string, value: string][]} attributes One that is repeated becomes an array. */
function grouped(attributes) {
  const result = Object.create(null);
  for (const [key, pairs] of Map.groupBy(attributes, ([name]) => name)) {
    result[key] = pairs.length === 1 ? pairs[0][1] : pairs.map(([, value]) => value);
  }
  return result;
}

/** @param {Element[]} descriptions */
function readAccess(descriptions) {
  const result = Object.create(null);
  for (const [method, place] of descriptions.map(membersOf)) {
    const [kind, location] = showGeneralName(place).split(/:(.*)/s);
    const key = `${ACCESS_METHODS[oidOf(method)] ?? oidOf(method)} - ${kind}`;
    result[key] ??= [];
    result[key].push(location.startsWith('"') ? JSON.parse(location) : location);
  }
  return result;
}

/** @param {Uint8Array} spki */
function readKey(spki) {
  const [algorithm, key] = readSequence(spki);
  const [kind, parameter] = membersOf(algorithm);
  if (oidOf(kind) !== RSA) {
    const curve = parameter?.tag === TAGS.OID ? CURVES[oidOf(parameter)] : undefined;
    return curve && { pubkey: Buffer.from(bitsOf(key)), ...curve };
  }
  const [modulus, exponent] = readSequence(bitsOf(key)).map(({ bytes }) => trimmed(bytes));
  return {
    modulus: hex(modulus),
    bits: bitLength(modulus),
    exponent: `0x${toBigInt(exponent).toString(16).toUpperCase()}`,
    pubkey: Buffer.from(spki),
  };
}

/** @param {number} time Gives text such as `Jan  2 03:04:05 2030 GMT`. */
function showTime(time) {
  const [, day, month, year, clock] = new Date(time).toUTCString().split(' ');
  return Number.isNaN(time) ? 'Bad time value' : `${month} ${day.replace(/^0/, ' ')} ${clock} ${year} GMT`;
}

/** @type {(raw: Uint8Array, algorithm: string) => string} */
function fingerprint(raw, algorithm) {
  const { createHash } = /** @type {any} */ (require('node/crypto'));
  return hex(createHash(algorithm).update(raw).digest()).replace(/..\B/g, '$&:');
}

/**
 * Moves the certificate that has issued none of the others to the front. A PKCS #12 file has them in any order.
 * @param {Uint8Array[]} certificates
 */
function withLeafFirst(certificates) {
  const all = certificates.map(describeAny);
  const leaf = all.findIndex((one) => !all.some((other) => other !== one && hasIssued(one, other)));
  return leaf <= 0 ? certificates : [certificates[leaf], ...certificates.toSpliced(leaf, 1)];
}

/** @type {(issuer: Record<string, any>, issued: Record<string, any>) => boolean} */
const hasIssued = (issuer, issued) => JSON.stringify(issuer.subject) === JSON.stringify(issued.issuer);

module.exports = { describeChain, withLeafFirst };
