// Cipheriv and Decipheriv.

const { asBuffer } = require('internal/buffer/index');
const { toBytes, toData } = require('internal/crypto/bytes');
const { callable } = require('internal/crypto/callable');
const { startCipher } = require('internal/crypto/cipher_modes');
const { getCipher, takesIv } = require('internal/crypto/ciphers');
const { toSecret } = require('internal/crypto/key_object');
const { coded, invalidArgValue } = require('internal/errors/codes');
const { LazyTransform } = require('internal/stream/lazy_transform');
const { validateString } = require('internal/errors/validators');

const GCM_TAG_LENGTHS = [4, 8, 12, 13, 14, 15, 16];

/** @typedef {import('internal/crypto/cipher_modes').CipherMode} CipherMode */
/** @typedef {{ context?: CipherMode, tagLength?: number, tag?: Uint8Array, decoder?: any }} State */

/** @type {(cipher: Cipher) => State} */
let stateOf;

class Cipher extends LazyTransform {
  /** @type {State} Only a cipher that authenticates has a `tagLength`. `context` is undefined once the cipher is finished. */
  #state;

  static {
    stateOf = (cipher) => cipher.#state;
  }

  /**
   * @param {boolean} encrypt
   * @param {any[]} args
   */
  constructor(encrypt, ...[algorithm, key, iv, options]) {
    super(options);
    validateString(algorithm, 'cipher');
    key = toSecret(key, 'key', options?.encoding);
    iv = iv === null ? new Uint8Array(0) : toBytes(iv, 'iv');
    const cipher = getCipher(algorithm);
    if (!takesIv(cipher, iv.length)) throw coded(TypeError, 'ERR_CRYPTO_INVALID_IV', 'Invalid initialization vector');
    if (key.length !== cipher.keyLength) throw coded(RangeError, 'ERR_CRYPTO_INVALID_KEYLEN', 'Invalid key length');
    const tagLength = tagLengthOf(cipher, options?.authTagLength);
    this.#state = { tagLength, context: startCipher(cipher.mode, { encrypt, name: cipher.name, key, iv, tagLength }) };
  }

  /** @type {(data: unknown, inputEncoding?: string, outputEncoding?: string) => unknown} */
  update(data, inputEncoding, outputEncoding) {
    const bytes = toData(data, 'data', inputEncoding);
    return this.#output(this.#context('update').update(bytes, this.#state.tag), outputEncoding, 'write');
  }

  /** @param {string} [outputEncoding] */
  final(outputEncoding) {
    const state = this.#state;
    const context = this.#context('final');
    state.context = undefined;
    const [bytes, tag] = context.finish(state.tag);
    state.tag = tag;
    return this.#output(bytes, outputEncoding, 'end');
  }

  /** @param {unknown} [padded] */
  setAutoPadding(padded = true) {
    this.#context('setAutoPadding').setPadding?.(Boolean(padded));
    return this;
  }

  /** @type {(data: unknown, options?: { encoding?: string, plaintextLength?: number }) => this} */
  setAAD(data, options) {
    const bytes = toBytes(data, 'aadbuf', options?.encoding);
    if (!this.#state.tagLength) throw invalidState('setAAD');
    this.#context('setAAD').authenticate?.(bytes, options?.plaintextLength);
    return this;
  }

  /** @type {(chunk: unknown, encoding: string, callback: JobDone) => void} */
  _transform(chunk, encoding, callback) {
    callback(null, this.update(chunk, encoding));
  }

  /** @param {JobDone} callback */
  _flush(callback) {
    let last;
    try {
      last = this.final();
    } catch (error) {
      return callback(error);
    }
    callback(null, last);
  }

  /** @param {string} operation */
  #context(operation) {
    if (!this.#state.context) throw invalidState(operation);
    return this.#state.context;
  }

  /**
   * Encodes output for the caller. One decoder serves every call, because a character may span two calls.
   * @type {(bytes: Uint8Array, encoding: string | undefined, method: string) => unknown}
   */
  #output(bytes, encoding, method) {
    if (!encoding || encoding === 'buffer') return asBuffer(bytes);
    const decoder = Reflect.construct(require('node/string_decoder').StringDecoder, [encoding]);
    this.#state.decoder ??= decoder;
    if (this.#state.decoder.encoding !== decoder.encoding) {
      throw invalidArgValue('outputEncoding', encoding, `cannot be changed from '${this.#state.decoder.encoding}'`);
    }
    return this.#state.decoder[method](asBuffer(bytes));
  }
}

class Cipheriv extends Cipher {
  /** @param {unknown[]} args */
  constructor(...args) {
    super(true, ...args);
  }

  getAuthTag() {
    const { tag } = stateOf(this);
    if (!tag) throw invalidState('getAuthTag');
    return asBuffer(tag.slice());
  }
}

class Decipheriv extends Cipher {
  /** @param {unknown[]} args */
  constructor(...args) {
    super(false, ...args);
  }

  /** @type {(tag: unknown, encoding?: string) => this} */
  setAuthTag(tag, encoding) {
    const state = stateOf(this);
    const bytes = toBytes(tag, 'buffer', encoding);
    if (!state.context || !state.tagLength || state.tag) throw invalidState('setAuthTag');
    if (bytes.length !== state.tagLength) throw invalidTag(bytes.length);
    state.tag = new Uint8Array(bytes);
    return this;
  }
}

/** @type {(cipher: import('internal/crypto/ciphers').CipherInfo, given: any) => number | undefined} */
function tagLengthOf({ name, mode }, given) {
  if (mode !== 'gcm' && mode !== 'ccm' && name !== 'chacha20-poly1305') return undefined;
  if (given == null && mode === 'ccm') {
    throw coded(TypeError, 'ERR_CRYPTO_INVALID_AUTH_TAG', `authTagLength required for ${name}`);
  }
  const length = given ?? 16;
  if (length >>> 0 !== length) throw invalidArgValue('options.authTagLength', length);
  const suitsMode =
    mode === 'gcm' ? GCM_TAG_LENGTHS.includes(length) : mode !== 'ccm' || (length >= 4 && length % 2 === 0);
  if (!suitsMode || length < 1 || length > 16) throw invalidTag(length);
  return length;
}

/** @param {string} operation */
function invalidState(operation) {
  return coded(Error, 'ERR_CRYPTO_INVALID_STATE', `Invalid state for operation ${operation}`);
}

/** @param {number} length */
function invalidTag(length) {
  return coded(TypeError, 'ERR_CRYPTO_INVALID_AUTH_TAG', `Invalid authentication tag length: ${length}`);
}

module.exports = {
  Cipheriv: callable(Cipheriv),
  Decipheriv: callable(Decipheriv),
  createCipheriv: (/** @type {unknown[]} */ ...args) => new Cipheriv(...args),
  createDecipheriv: (/** @type {unknown[]} */ ...args) => new Decipheriv(...args),
};
