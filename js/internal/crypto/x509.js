// `X509Certificate`.

const { Buffer } = require('internal/buffer/index');
const { TAGS, bitsOf, membersOf, oidOf, pairOf, trimmed } = require('internal/crypto/asn1');
const { toData, toOutput } = require('internal/crypto/bytes');
const { KeyObject, heldMaterial, toKeyObject } = require('internal/crypto/key_object');
const { asymmetricMaterial } = require('internal/crypto/material');
const { parseKey } = require('internal/crypto/native_keys');
const { readPem, writePem } = require('internal/crypto/pem');
const { NAME_TAGS, readCertificate, showAddress, showGeneralName, showName } = require('internal/crypto/x509_fields');
const { lowerCase, matchesEmail, matchesHost } = require('internal/crypto/x509_hosts');
const { isSignedBy, signatureName } = require('internal/crypto/x509_signature');
const { coded, invalidArgType, invalidArgValue } = require('internal/errors/codes');
const { validateBoolean, validateObject, validateString } = require('internal/errors/validators');
const { markCloneable } = require('internal/messaging/clone');

const binding = internalBinding('crypto');

// Extensions.
const SUBJECT_KEY_ID = '2.5.29.14';
const KEY_USAGE = '2.5.29.15';
const ALT_NAMES = '2.5.29.17';
const BASIC_CONSTRAINTS = '2.5.29.19';
const AUTHORITY_KEY_ID = '2.5.29.35';
const EXTENDED_KEY_USAGE = '2.5.29.37';
const INFO_ACCESS = '1.3.6.1.5.5.7.1.1';

/** The bit of the key usage that allows signing certificates. */
const CERTIFICATE_SIGN = 0x04;

/** @type {Record<string, string>} */
const ACCESS_METHODS = { '1.3.6.1.5.5.7.48.1': 'OCSP', '1.3.6.1.5.5.7.48.2': 'CA Issuers' };

const HOST_RULES = {
  wildcards: true,
  partialWildcards: true,
  multiLabelWildcards: false,
  singleLabelSubdomains: false,
};

const INSPECTED = `subject subjectAltName issuer infoAccess validFrom validTo validFromDate validToDate fingerprint
  fingerprint256 fingerprint512 keyUsage serialNumber signatureAlgorithm signatureAlgorithmOid`.split(/\s+/);

class X509Certificate {
  #fields;
  /** @type {object | undefined} */
  #publicKey;

  /** @param {unknown} buffer PEM or DER. */
  constructor(buffer) {
    const bytes = toData(buffer, 'buffer');
    const der = readPem(bytes, '(?:TRUSTED |X509 )?CERTIFICATE')?.der ?? new Uint8Array(bytes);
    if (der[0] !== TAGS.SEQUENCE) {
      throw coded(Error, 'ERR_OSSL_PEM_NO_START_LINE', 'no start line: the data holds no certificate');
    }
    this.#fields = readCertificate(der);
    markCloneable(this, 'internal/crypto/x509');
  }

