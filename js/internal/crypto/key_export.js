// How node:crypto writes asymmetric keys: PEM, DER and JWK.

const { readSequence, write } = require('internal/crypto/asn1');
const { toBytes, toOutput } = require('internal/crypto/bytes');
const { toJwk } = require('internal/crypto/material');
const { parametersOf, unwrapPkcs8 } = require('internal/crypto/native_keys');
const { writePem } = require('internal/crypto/pem');
const { coded, invalidArgValue, unsupported } = require('internal/errors/codes');
const { isAnyArrayBuffer } = require('internal/language/types');

const encrypted = () => require('internal/crypto/encrypted_keys');

/** @type {Record<string, Record<string, [label: string, encode: (key: NativeKey) => Uint8Array, onlyFor?: string]>>} */
const ENCODINGS = {
  public: { spki: ['PUBLIC KEY', (key) => key.spki], pkcs1: ['RSA PUBLIC KEY', (key) => key.public, 'rsa'] },
  private: {
    pkcs8: ['PRIVATE KEY', (key) => key.pkcs8],
    pkcs1: ['RSA PRIVATE KEY', (key) => unwrapPkcs8(key.pkcs8), 'rsa'],
    sec1: ['EC PRIVATE KEY', toSec1, 'ec'],
  },
};

/**
 * Checks the options now, and returns a function that exports a key as they ask.
 * @param {any} options
 * @param {string} name Of the options, for errors.
 * @param {string} half `public` or `private`.
 * @param {string} keyType As in `asymmetricKeyType`.
 * @returns {(material: KeyMaterial) => unknown}
 */
function exporter(options, name, half, keyType) {
  const { format, type, cipher, passphrase, encoding } = options;
  const isEncrypted = half === 'private' && (cipher != null || passphrase !== undefined);
  if (format === 'jwk') {
    if (isEncrypted) throw incompatible('jwk', 'does not support encryption');
    return toJwk;
  }
  if (format?.startsWith?.('raw-')) throw unsupported(`Exporting a key as ${format}`);
  if (format !== 'pem' && format !== 'der') throw invalidArgValue(`${name}.format`, format);
  if (typeof type !== 'string' || !Object.hasOwn(ENCODINGS[half], type)) throw invalidArgValue(`${name}.type`, type);
  const [label, encode, onlyFor = keyType] = ENCODINGS[half][type];
  if (onlyFor !== keyType) throw incompatible(type, `can only be used for ${onlyFor.toUpperCase()} keys`);

  /** @type {(label: string, der: Uint8Array, header?: string) => unknown} */
  const output = (label, der, header) =>
    format === 'pem' ? writePem(label, der, header) : toOutput(new Uint8Array(der));
  if (!isEncrypted) return ({ key }) => output(label, encode(key));

  if (typeof cipher !== 'string') throw invalidArgValue(`${name}.cipher`, cipher);
  if (format === 'der' && type !== 'pkcs8') throw incompatible(type, 'does not support encryption');
  if (typeof passphrase !== 'string' && !ArrayBuffer.isView(passphrase) && !isAnyArrayBuffer(passphrase)) {
    throw invalidArgValue(`${name}.passphrase`, passphrase);
  }
  encrypted().keyCipher(cipher);
  const secret = new Uint8Array(toBytes(passphrase, `${name}.passphrase`, encoding));
  return ({ key }) =>
    type === 'pkcs8'
      ? output('ENCRYPTED PRIVATE KEY', encrypted().encryptPkcs8(key.pkcs8, cipher, secret))
      : output(label, ...encrypted().encryptPem(encode(key), cipher, secret));
}

/** @param {NativeKey} key Inside PKCS #8 the key does not name its curve, and alone it must. */
function toSec1(key) {
  const [version, secret] = readSequence(unwrapPkcs8(key.pkcs8));
  const curve = write.tagged(0xa0, parametersOf(key).whole);
  return write.sequence(version.whole, secret.whole, curve, write.tagged(0xa1, write.bits(key.public)));
}

/** @type {(encoding: string, reason: string) => Error} */
function incompatible(encoding, reason) {
  return coded(Error, 'ERR_CRYPTO_INCOMPATIBLE_KEY_OPTIONS', `The selected key encoding ${encoding} ${reason}.`);
}

module.exports = { exporter };
