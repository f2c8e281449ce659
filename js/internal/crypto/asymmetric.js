// What node:crypto does with asymmetric keys: signatures, RSA-OAEP and key agreement.

const { asBuffer } = require('internal/buffer/index');
const { toBytes, toOutput } = require('internal/crypto/bytes');
const { getDigest } = require('internal/crypto/digests');
const { runAsync, runSync } = require('internal/crypto/forms');
const { Digester } = require('internal/crypto/hash');
const { coded, invalidArgValue, unsupported } = require('internal/errors/codes');
const { LazyTransform } = require('internal/stream/lazy_transform');
const { validateObject } = require('internal/errors/validators');

const binding = internalBinding('crypto');

const PKCS1_PADDING = 1;
const OAEP_PADDING = 4;
const PSS_PADDING = 6;
const ANY_SALT = -2;

/** @type {(input: unknown, needed: 'public' | 'private') => NativeKey} */
const toKey = (input, needed) => require('internal/crypto/key_formats').toMaterial(input, needed).key;

/** @type {(key: NativeKey, hash: string | undefined, options: any) => SignatureScheme} */
function schemeOf(key, hash, { padding = PKCS1_PADDING, saltLength = ANY_SALT, dsaEncoding = 'der', context }) {
  if (key.family === 'ed25519' && hash) {
    throw coded(Error, 'ERR_CRYPTO_UNSUPPORTED_OPERATION', 'Ed25519 signs a whole message, and takes no digest');
  }
  if (context?.byteLength > 0) throw unsupported('A signature context');
  if (dsaEncoding !== 'der' && dsaEncoding !== 'ieee-p1363') throw invalidArgValue('options.dsaEncoding', dsaEncoding);
  if (saltLength !== (saltLength | 0)) throw invalidArgValue('options.saltLength', saltLength);
  if (padding !== PKCS1_PADDING && padding !== PSS_PADDING) throw invalidArgValue('options.padding', padding);
  return { hash, salt: padding === PSS_PADDING ? saltLength : undefined, der: dsaEncoding === 'der' };
}

/**
 * Checks the arguments of `sign` or `verify`. Returns the key's handle, the scheme and the bytes to sign.
 * @type {(
 *   algorithm: any,
 *   data: unknown,
 *   input: unknown,
 *   needed: 'public' | 'private',
 * ) => [object, SignatureScheme, Uint8Array]}
 */
function prepare(algorithm, data, input, needed) {
  const bytes = toBytes(data, 'data');
  const key = toKey(input, needed);
  const hash =
    algorithm == null && key.family === 'ed25519' ? undefined : getDigest(algorithm ?? 'sha256', 'algorithm');
  const scheme = schemeOf(key, hash, input);
  const message = hash ? binding.digest(hash, undefined, bytes) : new Uint8Array(bytes);
  return [key.handle, scheme, message];
}

/** @type {(task: import('internal/crypto/forms').Task<any>, callback?: JobDone) => unknown} */
const run = (task, callback) => (callback === undefined ? runSync(task) : runAsync(task, callback));

/**
 * Finishes the hash of a Sign or Verify. Returns the key's handle, the scheme and the digest.
 * @type {(stream: Signing, input: unknown, needed: 'public' | 'private') => [object, SignatureScheme, Uint8Array]}
 */
let finishSigning;

class Signing extends LazyTransform {
  /** @type {InstanceType<typeof Digester> | undefined} Undefined once `sign()` or `verify()` has been called. */
  #digester;

  static {
    finishSigning = (stream, input, needed) => {
      const key = toKey(input, needed);
      const digester = stream.#activeDigester();
      const scheme = schemeOf(key, digester.name, input);
      stream.#digester = undefined;
      return [key.handle, scheme, digester.digest()];
    };
  }

  /**
   * @param {string} algorithm
   * @param {object} [options]
   */
  constructor(algorithm, options) {
    super({ ...options, readable: false });
    this.#digester = new Digester(getDigest(algorithm, 'algorithm'));
  }

  /** @type {(data: unknown, encoding?: string) => this} */
  update(data, encoding) {
    this.#activeDigester().update(data, encoding);
    return this;
  }

  /** @type {(chunk: unknown, encoding: string, callback: () => void) => void} */
  _write(chunk, encoding, callback) {
    this.update(chunk, encoding);
    callback();
  }

  #activeDigester() {
    if (!this.#digester) {
      throw coded(Error, 'ERR_CRYPTO_INVALID_STATE', 'A Sign or Verify object cannot be used after sign() or verify()');
    }
    return this.#digester;
  }
}

class Sign extends Signing {
  /** @type {(key: unknown, encoding?: string) => unknown} */
  sign(key, encoding) {
    if (!key) throw coded(Error, 'ERR_CRYPTO_SIGN_KEY_REQUIRED', 'No key provided to sign');
    return toOutput(binding.sign(...finishSigning(this, key, 'private')), encoding);
  }
}

class Verify extends Signing {
  /** @type {(key: unknown, signature: unknown, encoding?: string) => boolean} */
  verify(key, signature, encoding) {
    return binding.verify(...finishSigning(this, key, 'public'), toBytes(signature, 'signature', encoding));
  }
}

/** @type {(encrypt: boolean, input: any, data: unknown) => Uint8Array} */
function rsaCrypt(encrypt, input, data) {
  const key = toKey(input, encrypt ? 'public' : 'private');
  const { padding = OAEP_PADDING, oaepHash = 'sha1', mgf1Hash = oaepHash, oaepLabel, encoding } = input;
  if (padding !== OAEP_PADDING) throw unsupported('RSA encryption with other padding than OAEP');
  const hash = getDigest(oaepHash, 'key.oaepHash');
  if (getDigest(mgf1Hash, 'key.mgf1Hash') !== hash) throw unsupported('An mgf1Hash other than the oaepHash');
  const label = oaepLabel === undefined ? undefined : toBytes(oaepLabel, 'key.oaepLabel', encoding);
  return asBuffer(binding.rsaCrypt(key.handle, encrypt, hash, label, toBytes(data, 'buffer', encoding)));
}

/** @type {Record<string, (...args: any[]) => unknown>} */
const functions = {
  createSign: (algorithm, options) => new Sign(algorithm, options),
  createVerify: (algorithm, options) => new Verify(algorithm, options),
  publicEncrypt: (key, data) => rsaCrypt(true, key, data),
  privateDecrypt: (key, data) => rsaCrypt(false, key, data),

  sign(algorithm, data, key, callback) {
    const request = prepare(algorithm, data, key, 'private');
    return run({ start: (done) => binding.sign(...request, done), finish: asBuffer }, callback);
  },

  verify(algorithm, data, key, signature, callback) {
    const request = prepare(algorithm, data, key, 'public');
    const bytes = new Uint8Array(toBytes(signature, 'signature'));
    return run({ start: (done) => binding.verify(...request, bytes, done), finish: Boolean }, callback);
  },

  diffieHellman(options, callback) {
    validateObject(options, 'options');
    const own = toKey(options.privateKey, 'private');
    const other = toKey(options.publicKey, 'public');
    if (own.family !== other.family) {
      throw coded(
        Error,
        'ERR_CRYPTO_INCOMPATIBLE_KEY',
        `Incompatible key types for Diffie-Hellman: ${own.family} and ${other.family}`,
      );
    }
    return run({ start: (done) => binding.agree(own.handle, other.handle, done), finish: asBuffer }, callback);
  },
};

module.exports = { Sign, Verify, ...functions };