  get subject() {
    return showName(this.#fields.subject) || undefined;
  }

  get issuer() {
    return showName(this.#fields.issuer) || undefined;
  }

  /** Only a certificate from a TLS connection has one. */
  get issuerCertificate() {
    return undefined;
  }

  get subjectAltName() {
    return this.#list(ALT_NAMES)?.map(showGeneralName).join(', ');
  }

  get infoAccess() {
    return this.#list(INFO_ACCESS)
      ?.map(pairOf)
      .map(([method, place]) => `${ACCESS_METHODS[oidOf(method)] ?? oidOf(method)} - ${showGeneralName(place)}`)
      .join('\n');
  }

  get validFrom() {
    return showTime(this.#fields.from);
  }

  get validTo() {
    return showTime(this.#fields.to);
  }

  get validFromDate() {
    return new Date(this.#fields.from);
  }

  get validToDate() {
    return new Date(this.#fields.to);
  }

  get fingerprint() {
    return this.#fingerprint('sha1');
  }

  get fingerprint256() {
    return this.#fingerprint('sha256');
  }

  get fingerprint512() {
    return this.#fingerprint('sha512');
  }

  get keyUsage() {
    return this.#list(EXTENDED_KEY_USAGE)?.map((usage) => oidOf(usage));
  }

  get serialNumber() {
    return toOutput(trimmed(this.#fields.serial), 'hex').toUpperCase() || '0';
  }

  get signatureAlgorithm() {
    return signatureName(this.signatureAlgorithmOid);
  }

  get signatureAlgorithmOid() {
    return oidOf(this.#fields.algorithm[0]);
  }

  get raw() {
    return Buffer.from(this.#fields.raw);
  }

  get publicKey() {
    return (this.#publicKey ??= toKeyObject(asymmetricMaterial(parseKey('spki', this.#fields.spki))));
  }

  get ca() {
    const [flag] = this.#list(BASIC_CONSTRAINTS) ?? [];
    return flag?.tag === TAGS.BOOLEAN && flag.bytes[0] > 0 && this.#maySignCertificates();
  }

  /** @type {(name: string, options?: object) => string | undefined} */
  checkHost(name, options) {
    const rules = readRules(name, 'name', options);
    return this.#namesOf(NAME_TAGS.DNS, 'CN', rules.subject).find((own) => matchesHost(own, name, rules));
  }

  /** @type {(email: string, options?: object) => string | undefined} */
  checkEmail(email, options) {
    const names = this.#namesOf(NAME_TAGS.EMAIL, 'emailAddress', readRules(email, 'email', options).subject);
    return names.some((own) => matchesEmail(own, email)) ? email : undefined;
  }

  /** @type {(ip: string, options?: object) => string | undefined} */
  checkIP(ip, options) {
    readRules(ip, 'ip', options);
    const { SocketAddress, isIP } = /** @type {any} */ (require('node/net'));
    if (!isIP(ip)) throw invalidArgValue('ip', ip);
    /** @param {string} address */
    const normalize = (address) =>
      isIP(address) === 6 ? new SocketAddress({ address, family: 'ipv6' }).address : address;
    const addresses = this.#list(ALT_NAMES)?.filter(({ tag }) => tag === NAME_TAGS.IP);
    return addresses?.some(({ bytes }) => normalize(showAddress(bytes)) === normalize(ip)) ? ip : undefined;
  }

  /** @param {X509Certificate} otherCert As in Node, this compares names and key identifiers, and checks no signature. */
  checkIssued(otherCert) {
    if (Object(otherCert) !== otherCert || !(#fields in otherCert)) {
      throw invalidArgType('otherCert', 'an instance of X509Certificate', otherCert);
    }
    const wantedId = this.#list(AUTHORITY_KEY_ID)?.find(({ tag }) => tag === 0x80)?.bytes;
    const id = otherCert.#fields.extension(SUBJECT_KEY_ID)?.bytes;
    const hasName = lowerCase(showName(this.#fields.issuer)) === lowerCase(showName(otherCert.#fields.subject));
    return hasName && (!wantedId || !id || wantedId.equals(id)) && otherCert.#maySignCertificates();
  }

  /** @param {unknown} privateKey */
  checkPrivateKey(privateKey) {
    return binding.equal(keyOf(privateKey, 'private').spki, keyOf(this.publicKey, 'public').spki);
  }

  /** @param {unknown} publicKey */
  verify(publicKey) {
    const key = keyOf(publicKey, 'public');
    const { algorithm, hasOneAlgorithm, signed, signature } = this.#fields;
    return hasOneAlgorithm && isSignedBy(key, algorithm, signed, signature);
  }

  toString() {
    return writePem('CERTIFICATE', this.#fields.raw);
  }

  toJSON() {
    return this.toString();
  }

  toLegacyObject() {
    return require('internal/tls/certificate').describeChain([this.#fields.raw]);
  }

  /** @type {(depth: number, options: object, inspect: Function) => string} */
  [Symbol.for('nodejs.util.inspect.custom')](depth, options, inspect) {
    const shown = () => Object.fromEntries(INSPECTED.map((name) => [name, Reflect.get(this, name)]));
    return depth < 0 ? '[X509Certificate]' : `X509Certificate ${inspect(shown(), options)}`;
  }

  /** @param {string} oid Of an extension that is a sequence. */
  #list(oid) {
    const extension = this.#fields.extension(oid);
    return extension && membersOf(extension);
  }

  /** @type {(tag: number, attribute: string, subject: string) => string[]} */
  #namesOf(tag, attribute, subject) {
    const names = (this.#list(ALT_NAMES) ?? [])
      .filter((name) => name.tag === tag)
      .map(({ bytes }) => bytes.toString('latin1'));
    if (subject === 'never' || (subject === 'default' && names.length > 0)) return names;
    return names.concat(this.#fields.subject.flat().flatMap(([key, value]) => (key === attribute ? [value] : [])));
  }

  #maySignCertificates() {
    const usage = this.#fields.extension(KEY_USAGE);
    return !usage || (bitsOf(usage)[0] & CERTIFICATE_SIGN) !== 0;
  }

  /** @param {string} hash */
  #fingerprint(hash) {
    return toOutput(binding.digest(hash, undefined, this.#fields.raw), 'hex')
      .toUpperCase()
      .match(/../g)
      .join(':');
  }
}

/** @type {(value: string, name: string, options?: any) => typeof HOST_RULES & { subject: string }} */
function readRules(value, name, options = {}) {
  validateString(value, name);
  if (value.includes('\0')) throw invalidArgValue(name, value, 'must not contain null bytes');
  validateObject(options, 'options');
  const { subject = 'default' } = options;
  validateString(subject, 'options.subject');
  if (!['default', 'always', 'never'].includes(subject)) throw invalidArgValue('options.subject', subject);
  const rules = { ...HOST_RULES, subject };
  for (const rule of Object.keys(HOST_RULES).filter((rule) => options[rule] !== undefined)) {
    validateBoolean(options[rule], `options.${rule}`);
    Reflect.set(rules, rule, options[rule]);
  }
  return rules;
}

/** @type {(value: unknown, type: string) => NativeKey} */
function keyOf(value, type) {
  if (!(value instanceof KeyObject)) throw invalidArgType('pkey', 'an instance of KeyObject', value);
  const material = heldMaterial(value);
  if (material?.type !== type) throw invalidArgValue('pkey', value);
  return material.key;
}

/** @param {number} time Gives text such as `Jan  2 03:04:05 2030 GMT`. */
function showTime(time) {
  if (Number.isNaN(time)) return 'Bad time value';
  const [day, month, year, clock] = new Date(time).toUTCString().slice(5).split(' ');
  return `${month} ${String(Number(day)).padStart(2)} ${clock} ${year} GMT`;
}

/** @param {X509Certificate} certificate */
const serialize = (certificate) => new Uint8Array(certificate.raw);

/** @param {Uint8Array} der */
const deserialize = (der) => new X509Certificate(der);

module.exports = { X509Certificate, deserialize, serialize };
