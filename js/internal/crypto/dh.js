// The `DiffieHellman` and `DiffieHellmanGroup` classes, and `diffieHellman` for keys.

const { Buffer, asBuffer } = require('internal/buffer/index');
const { fromBigInt, membersOf, toBigInt, trimmed, unsignedOf } = require('internal/crypto/asn1');
const { toBytes, toOutput } = require('internal/crypto/bytes');
const { callable } = require('internal/crypto/callable');
const numbers = require('internal/crypto/dh_numbers');
const { runAsync, runSync } = require('internal/crypto/forms');
const { coded, invalidArgType } = require('internal/errors/codes');
const { validateInteger, validateObject, validateString } = require('internal/errors/validators');
const { isAnyArrayBuffer } = require('internal/language/types');

const binding = internalBinding('crypto');

const DEFAULT_GENERATOR = 2;
// The flags of `verifyError`.
const P_NOT_PRIME = 1;
const P_NOT_SAFE_PRIME = 2;
const NOT_SUITABLE_GENERATOR = 8;

/** @type {(value: unknown, name: string, encoding?: unknown) => Uint8Array} A copy, without leading zeroes. */
const toNumber = (value, name, encoding) => new Uint8Array(trimmed(toBytes(value, name, encoding)));

/** @type {(party: Party, which: 'public' | 'private', key: Uint8Array) => void} */
let setKey;

/** One side of an exchange. */
class Party {
  #prime;
  #generator;
  /** @type {number | undefined} */
  #verifyError;
  /** @type {{ public?: Uint8Array, private?: Uint8Array }} */
  #keys = {};

