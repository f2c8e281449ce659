// Finds the algorithm that a script names, and reads its parameters: the standard's "normalize an algorithm".

const { coded } = require('internal/errors/codes');
const { HASHES, exception } = require('internal/webcrypto/common');
const { dictionary } = require('internal/webcrypto/convert');

/**
 * @typedef {import('internal/webcrypto/key').Slots} Slots
 * @typedef {Record<string, any>} Parameters
 *
 * @typedef {object} Algorithm
 * @property {Record<string, Record<string, import('internal/webcrypto/convert').Converter>>} operations
 *   The converters of each operation's parameters.
 * @property {Record<string, string[]>} usages The usages allowed for each type of key.
 * @property {(parameters: Parameters) => string} [family] The family of the keys, if they are asymmetric.
 * @property {(parameters: Parameters, material: KeyMaterial) => object} describe
 *   Checks a key, and gives the members of its `algorithm` other than the name.
 * @property {(algorithm: Parameters) => (string | undefined)[]} [jwkNames]
 *   The values that a JWK's `alg` may have. An exported JWK gets the first.
 * @property {(parameters: Parameters) => number | null} [keyLength] The length of a new secret key, in bits.
 * @property {(parameters: Parameters) => number} [modulusLength]
 * @property {(parameters: Parameters, key: Slots, data: Uint8Array, encrypt: boolean) => Promise<Uint8Array>} [crypt]
 * @property {(parameters: Parameters, key: Slots, data: Uint8Array) => Promise<Uint8Array>} [sign]
 * @property {(parameters: Parameters, key: Slots, data: Uint8Array, signature: Uint8Array) =>
 *   Promise<boolean>} [verify]
 * @property {(parameters: Parameters, key: Slots, length: number | null) => Promise<Uint8Array>} [derive]
 */

const MODULES = {
  aes: ['AES-CBC', 'AES-CTR', 'AES-GCM', 'AES-KW'],
  curves: ['ECDH', 'ECDSA', 'Ed25519', 'X25519'],
  hashed: ['HKDF', 'HMAC', 'PBKDF2'],
  rsa: ['RSA-OAEP', 'RSA-PSS', 'RSASSA-PKCS1-v1_5'],
};

/** Each algorithm's module and proper name, by its name in upper case. */
const NAMES = new Map(
  Object.entries(MODULES).flatMap(([id, names]) => names.map((name) => [name.toUpperCase(), { id, name }])),
);

/** @type {(name: string) => Algorithm} */
function algorithmNamed(name) {
  return require(`internal/webcrypto/${NAMES.get(name.toUpperCase())?.id}`)[name];
}

/** @type {(value: unknown, operation: string) => Parameters} */
function normalize(value, operation) {
  const given = nameOf(value);
  const name = NAMES.get(upperCase(given))?.name;
  const members = name && algorithmNamed(name).operations[operation];
  if (!members) throw exception('NotSupportedError', `Unrecognized algorithm name for ${operation}: ${given}`);
  return { name, ...dictionary(members)(Object(value) === value ? value : {}, 'algorithm') };
}

/** @type {(value: unknown) => { name: string }} */
function hash(value) {
  const name = upperCase(nameOf(value));
  if (!Object.hasOwn(HASHES, name)) {
    throw exception('NotSupportedError', `Unrecognized algorithm name for digest: ${name}`);
  }
  return { name };
}

/** @param {any} value */
function nameOf(value) {
  if (Object(value) !== value) return `${value}`;
  const { name } = value;
  if (name === undefined) throw coded(TypeError, 'ERR_MISSING_OPTION', 'algorithm.name is required');
  return `${name}`;
}

/** @type {(text: string) => string} Upper-cases ASCII letters only: a long s (U+017F) must not become an S. */
function upperCase(text) {
  return text.replace(/[a-z]+/g, (letters) => letters.toUpperCase());
}

module.exports = { algorithmNamed, hash, normalize };
