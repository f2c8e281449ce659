// The `ECDH` class.

const { padded, trimmed } = require('internal/crypto/asn1');
const { toBytes, toOutput } = require('internal/crypto/bytes');
const { callable } = require('internal/crypto/callable');
const { CURVES, curveFamily } = require('internal/crypto/curves');
const { fromBinding, parseKey } = require('internal/crypto/native_keys');
const { coded } = require('internal/errors/codes');
const { validateString } = require('internal/errors/validators');

const binding = internalBinding('crypto');

// The first byte of a point in each format. In the first and the last, an odd y adds one.
const COMPRESSED = 2;
const UNCOMPRESSED = 4;
const HYBRID = 6;

class ECDH {
  #family;
  /** @type {NativeKey | undefined} */
  #private;
  /** @type {Uint8Array | undefined} The uncompressed point, which `setPublicKey` can part from the private key. */
  #point;

  /** @param {string} curve */
  constructor(curve) {
    validateString(curve, 'curve');
    this.#family = curveFamily(curve);
  }

  /** @type {(key: unknown, curve: string, inputEncoding?: string, outputEncoding?: string, format?: string) => unknown} */
  static convertKey(key, curve, inputEncoding, outputEncoding, format) {
    validateString(curve, 'curve');
    const point = readPoint(toBytes(key, 'key', inputEncoding), curveFamily(curve), notAPoint).public;
    return toOutput(writePoint(point, format), outputEncoding);
  }

  /** @type {(encoding?: string, format?: string) => unknown} */
  generateKeys(encoding, format) {
    this.#private = fromBinding(binding.generateKey(this.#family, 0, 0));
    this.#point = this.#private.public;
    return this.getPublicKey(encoding, format);
  }

  /** @type {(otherPublicKey: unknown, inputEncoding?: string, outputEncoding?: string) => unknown} */
  computeSecret(otherPublicKey, inputEncoding, outputEncoding) {
    const bytes = toBytes(otherPublicKey, 'key', inputEncoding);
    if (!this.#private || !this.#point || !binding.equal(this.#private.public, this.#point)) {
      throw coded(RangeError, 'ERR_CRYPTO_INVALID_KEYPAIR', 'Invalid key pair');
    }
    const other = readPoint(bytes, this.#family, () =>
      coded(Error, 'ERR_CRYPTO_ECDH_INVALID_PUBLIC_KEY', 'Public key is not valid for specified curve'),
    );
    return toOutput(binding.agree(this.#private.handle, other.handle), outputEncoding);
  }

  /** @type {(encoding?: string, format?: string) => unknown} */
  getPublicKey(encoding, format) {
    if (!this.#point) throw failure('Failed to get ECDH public key');
    return toOutput(writePoint(this.#point, format), encoding);
  }

  /** @param {string} [encoding] */
  getPrivateKey(encoding) {
    if (!this.#private) throw failure('Failed to get ECDH private key');
    return toOutput(new Uint8Array(trimmed(this.#private.secret)), encoding);
  }

  /** @type {(key: unknown, encoding?: string) => this} */
  setPrivateKey(key, encoding) {
    const secret = padded(toBytes(key, 'key', encoding), CURVES[this.#family].size);
    try {
      this.#private = parseKey('secret', secret, this.#family);
    } catch {
      throw coded(RangeError, 'ERR_CRYPTO_INVALID_KEYTYPE', 'Private key is not valid for specified curve.');
    }
    this.#point = this.#private.public;
    return this;
  }

  /** @type {(key: unknown, encoding?: string) => this} */
  setPublicKey(key, encoding) {
    this.#point = readPoint(toBytes(key, 'key', encoding), this.#family, notAPoint).public;
    return this;
  }
}

/** @type {(bytes: Uint8Array, family: string, error: () => Error) => NativeKey} */
function readPoint(bytes, family, error) {
  try {
    return parseKey('public', bytes, family);
  } catch {
    throw error();
  }
}

/** @type {(point: Uint8Array, format?: unknown) => Uint8Array} */
function writePoint(point, format) {
  const parity = point[point.length - 1] & 1;
  if (!format || format === 'uncompressed') return point.with(0, UNCOMPRESSED);
  if (format === 'hybrid') return point.with(0, HYBRID + parity);
  if (format === 'compressed') return point.subarray(0, (point.length + 1) / 2).with(0, COMPRESSED + parity);
  throw coded(TypeError, 'ERR_CRYPTO_ECDH_INVALID_FORMAT', `Invalid ECDH format: ${format}`);
}

/** @param {string} message */
const failure = (message) => Object.assign(new Error(message), { code: 'ERR_CRYPTO_OPERATION_FAILED' });
const notAPoint = () => failure('Failed to convert Buffer to EC_POINT');

module.exports = { ECDH: callable(ECDH), createECDH: (/** @type {string} */ curve) => new ECDH(curve) };
