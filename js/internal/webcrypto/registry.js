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
 * @property {(parameters: Parameters) => number[]} [rsaSizes] The bits and the exponent of a new RSA key.
 * @property {(parameters: Parameters, key: Slots, data: Uint8Array, encrypt: boolean) => Promise<Uint8Array>} [crypt]
 * @property {(parameters: Parameters, key: Slots, data: Uint8Array) => Uint8Array | Promise<Uint8Array>} [sign]
 *   `data` is the script's own, and must be read or copied before this returns.
 * @property {(parameters: Parameters, key: Slots, data: Uint8Array, signature: Uint8Array) =>
 *   boolean | Promise<boolean>} [verify] `data` is as for `sign`. `signature` is a copy.
 * @property {(parameters: Parameters, key: Slots, length: number | null) => Promise<Uint8Array>} [derive]
 */

const MODULES = {
  aes: ['AES-CBC', 'AES-CTR', 'AES-GCM', 'AES-KW'],
  curves: ['ECDH', 'ECDSA', 'Ed25519', 'X25519'],
  hashed: ['HKDF', 'HMAC', 'PBKDF2'],
  rsa: ['RSA-OAEP', 'RSA-PSS', 'RSASSA-PKCS1-v1_5'],
};

/** An algorithm, whose module is loaded on first use. */
class Entry {
  /** @type {Algorithm | undefined} */
  #algorithm;
  /** @type {Map<string, ReturnType<typeof dictionary>>} */
  #converters = new Map();

  /** @param {string} id @param {string} name */
  constructor(id, name) {
    this.id = id;
    this.name = name;
  }

  /** @returns {Algorithm} */
  get algorithm() {
    return (this.#algorithm ??= require(`internal/webcrypto/${this.id}`)[this.name]);
  }

  /**
   * The converter of an operation's parameters. Undefined if the algorithm lacks the operation.
   * @param {string} operation
   */
  converterFor(operation) {
    const known = this.#converters.get(operation);
    if (known) return known;
    const members = this.algorithm.operations[operation];
    return members && this.#converters.set(operation, dictionary(members)).get(operation);
  }
}

/** @type {Map<string, Entry>} Each algorithm, under both its proper name and that name in upper case. */
const ENTRIES = new Map();
for (const [id, names] of Object.entries(MODULES)) {
  for (const name of names) {
    const entry = new Entry(id, name);
    ENTRIES.set(name, entry).set(name.toUpperCase(), entry);
  }
}

/** @type {(name: string) => Algorithm} Takes a proper name. */
function algorithmNamed(name) {
  return /** @type {Entry} */ (ENTRIES.get(name)).algorithm;
}

/** @type {(value: unknown, operation: string) => Parameters} */
function normalize(value, operation) {
  const given = nameOf(value);
  const entry = ENTRIES.get(given) ?? ENTRIES.get(upperCase(given));
  const convert = entry?.converterFor(operation);
  if (!convert) throw exception('NotSupportedError', `Unrecognized algorithm name for ${operation}: ${given}`);
  return convert(Object(value) === value ? value : undefined, 'algorithm', { name: entry?.name });
}

/** @type {(value: unknown) => { name: string }} */
function hash(value) {
  const given = nameOf(value);
  const name = Object.hasOwn(HASHES, given) ? given : upperCase(given);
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
