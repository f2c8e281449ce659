// How node:crypto reads and writes asymmetric keys: PEM, DER and JWK.

const { Buffer } = require('internal/buffer/index');
const { toBytes, toOutput } = require('internal/crypto/bytes');
const { heldMaterial, wrongKeyType } = require('internal/crypto/key_object');
const { asymmetricMaterial, fromJwk, rsaDetails, toJwk, unwrapPkcs8 } = require('internal/crypto/material');
const { coded, invalidArgValue, unsupported } = require('internal/errors/codes');
const { validateObject } = require('internal/errors/validators');

const binding = internalBinding('crypto');

/** @type {Record<string, string>} */
const OPENSSL_CURVES = { 'P-256': 'prime256v1', 'P-384': 'secp384r1', 'P-521': 'secp521r1' };

/** @type {Record<string, Record<string, [label: string, encode: (key: NativeKey) => Uint8Array]>>} */
const ENCODINGS = {
  public: { spki: ['PUBLIC KEY', (key) => key.spki], pkcs1: ['RSA PUBLIC KEY', (key) => key.public] },
  private: { pkcs8: ['PRIVATE KEY', (key) => key.pkcs8], pkcs1: ['RSA PRIVATE KEY', (key) => unwrapPkcs8(key.pkcs8)] },
};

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
function parse({ key, format = 'pem', type, encoding }, needed) {
  if (format === 'jwk') {
    validateObject(key, 'key.key');
    return fromJwk(key, needed);
  }
  const bytes = toBytes(key, 'key', encoding);
  if (format === 'pem') return parsePem(toOutput(bytes, 'latin1'), needed);
  if (format !== 'der') throw invalidArgValue('options.format', format);
  if (!['pkcs1', 'pkcs8', 'sec1', needed === 'public' && 'spki'].includes(type)) {
    throw invalidArgValue('options.type', type);
  }
  // The type 'pkcs1' covers public and private keys. A public key is two numbers, and a private key starts with its
  // version, 0.
  const isPublic = type === 'spki' || (type === 'pkcs1' && !(bytes[5] === 1 && bytes[6] === 0));
  return parseDer(bytes, isPublic ? type : 'pkcs8');
}

/** @type {(text: string, needed: string) => KeyMaterial} */
function parsePem(text, needed) {
  const labels = needed === 'private' ? '[A-Z ]{0,12}PRIVATE KEY' : '[A-Z ]{0,12}(?:PRIVATE|PUBLIC) KEY|CERTIFICATE';
  const [, label, body] = new RegExp(`-----BEGIN (${labels})-----([^-]*)-`).exec(text) ?? [];
  if (!label) throw coded(Error, 'ERR_OSSL_UNSUPPORTED', `The text holds no ${needed} key in PEM format`);
  if (label === 'CERTIFICATE') throw unsupported('Taking a key from a certificate');
  if (label.startsWith('ENCRYPTED') || text.includes('Proc-Type:')) throw unsupported('An encrypted private key');
  const type = { 'PUBLIC KEY': 'spki', 'RSA PUBLIC KEY': 'pkcs1' }[label] ?? 'pkcs8';
  return parseDer(Buffer.from(body, 'base64'), type);
}

/** @type {(der: Uint8Array, type: string) => KeyMaterial} */
function parseDer(der, type) {
  return asymmetricMaterial(type === 'pkcs1' ? binding.parseKey('public', der, 'rsa') : binding.parseKey(type, der));
}

/**
 * Returns a function that exports a key as `options` asks. Options that do not depend on the key are checked now.
 * @type {(options: any, name: string) => (material: KeyMaterial) => unknown}
 */
function exporter(options, name) {
  validateObject(options, name);
  const { format, type, cipher, passphrase } = options;
  if (cipher != null || passphrase != null) throw unsupported('An encrypted private key');
  if (format === 'jwk') return toJwk;
  if (format?.startsWith?.('raw-') || type === 'sec1') throw unsupported(`Exporting a key as ${type ?? format}`);
  if (format !== 'pem' && format !== 'der') throw invalidArgValue(`${name}.format`, format);
  return (material) => {
    if (!Object.hasOwn(ENCODINGS[material.type], type)) throw invalidArgValue(`${name}.type`, type);
    if (type === 'pkcs1' && material.key.family !== 'rsa') {
      throw coded(
        Error,
        'ERR_CRYPTO_INCOMPATIBLE_KEY_OPTIONS',
        'The selected key encoding pkcs1 can only be used for RSA keys.',
      );
    }
    const [label, encode] = ENCODINGS[material.type][type];
    const der = toOutput(encode(material.key).slice());
    if (format === 'der') return der;
    const lines = der.toString('base64').replace(/.{1,64}/g, '$&\n');
    return `-----BEGIN ${label}-----\n${lines}-----END ${label}-----\n`;
  };
}

/** @param {NativeKey} key */
function detailsOf(key) {
  if (key.family !== 'rsa') return key.family in OPENSSL_CURVES ? { namedCurve: OPENSSL_CURVES[key.family] } : {};
  const { modulusLength, exponent } = rsaDetails(key);
  return { modulusLength, publicExponent: BigInt(`0x${toOutput(exponent, 'hex')}`) };
}

module.exports = { OPENSSL_CURVES, detailsOf, exporter, toMaterial };
