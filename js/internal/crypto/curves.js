// The elliptic curves that the binding has.

const { coded } = require('internal/errors/codes');

/** @type {Record<string, { name: string, oid: string, size: number }>} OpenSSL's name, and a number's size in bytes. */
const CURVES = {
  'P-224': { name: 'secp224r1', oid: '1.3.132.0.33', size: 28 },
  'P-256': { name: 'prime256v1', oid: '1.2.840.10045.3.1.7', size: 32 },
  'P-384': { name: 'secp384r1', oid: '1.3.132.0.34', size: 48 },
  'P-521': { name: 'secp521r1', oid: '1.3.132.0.35', size: 66 },
  secp256k1: { name: 'secp256k1', oid: '1.3.132.0.10', size: 32 },
};
for (const [index, bits] of [224, 256, 320, 384, 512].entries()) {
  const name = `brainpoolP${bits}r1`;
  CURVES[name] = { name, oid: `1.3.36.3.3.2.8.1.1.${5 + 2 * index}`, size: bits / 8 };
}

/** @type {(name: string) => string} The family of the keys on a curve, which has either of its names. */
function curveFamily(name) {
  const family = Object.keys(CURVES).find((family) => family === name || CURVES[family].name === name);
  if (!family) throw coded(TypeError, 'ERR_CRYPTO_INVALID_CURVE', 'Invalid EC curve name');
  return family;
}

const getCurves = () =>
  Object.values(CURVES)
    .map(({ name }) => name)
    .toSorted();

module.exports = { CURVES, curveFamily, getCurves };
