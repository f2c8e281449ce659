// `Hash`, `Hmac` and the one-shot `hash` of node:crypto.

const { findEncoding } = require('internal/buffer/encodings');
const { Buffer } = require('internal/buffer/index');
const { toData } = require('internal/crypto/bytes');
const { callable } = require('internal/crypto/callable');
const { DIGEST_SIZES, findDigest, getDigest } = require('internal/crypto/digests');
const { coded, invalidArgValue } = require('internal/errors/codes');
const { LazyTransform } = require('internal/stream/lazy_transform');
const { validateInteger, validateObject, validateString } = require('internal/errors/validators');

const binding = internalBinding('crypto');
const buffer = internalBinding('buffer');

const MAX_HELD = 4096;
/** @type {any} */
const scratch = Buffer.alloc(64);

/**
 * A hash in progress. Most hashes get a short input, which waits in `held` and is hashed in one native call, because
 * a native context would cost more than the hashing does.
 */
class Digester {
  /** @type {string | Uint8Array} */
  held = '';
  /** @type {object | undefined} */
  context;
  /** @type {number | undefined} For SHAKE, if it is not the default. */
  outputLength;

  /**
   * @param {string} name
   * @param {Uint8Array} [key]
   */
  constructor(name, key) {
    this.name = name;
    this.key = key;
  }

  /**
   * @param {unknown} data
   * @param {unknown} [encoding]
   */
  update(data, encoding) {
    const input = toInput(data, 'data', encoding);
    if (!this.context) {
      if (this.#hold(input)) return;
      this.context = binding.hashStart(this.name, this.key);
      binding.hashUpdate(this.context, this.held);
    }
    binding.hashUpdate(this.context, input);
  }

  /**
   * Holds any number of strings, or one piece of binary data. Returns whether the input is now held.
   * @param {string | Uint8Array} input
   */
  #hold(input) {
    const { held } = this;
    if (typeof held !== 'string' || held.length + input.length > MAX_HELD) return false;
    if (held === '') this.held = typeof input === 'string' ? input : Buffer.from(input);
    // Two lone surrogates must not become a pair where the strings meet.
    else if (typeof input === 'string') this.held = held + input.toWellFormed();
    else return false;
    return true;
  }

  copy() {
    return Object.assign(new Digester(this.name), {
      held: this.held,
      context: this.context && binding.hashCopy(this.context),
    });
  }

  /** @param {unknown} [encoding] */
  digest(encoding) {
    const { name, key, held, context } = this;
    const target = targetFor(name, this.outputLength);
    const length = context ? binding.hashFinish(context, target) : binding.digestInto(name, key, held, target);
    return fromTarget(target, length, encoding);
  }
}

/** @type {(data: unknown, name: string, encoding?: unknown) => string | Uint8Array} The binding encodes short text. */
function toInput(data, name, encoding) {
  const isShortUtf8 = typeof data === 'string' && data.length <= MAX_HELD && (!encoding || encoding === 'utf8');
  return isShortUtf8 ? data : toData(data, name, encoding);
}

/** @type {(name: string, outputLength?: number) => Uint8Array} SHAKE fills whatever it is given. */
function targetFor(name, outputLength) {
  return name.startsWith('shake') ? Buffer.alloc(outputLength ?? DIGEST_SIZES[name]) : scratch;
}

/** @type {(target: Uint8Array, length: number, name: unknown) => any} */
function fromTarget(target, length, name) {
  const encoding = name ? findEncoding(`${name}`) : undefined;
  return encoding === undefined ? Buffer.from(target.subarray(0, length)) : buffer.decode(target, encoding, 0, length);
}

/**
 * Returns the digester of a Hash or Hmac. Throws if `digest()` has been called.
 * @type {(stream: DigestStream) => Digester}
 */
let activeDigester;

/** The base of Hash and Hmac. Used as a stream, it gives the digest once its input has ended. */
class DigestStream extends LazyTransform {
  #digester;
  #finished = false;

