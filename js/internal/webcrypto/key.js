// `CryptoKey`: its internal slots, and how it is cloned.

const { illegalConstructor } = require('internal/webidl/interfaces');
const { defineInterface, invalidThis } = require('internal/webidl/common');

const { hostKey } = internalBinding('extras');

/**
 * @typedef {{ material: KeyMaterial, algorithm: Record<string, any>, extractable: boolean, usages: string[] }} Slots
 */

const kInternal = Symbol('internal');

/** @type {(value: any) => Slots | undefined} */
let slotsOf;

class CryptoKey {
  #slots;
  // Scripts get copies of the algorithm and the usages, so that changing them does not change what the key may do.
  /** @type {object | undefined} */
  #algorithm;
  /** @type {string[] | undefined} */
  #usages;

  static {
    slotsOf = (value) => (Object(value) === value && #slots in value ? value.#slots : undefined);
  }

  /** @param {any[]} args */
  constructor(...[token, slots]) {
    if (token !== kInternal) throw illegalConstructor();
    this.#slots = slots;
    // `markCloneable`, inlined for speed.
    /** @type {any} */ (this)[hostKey] = 'internal/webcrypto/key';
  }

  get type() {
    return checked(this).material.type;
  }

  get extractable() {
    return checked(this).extractable;
  }

  get algorithm() {
    const { algorithm } = checked(this);
    const { hash, publicExponent } = algorithm;
    this.#algorithm ??= {
      ...algorithm,
      ...(hash && { hash: { ...hash } }),
      ...(publicExponent && { publicExponent: publicExponent.slice() }),
    };
    return this.#algorithm;
  }

  get usages() {
    const { usages } = checked(this);
    this.#usages ??= [...usages];
    return this.#usages;
  }

  /** @type {(depth: number, options: object, inspect: Function) => string} */
  [Symbol.for('nodejs.util.inspect.custom')](depth, options, inspect) {
    const { material, extractable, algorithm, usages } = checked(this);
    const { type } = material;
    return depth < 0 ? '[CryptoKey]' : `CryptoKey ${inspect({ type, extractable, algorithm, usages }, options)}`;
  }
}
defineInterface(CryptoKey);

/** @param {unknown} key */
function checked(key) {
  const slots = slotsOf(key);
  if (!slots) throw invalidThis('CryptoKey');
  return slots;
}

/** @param {Slots} slots */
function createKey(slots) {
  return new CryptoKey(kInternal, slots);
}

/** @param {CryptoKey} key */
function serialize(key) {
  const slots = checked(key);
  return { ...slots, material: require('internal/crypto/material').pack(slots.material) };
}

/** @param {ReturnType<typeof serialize>} slots */
function deserialize(slots) {
  return createKey({ ...slots, material: require('internal/crypto/material').unpack(slots.material) });
}

module.exports = { CryptoKey, createKey, deserialize, serialize, slotsOf };
