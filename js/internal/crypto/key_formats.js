// How node:crypto reads asymmetric keys: PEM, DER and JWK.

const { TAGS, bitLength, membersOf, readSequence, toBigInt } = require('internal/crypto/asn1');
const { toBytes } = require('internal/crypto/bytes');
const { CURVES } = require('internal/crypto/curves');
const { heldMaterial, wrongKeyType } = require('internal/crypto/key_object');
const { asymmetricMaterial, fromJwk, rsaDetails } = require('internal/crypto/material');
const { parametersOf, parseKey, parsePrivateKey } = require('internal/crypto/native_keys');
const { readPem } = require('internal/crypto/pem');
const { coded, invalidArgValue, unsupported } = require('internal/errors/codes');
const { validateObject } = require('internal/errors/validators');

const encrypted = () => require('internal/crypto/encrypted_keys');

const PRIVATE_LABELS = '(?:(?:RSA|EC|DSA|ENCRYPTED) )?PRIVATE KEY';

/**
 * @param {any} input A key in any form that Node takes, bare or as the `key` of an object of options.
 * @param {'public' | 'private'} needed A private key also serves as a public one.
 * @returns {KeyMaterial}
 */
function toMaterial(input, needed) {
  const options = typeof input === 'object' && input !== null && 'key' in input ? input : { key: input };
  const material = heldMaterial(options.key) ?? parse(options, needed);
  if (material.type === 'private' || material.type === needed) return material;
  throw wrongKeyType(material.type, needed === 'private' ? 'private' : 'private or public');
}

/** @type {(options: Record<string, any>, needed: string) => KeyMaterial} */
function parse({ key, format = 'pem', type, encoding, passphrase }, needed) {
  if (format === 'jwk') {
    validateObject(key, 'key.key');
    return fromJwk(key, needed);
  }
  const bytes = toBytes(key, 'key', encoding);
  const getPassphrase = () => {
    if (passphrase == null) throw coded(TypeError, 'ERR_MISSING_PASSPHRASE', 'Passphrase required for encrypted key');
    return toBytes(passphrase, 'key.passphrase', encoding);
  };
  if (format === 'pem') return asymmetricMaterial(parsePem(bytes, needed, getPassphrase));
  if (format.startsWith?.('raw-')) throw unsupported(`A key in the format ${format}`);
  if (format !== 'der') throw invalidArgValue('options.format', format);
  if (!['pkcs1', 'pkcs8', 'sec1', needed === 'public' && 'spki'].includes(type)) {
    throw invalidArgValue('options.type', type);
  }
  return asymmetricMaterial(parseDer(bytes, type, getPassphrase));
}

/** @type {(bytes: Uint8Array, needed: string, getPassphrase: () => Uint8Array) => NativeKey} */
function parsePem(bytes, needed, getPassphrase) {
  const publicBlock = needed === 'private' ? undefined : readPem(bytes, '(?:RSA )?PUBLIC KEY|CERTIFICATE');
  const block = publicBlock ?? readPem(bytes, PRIVATE_LABELS);
  if (!block) throw coded(Error, 'ERR_OSSL_UNSUPPORTED', `The text holds no ${needed} key in PEM format`);
  const { label, der, encryption } = block;
  if (label === 'CERTIFICATE') {
    return parseKey('spki', require('internal/crypto/x509_fields').readCertificate(der).spki);
  }
  const type = { 'PUBLIC KEY': 'spki', 'RSA PUBLIC KEY': 'pkcs1' }[label] ?? 'pkcs8';
  return parseDer(encryption ? encrypted().decryptPem(der, encryption, getPassphrase()) : der, type, getPassphrase);
}

/** @type {(der: Uint8Array, type: string, getPassphrase: () => Uint8Array) => NativeKey} */
function parseDer(der, type, getPassphrase) {
  if (type === 'spki') return parseKey('spki', der);
  const members = readSequence(der);
  // The type 'pkcs1' covers public and private keys. A public key is two numbers.
  if (type === 'pkcs1' && members.length === 2) return parseKey('public', der, 'rsa');
  const isEncrypted = members[0]?.tag === TAGS.SEQUENCE && members[1]?.tag === TAGS.OCTET_STRING;
  return parsePrivateKey(isEncrypted ? encrypted().decryptPkcs8(der, getPassphrase()) : der);
}

/** @param {NativeKey} key */
function detailsOf(key) {
  if (key.type === 'ec') return { namedCurve: CURVES[key.family].name };
  if (key.type === 'dsa') {
    const [modulusLength, divisorLength] = membersOf(parametersOf(key)).map(({ bytes }) => bitLength(bytes));
    return { modulusLength, divisorLength };
  }
  if (!key.type.startsWith('rsa')) return {};
  const { modulusLength, exponent } = rsaDetails(key);
  return { modulusLength, publicExponent: toBigInt(exponent), ...key.pss };
}

module.exports = { detailsOf, toMaterial };
