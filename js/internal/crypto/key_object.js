// `KeyObject` of node:crypto. The code that only asymmetric keys need is loaded on first use.

const { Buffer } = require('internal/buffer/index');
const { markCloneable } = require('internal/messaging/clone');
const { toBytes } = require('internal/crypto/bytes');
const { coded, invalidArgType, invalidArgValue } = require('internal/errors/codes');
const { validateObject } = require('internal/errors/validators');

const binding = internalBinding('crypto');

const materials = () => require('internal/crypto/material');
const formats = () => require('internal/crypto/key_formats');
const cryptoKeys = () => require('internal/webcrypto/key');

const kInternal = Symbol('internal');

/** @type {(value: any) => KeyMaterial} The key material of a KeyObject. Undefined for any other value. */
let materialOf;

class KeyObject {
  #material;

  static {
    materialOf = (value) =>
      Object(value) === value && #material in value ? value.#material : /** @type {any} */ (undefined);
    Object.defineProperty(this.prototype, Symbol.toStringTag, { value: 'KeyObject', configurable: true });
  }

  /**
   * @param {KeyMaterial} material
   * @param {symbol} token
   */
  constructor(material, token) {
    if (token !== kInternal) throw invalidArgType('handle', 'a key made by node:crypto', token);
    this.#material = material;
    markCloneable(this, 'internal/crypto/key_object');
  }

  /** @param {unknown} key */
  static from(key) {
    const slots = cryptoKeys().slotsOf(key);
    if (!slots) throw invalidArgType('key', 'an instance of CryptoKey', key);
    return toKeyObject(slots.material);
  }

  get type() {
    return this.#material.type;
  }

  /** @param {unknown} other */
  equals(other) {
    if (!materialOf(other)) throw invalidArgType('otherKeyObject', 'an instance of KeyObject', other);
    const left = materials().pack(this.#material);
    const right = materials().pack(materialOf(other));
    return left.type === right.type && binding.equal(left.bytes, right.bytes);
  }

  /** @type {(algorithm: unknown, extractable: boolean, usages: string[]) => unknown} */
  toCryptoKey(algorithm, extractable, usages) {
    return require('internal/webcrypto/methods').fromMaterial(this.#material, algorithm, extractable, usages);
  }
}

class SecretKeyObject extends KeyObject {
  get symmetricKeySize() {
    return materialOf(this).bytes.length;
  }

  /** @param {{ format?: string }} [options] */
  export(options = {}) {
    validateObject(options, 'options');
    const { format = 'buffer' } = options;
    if (format === 'jwk') return materials().toJwk(materialOf(this));
    if (format !== 'buffer') {
      throw invalidArgValue('options.format', format, "must be one of: undefined, 'buffer', 'jwk'");
    }
    return Buffer.from(materialOf(this).bytes.slice().buffer);
  }
}

class AsymmetricKeyObject extends KeyObject {
  get asymmetricKeyType() {
    return materialOf(this).key.type;
  }

  get asymmetricKeyDetails() {
    return formats().detailsOf(materialOf(this).key);
  }

  /** @param {object} options */
  export(options) {
    validateObject(options, 'options');
    const material = materialOf(this);
    return require('internal/crypto/key_export').exporter(
      options,
      'options',
      material.type,
      material.key.type,
    )(material);
  }
}

class PublicKeyObject extends AsymmetricKeyObject {}
class PrivateKeyObject extends AsymmetricKeyObject {}

/** @type {(material: KeyMaterial) => KeyObject} */
function toKeyObject(material) {
  const Class = { secret: SecretKeyObject, public: PublicKeyObject, private: PrivateKeyObject }[material.type];
  return new Class(material, kInternal);
}

/** @type {(key: any) => KeyMaterial | undefined} The key material of a KeyObject or a CryptoKey. */
function heldMaterial(key) {
  if (typeof key !== 'object' || ArrayBuffer.isView(key)) return undefined;
  return materialOf(key) ?? cryptoKeys().slotsOf(key)?.material;
}

/** @type {(key: unknown, name: string, encoding?: string) => Uint8Array} */
function toSecret(key, name, encoding) {
  const material = heldMaterial(key);
  if (material && material.type !== 'secret') throw wrongKeyType(material.type, 'secret');
  return material?.bytes ?? toBytes(key, name, encoding);
}

/** @type {(actual: string, expected: string) => Error} */
function wrongKeyType(actual, expected) {
  return coded(
    TypeError,
    'ERR_CRYPTO_INVALID_KEY_OBJECT_TYPE',
    `Invalid key object type ${actual}, expected ${expected}.`,
  );
}

/** @type {(key: unknown, encoding?: string) => KeyObject} */
const createSecretKey = (key, encoding) => toKeyObject(materials().secretMaterial(toBytes(key, 'key', encoding)));

/** @param {unknown} key */
const createPrivateKey = (key) => toKeyObject(formats().toMaterial(key, 'private'));

/** @param {unknown} key */
const createPublicKey = (key) =>
  toKeyObject(materials().asymmetricMaterial(formats().toMaterial(key, 'public').key, 'public'));

/** @param {KeyObject} key */
const serialize = (key) => materials().pack(materialOf(key));

/** @param {ReturnType<typeof serialize>} packed */
const deserialize = (packed) => toKeyObject(materials().unpack(packed));

module.exports = {
  KeyObject,
  createPrivateKey,
  createPublicKey,
  createSecretKey,
  deserialize,
  heldMaterial,
  serialize,
  toKeyObject,
  toSecret,
  wrongKeyType,
};
