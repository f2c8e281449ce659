// Web Crypto's ECDSA, ECDH, Ed25519 and X25519.

const { compute, exception, firstBits, hashOf } = require('internal/webcrypto/common');
const { key, string } = require('internal/webcrypto/convert');
const { hash } = require('internal/webcrypto/registry');
const { signing } = require('internal/webcrypto/signatures');

const binding = internalBinding('crypto');

/** @typedef {import('internal/webcrypto/registry').Algorithm} Algorithm */

/** @type {Record<string, string>} The named curves, each with the JWK `alg` of ECDSA on that curve. */
const CURVES = { 'P-256': 'ES256', 'P-384': 'ES384', 'P-521': 'ES512' };

/** @type {(operations: object) => Pick<Algorithm, 'operations' | 'family' | 'describe'>} */
function onNamedCurve(operations) {
  return {
    operations: { generateKey: { namedCurve: string }, importKey: { namedCurve: string }, ...operations },
    describe: ({ namedCurve }) => ({ namedCurve }),

    family({ namedCurve }) {
      if (!Object.hasOwn(CURVES, namedCurve)) {
        throw exception('NotSupportedError', `Unrecognized namedCurve: ${namedCurve}`);
      }
      return namedCurve;
    },
  };
}

/** @type {(family: string, operations: object) => ReturnType<typeof onNamedCurve>} */
function onCurve(family, operations) {
  return { operations: { generateKey: {}, importKey: {}, ...operations }, describe: () => ({}), family: () => family };
}

/** @type {Pick<Algorithm, 'usages' | 'derive'>} */
const agreeing = {
  usages: { private: ['deriveKey', 'deriveBits'], public: [] },

  async derive({ public: other }, { algorithm, material }, length) {
    /** @param {string} message */
    const unfit = (message) => exception('InvalidAccessError', message);
    if (other.material.type !== 'public') throw unfit('algorithm.public must be a public key');
    if (other.algorithm.name !== algorithm.name) throw unfit('key algorithm mismatch');
    if (other.material.key.family !== material.key.family) throw unfit('Named curve mismatch');
    const secret = await compute((done) => binding.agree(material.key.handle, other.material.key.handle, done));
    if (length !== null && length > secret.length * 8) {
      throw exception('OperationError', `The derived bit length is too small: it is ${secret.length * 8}`);
    }
    return length === null ? secret : firstBits(secret, length);
  },
};

const eddsa = signing(() => ({}));

const PRIME = 2n ** 255n - 19n;
const ORDER_8_Y = 0x7a03ac9277fdc74ec6cc392cfa53202a0f67100d760b3cba4fd84d3d706a17c7n;

/**
 * Whether an Ed25519 point is one of the eight of small order, with which one signature fits many messages. Web Crypto
 * refuses these points, though RFC 8032 does not.
 * @param {Uint8Array} point
 */
function hasSmallOrder(point) {
  const encoded = point.subarray(0, 32).reduceRight((sum, byte) => (sum << 8n) | BigInt(byte), 0n);
  const y = BigInt.asUintN(255, encoded) % PRIME;
  return [0n, 1n, PRIME - 1n, ORDER_8_Y, PRIME - ORDER_8_Y].includes(y);
}

/** @type {Record<string, Algorithm>} */
module.exports = {
  ECDSA: {
    ...onNamedCurve({ sign: { hash } }),
    ...signing((/** @type {object} */ parameters) => ({ hash: hashOf(parameters) })),
    jwkNames: ({ namedCurve }) => [undefined, CURVES[namedCurve]],
  },
  Ed25519: {
    ...onCurve('ed25519', { sign: {} }),
    ...eddsa,
    jwkNames: () => ['Ed25519', 'EdDSA'],
    verify: async (parameters, key, data, signature) =>
      ![key.material.key.public, signature].some(hasSmallOrder) && eddsa.verify(parameters, key, data, signature),
  },
  ECDH: { ...onNamedCurve({ derive: { public: key } }), ...agreeing },
  X25519: { ...onCurve('x25519', { derive: { public: key } }), ...agreeing },
};
