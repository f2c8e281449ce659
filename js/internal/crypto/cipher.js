// Cipheriv and Decipheriv, for AES.

const { asBuffer } = require('internal/buffer/index');
const { toBytes, toData } = require('internal/crypto/bytes');
const { toSecret } = require('internal/crypto/key_object');
const { coded, invalidArgValue } = require('internal/errors/codes');
const { LazyTransform } = require('internal/stream/lazy_transform');
const { validateString } = require('internal/errors/validators');

const binding = internalBinding('crypto');

const MODES = ['cbc', 'cfb', 'ctr', 'ecb', 'gcm', 'ofb'];
const TAG_LENGTHS = [4, 8, 12, 13, 14, 15, 16];

/** @typedef {{ encrypt: boolean, context?: object, tagLength?: number, tag?: Uint8Array, decoder?: any }} State */

/** @type {(cipher: Cipher) => State} */
let stateOf;

class Cipher extends LazyTransform {
  /** @type {State} Only GCM has a `tagLength`. `context` is undefined once the cipher is finished. */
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
    const [, bits, mode = 'cbc'] = /^aes-?(128|192|256)(?:-(\w+))?$/.exec(algorithm.toLowerCase()) ?? [];
    if (!bits || !MODES.includes(mode)) {
      throw coded(
        Error,
        'ERR_CRYPTO_UNKNOWN_CIPHER',
        `Unknown cipher: isoproc has AES in the modes ${MODES.join(', ')}`,
      );
    }
    if (key.length * 8 !== Number(bits)) throw coded(RangeError, 'ERR_CRYPTO_INVALID_KEYLEN', 'Invalid key length');
    const tagLength = mode === 'gcm' ? (options?.authTagLength ?? 16) : undefined;
    if (mode === 'gcm' && tagLength >>> 0 !== tagLength) throw invalidArgValue('options.authTagLength', tagLength);
    if (mode === 'gcm' && !TAG_LENGTHS.includes(tagLength)) throw invalidTag(tagLength);
    this.#state = { encrypt, tagLength, context: binding.cipherStart({ encrypt, mode, key, iv }) };
  }

  /** @type {(data: unknown, inputEncoding?: string, outputEncoding?: string) => unknown} */
  update(data, inputEncoding, outputEncoding) {
    const bytes = toData(data, 'data', inputEncoding);
    return this.#output(binding.cipherUpdate(this.#context('update'), bytes, false), outputEncoding, 'write');
  }

  /** @param {string} [outputEncoding] */
  final(outputEncoding) {
    const state = this.#state;
    const context = this.#context('final');
    state.context = undefined;
    const bytes = binding.cipherFinish(context, state.tag);
    if (state.encrypt && state.tagLength) state.tag = binding.cipherTag(context).slice(0, state.tagLength);
    return this.#output(bytes, outputEncoding, 'end');
  }

  /** @param {unknown} [padded] */
  setAutoPadding(padded = true) {
    binding.cipherPad(this.#context('setAutoPadding'), Boolean(padded));
    return this;
  }

  /** @type {(data: unknown, options?: { encoding?: string }) => this} */
  setAAD(data, options) {
    const bytes = toBytes(data, 'aadbuf', options?.encoding);
    if (!this.#state.tagLength) throw invalidState('setAAD');
    binding.cipherUpdate(this.#context('setAAD'), bytes, true);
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

/** @param {string} operation */
function invalidState(operation) {
  return coded(Error, 'ERR_CRYPTO_INVALID_STATE', `Invalid state for operation ${operation}`);
}

/** @param {number} length */
function invalidTag(length) {
  return coded(TypeError, 'ERR_CRYPTO_INVALID_AUTH_TAG', `Invalid authentication tag length: ${length}`);
}

module.exports = {
  Cipheriv,
  Decipheriv,
  createCipheriv: (/** @type {unknown[]} */ ...args) => new Cipheriv(...args),
  createDecipheriv: (/** @type {unknown[]} */ ...args) => new Decipheriv(...args),
  getCiphers: () => [128, 192, 256].flatMap((bits) => MODES.map((mode) => `aes-${bits}-${mode}`)),
};