  static {
    activeDigester = (stream) => {
      if (stream.#finished) throw coded(Error, 'ERR_CRYPTO_HASH_FINALIZED', 'Digest already called');
      return stream.#digester;
    };
  }

  /**
   * @param {Digester} digester
   * @param {object} [options]
   */
  constructor(digester, options) {
    super(options);
    this.#digester = digester;
  }

  /** @type {(data: unknown, encoding?: string) => this} */
  update(data, encoding) {
    activeDigester(this).update(data, encoding);
    return this;
  }

  /** @param {string} [encoding] */
  digest(encoding) {
    // In Node a second call throws for a hash, and gives nothing for an HMAC.
    if (this.#finished && this.#digester.key) return fromTarget(scratch, 0, encoding);
    const digest = activeDigester(this).digest(encoding);
    this.#finished = true;
    return digest;
  }

  /** @type {(chunk: unknown, encoding: string, callback: () => void) => void} */
  _transform(chunk, encoding, callback) {
    this.#digester.update(chunk, encoding);
    callback();
  }

  /** @param {(error: null, digest: Uint8Array) => void} callback */
  _flush(callback) {
    callback(null, this.#digester.digest());
  }
}

class Hash extends DigestStream {
  /**
   * @param {string | Hash} algorithm
   * @param {{ outputLength?: number }} [options]
   */
  constructor(algorithm, options) {
    const isCopy = typeof algorithm !== 'string' && algorithm instanceof Hash;
    const digester = isCopy ? activeDigester(algorithm).copy() : new Digester(hashName(algorithm));
    checkOutputLength(digester.name, options?.outputLength);
    digester.outputLength = options?.outputLength;
    super(digester, options);
  }

  /** @param {object} [options] */
  copy(options) {
    return new Hash(this, options);
  }
}

class Hmac extends DigestStream {
  /**
   * @param {string} algorithm
   * @param {unknown} key
   * @param {{ encoding?: string }} [options]
   */
  constructor(algorithm, key, options) {
    const name = getDigest(algorithm, 'hmac');
    const secret = require('internal/crypto/key_object').toSecret(key, 'key', options?.encoding);
    super(new Digester(name, typeof key === 'string' ? secret : Buffer.from(secret)), options);
  }
}

/** @type {(algorithm: string, options?: object) => Hash} */
function createHash(algorithm, options) {
  return new Hash(algorithm, options);
}

/** @type {(algorithm: string, key: unknown, options?: object) => Hmac} */
function createHmac(algorithm, key, options) {
  return new Hmac(algorithm, key, options);
}

/** @type {(algorithm: string, input: unknown, options?: any) => any} */
function hash(algorithm, input, options = 'hex') {
  const name = hashName(algorithm);
  const data = toInput(input, 'input');
  if (typeof options !== 'string') validateObject(options, 'options');
  const { outputEncoding = 'hex', outputLength } = typeof options === 'string' ? { outputEncoding: options } : options;
  validateString(outputEncoding, 'outputEncoding');
  if (!Buffer.isEncoding(outputEncoding) && outputEncoding.toLowerCase() !== 'buffer') {
    throw invalidArgValue('outputEncoding', outputEncoding);
  }
  checkOutputLength(name, outputLength);
  const target = targetFor(name, outputLength);
  return fromTarget(target, binding.digestInto(name, undefined, data, target), outputEncoding);
}

/** @param {any} algorithm */
function hashName(algorithm) {
  validateString(algorithm, 'algorithm');
  const name = findDigest(algorithm);
  if (name === undefined) throw new Error(`Digest method not supported: ${algorithm}`);
  return name;
}

/** @type {(name: string, length?: number) => void} */
function checkOutputLength(name, length) {
  if (length === undefined) return;
  validateInteger(length, 'options.outputLength', 0, 2 ** 32 - 1);
  if (length !== DIGEST_SIZES[name] && !name.startsWith('shake')) {
    throw coded(
      Error,
      'ERR_OSSL_EVP_NOT_XOF_OR_INVALID_LENGTH',
      `Output length ${length} is invalid for ${name}, which does not support XOF`,
    );
  }
}

module.exports = { Digester, Hash: callable(Hash), Hmac: callable(Hmac), createHash, createHmac, hash };
