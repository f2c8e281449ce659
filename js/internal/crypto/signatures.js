// Signatures in node:crypto.

const { asBuffer } = require('internal/buffer/index');
const { toBytes, toOutput } = require('internal/crypto/bytes');
const { callable } = require('internal/crypto/callable');
const { DIGEST_SIZES, getDigest } = require('internal/crypto/digests');
const { runAsync, runSync } = require('internal/crypto/forms');
const { Digester } = require('internal/crypto/hash');
const { toMaterial } = require('internal/crypto/key_formats');
const { fromFixedSignature, toFixedSignature } = require('internal/crypto/native_keys');
const { coded, invalidArgValue, unsupported } = require('internal/errors/codes');
const { LazyTransform } = require('internal/stream/lazy_transform');

const binding = internalBinding('crypto');

const PKCS1_PADDING = 1;
const PSS_PADDING = 6;
const DIGEST_SALT = -1;
const ANY_SALT = -2;

/** @typedef {{ key: NativeKey, scheme: AsymmetricScheme, message: Uint8Array, isFixed: boolean }} Request */

/** @type {(key: NativeKey, hash: string | undefined, options: any) => Omit<Request, 'message'>} */
function readOptions(key, hash, { padding, saltLength, dsaEncoding = 'der', context }) {
  if (key.type === 'ed25519' && hash) {
    throw coded(Error, 'ERR_CRYPTO_UNSUPPORTED_OPERATION', 'Ed25519 signs a whole message, and takes no digest');
  }
  if (key.type === 'dh') throw coded(Error, 'ERR_CRYPTO_UNSUPPORTED_OPERATION', 'A Diffie-Hellman key cannot sign');
  if (context?.byteLength > 0) throw unsupported('A signature context');
  if (dsaEncoding !== 'der' && dsaEncoding !== 'ieee-p1363') throw invalidArgValue('options.dsaEncoding', dsaEncoding);
  if (saltLength !== undefined && saltLength !== (saltLength | 0)) {
    throw invalidArgValue('options.saltLength', saltLength);
  }
  if (padding !== undefined && padding !== PKCS1_PADDING && padding !== PSS_PADDING) {
    throw invalidArgValue('options.padding', padding);
  }
  const isPss = key.type === 'rsa-pss' || (key.type === 'rsa' && padding === PSS_PADDING);
  return { key, scheme: isPss ? pssScheme(key, hash, padding, saltLength) : { hash }, isFixed: dsaEncoding !== 'der' };
}

/** @type {(key: NativeKey, hash: any, padding?: number, salt?: number) => AsymmetricScheme} */
function pssScheme({ pss }, hash, padding = PSS_PADDING, salt = pss?.saltLength ?? ANY_SALT) {
  if (padding !== PSS_PADDING) {
    throw coded(
      Error,
      'ERR_OSSL_ILLEGAL_OR_UNSUPPORTED_PADDING_MODE',
      'illegal or unsupported padding mode for an RSA-PSS key',
    );
  }
  if (pss && hash !== pss.hashAlgorithm) {
    throw coded(Error, 'ERR_OSSL_DIGEST_NOT_ALLOWED', `digest not allowed: the key is for ${pss.hashAlgorithm}`);
  }
  if (pss && (salt === DIGEST_SALT ? DIGEST_SIZES[hash] : salt) < pss.saltLength) {
    throw coded(Error, 'ERR_OSSL_PSS_SALTLEN_TOO_SMALL', `pss saltlen too small: the key needs ${pss.saltLength}`);
  }
  return { hash, padding, salt, maskHash: pss?.mgf1HashAlgorithm };
}

/** @type {(algorithm: any, data: unknown, input: unknown, needed: 'public' | 'private') => Request} */
function prepare(algorithm, data, input, needed) {
  const bytes = toBytes(data, 'data');
  const { key } = toMaterial(input, needed);
  const name = algorithm ?? (key.type === 'ed25519' ? undefined : (key.pss?.hashAlgorithm ?? 'sha256'));
  const hash = name === undefined ? undefined : getDigest(name, 'algorithm');
  return {
    ...readOptions(key, hash, input),
    message: hash ? binding.digest(hash, undefined, bytes) : new Uint8Array(bytes),
  };
}

/** @type {(request: Request) => import('internal/crypto/forms').Task<Uint8Array>} */
const signTask = ({ key, scheme, message, isFixed }) => ({
  start: (done) => binding.sign(key.handle, scheme, message, done),
  finish: (signature) => asBuffer(isFixed ? toFixedSignature(key, signature) : signature),
});

/** @type {(request: Request, signature: Uint8Array) => import('internal/crypto/forms').Task<boolean>} */
function verifyTask({ key, scheme, message, isFixed }, signature) {
  const copy = new Uint8Array(isFixed ? fromFixedSignature(key, signature) : signature);
  return { start: (done) => binding.verify(key.handle, scheme, message, copy, done), finish: Boolean };
}

/** @type {(task: import('internal/crypto/forms').Task<any>, callback?: JobDone) => unknown} */
const run = (task, callback) => (callback === undefined ? runSync(task) : runAsync(task, callback));

/**
 * Finishes the hash of a Sign or Verify.
 * @type {(stream: Signing, input: unknown, needed: 'public' | 'private') => Request}
 */
let finishSigning;

class Signing extends LazyTransform {
  /** @type {InstanceType<typeof Digester> | undefined} Undefined once `sign()` or `verify()` has been called. */
  #digester;

  static {
    finishSigning = (stream, input, needed) => {
      const { key } = toMaterial(input, needed);
      const digester = stream.#activeDigester();
      const options = readOptions(key, digester.name, input);
      stream.#digester = undefined;
      return { ...options, message: digester.digest() };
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
    return toOutput(runSync(signTask(finishSigning(this, key, 'private'))), encoding);
  }
}

class Verify extends Signing {
  /** @type {(key: unknown, signature: unknown, encoding?: string) => boolean} */
  verify(key, signature, encoding) {
    return runSync(verifyTask(finishSigning(this, key, 'public'), toBytes(signature, 'signature', encoding)));
  }
}

/** @type {Record<string, (...args: any[]) => unknown>} */
const functions = {
  createSign: (algorithm, options) => new Sign(algorithm, options),
  createVerify: (algorithm, options) => new Verify(algorithm, options),
  sign: (algorithm, data, key, callback) => run(signTask(prepare(algorithm, data, key, 'private')), callback),
  verify: (algorithm, data, key, signature, callback) =>
    run(verifyTask(prepare(algorithm, data, key, 'public'), toBytes(signature, 'signature')), callback),
};

module.exports = { Sign: callable(Sign), Verify: callable(Verify), ...functions };