  static {
    setKey = (party, which, key) => void (party.#keys[which] = key);
  }

  /**
   * @param {Uint8Array} prime
   * @param {Uint8Array} generator
   * @param {boolean} isKnownGood
   */
  constructor(prime, generator, isKnownGood) {
    this.#prime = prime;
    this.#generator = generator;
    if (isKnownGood) this.#verifyError = 0;
  }

  /** Testing a large prime takes seconds, so it waits until this is read. */
  get verifyError() {
    return (this.#verifyError ??= faultsOf(this.#prime, this.#generator));
  }

  /** @param {string} [encoding] */
  generateKeys(encoding) {
    const secret = (this.#keys.private ??= numbers.generateSecret(this.#prime));
    this.#keys.public = binding.power(this.#generator, secret, this.#prime);
    return this.getPublicKey(encoding);
  }

  /** @type {(otherPublicKey: unknown, inputEncoding?: string, outputEncoding?: string) => unknown} */
  computeSecret(otherPublicKey, inputEncoding, outputEncoding) {
    const other = toNumber(otherPublicKey, 'key', inputEncoding);
    return toOutput(numbers.sharedSecret(this.#prime, this.#key('private'), other), outputEncoding);
  }

  /** @param {string} [encoding] */
  getPrime(encoding) {
    return toOutput(new Uint8Array(this.#prime), encoding);
  }

  /** @param {string} [encoding] */
  getGenerator(encoding) {
    return toOutput(new Uint8Array(this.#generator), encoding);
  }

  /** @param {string} [encoding] */
  getPublicKey(encoding) {
    return toOutput(this.#key('public').slice(), encoding);
  }

  /** @param {string} [encoding] */
  getPrivateKey(encoding) {
    return toOutput(this.#key('private').slice(), encoding);
  }

  /** @param {'public' | 'private'} which */
  #key(which) {
    const key = this.#keys[which];
    if (!key) throw coded(Error, 'ERR_CRYPTO_INVALID_STATE', `No ${which} key - did you forget to generate one?`);
    return key;
  }
}

class DiffieHellman extends Party {
  /** @param {any[]} args The size of a new prime, or a prime and its encoding, then a generator and its encoding. */
  constructor(...[sizeOrKey, ...rest]) {
    const isSize = typeof sizeOrKey === 'number';
    if (isSize) validateInteger(sizeOrKey, 'sizeOrKey', -(2 ** 31), 2 ** 31 - 1);
    else if (!isBinary(sizeOrKey)) throw invalidArgType('sizeOrKey', 'a number, a string or binary data', sizeOrKey);
    const hasEncoding = !rest[0] || rest[0] === 'buffer' || Buffer.isEncoding(rest[0]);
    const [keyEncoding, given, generatorEncoding] = hasEncoding ? rest : [undefined, ...rest];
    const generator = toGenerator(given || DEFAULT_GENERATOR, generatorEncoding);
    super(isSize ? numbers.generateGroupPrime(sizeOrKey) : toNumber(sizeOrKey, 'key', keyEncoding), generator, isSize);
  }

  /** @type {(key: unknown, encoding?: string) => this} */
  setPublicKey(key, encoding) {
    setKey(this, 'public', new Uint8Array(toBytes(key, 'key', encoding)));
    return this;
  }

  /** @type {(key: unknown, encoding?: string) => this} */
  setPrivateKey(key, encoding) {
    setKey(this, 'private', toNumber(key, 'key', encoding));
    return this;
  }
}

class DiffieHellmanGroup extends Party {
  /** @param {string} name */
  constructor(name) {
    validateString(name, 'name');
    super(numbers.groupPrime(name), Uint8Array.of(DEFAULT_GENERATOR), true);
  }
}

/** @param {unknown} value */
const isBinary = (value) => typeof value === 'string' || ArrayBuffer.isView(value) || isAnyArrayBuffer(value);

/** @type {(generator: unknown, encoding?: string) => Uint8Array} */
function toGenerator(generator, encoding) {
  if (typeof generator !== 'number') return numbers.checkGenerator(toNumber(generator, 'generator', encoding));
  validateInteger(generator, 'generator', -(2 ** 31), 2 ** 31 - 1);
  return numbers.checkGenerator(fromBigInt(BigInt(Math.max(generator, 0))));
}

/** @type {(prime: Uint8Array, generator: Uint8Array) => number} */
function faultsOf(prime, generator) {
  const unsuitable = toBigInt(generator) >= toBigInt(prime) - 1n ? NOT_SUITABLE_GENERATOR : 0;
  if (!binding.checkPrime(prime, 0)) return unsuitable | P_NOT_PRIME;
  return unsuitable | (binding.checkPrime(fromBigInt(toBigInt(prime) >> 1n), 0) ? 0 : P_NOT_SAFE_PRIME);
}

/** @type {(options: any, callback?: JobDone) => unknown} */
function diffieHellman(options, callback) {
  validateObject(options, 'options');
  const { toMaterial } = require('internal/crypto/key_formats');
  const own = toMaterial(options.privateKey, 'private').key;
  const other = toMaterial(options.publicKey, 'public').key;
  if (own.family !== other.family || !['ec', 'x25519', 'dh'].includes(own.type)) {
    const message = `Incompatible key types for Diffie-Hellman: ${own.family} and ${other.family}`;
    throw coded(Error, 'ERR_CRYPTO_INCOMPATIBLE_KEY', message);
  }
  /** @param {JobDone} [done] */
  const start = (done) => {
    if (own.type !== 'dh') return binding.agree(own.handle, other.handle, done);
    const secret = agreeOnNumbers(own, other);
    return done ? require('internal/loop/ticks').nextTick(done, null, secret) : secret;
  };
  const task = { start, finish: asBuffer };
  return callback === undefined ? runSync(task) : runAsync(task, callback);
}

/** @type {(own: NativeKey, other: NativeKey) => Uint8Array} */
function agreeOnNumbers(own, other) {
  const [group, otherGroup] = [own, other].map(require('internal/crypto/native_keys').parametersOf);
  if (!group.whole.equals(otherGroup.whole)) {
    throw coded(Error, 'ERR_OSSL_MISMATCHING_DOMAIN_PARAMETERS', 'The keys belong to different groups');
  }
  return numbers.sharedSecret(unsignedOf(membersOf(group)[0]), own.secret, other.public);
}

/** @param {string} name */
const createDiffieHellmanGroup = (name) => new DiffieHellmanGroup(name);

module.exports = {
  DiffieHellman: callable(DiffieHellman),
  DiffieHellmanGroup: callable(DiffieHellmanGroup),
  createDiffieHellman: (/** @type {unknown[]} */ ...args) => new DiffieHellman(...args),
  createDiffieHellmanGroup,
  diffieHellman,
  getDiffieHellman: createDiffieHellmanGroup,
};
