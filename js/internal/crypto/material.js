// The key material that a KeyObject and a CryptoKey both hold, and its form as a JSON Web Key.

const { Buffer } = require('internal/buffer/index');
const { toOutput } = require('internal/crypto/bytes');
const { elementsOf } = require('internal/crypto/der');
const { coded } = require('internal/errors/codes');

const binding = internalBinding('crypto');

const RSA_FIELDS = ['n', 'e', 'd', 'p', 'q', 'dp', 'dq', 'qi'];

/** @type {Record<string, string>} A JWK's `crv` for each family of keys but RSA. */
const CURVES = { 'P-256': 'P-256', 'P-384': 'P-384', 'P-521': 'P-521', ed25519: 'Ed25519', x25519: 'X25519' };

/** @type {(bytes: Uint8Array) => KeyMaterial} */
function secretMaterial(bytes) {
  return /** @type {KeyMaterial} */ ({ type: 'secret', bytes: new Uint8Array(bytes) });
}

/** @type {(key: NativeKey, type?: 'public' | 'private') => KeyMaterial} */
function asymmetricMaterial(key, type = key.pkcs8 ? 'private' : 'public') {
  return /** @type {KeyMaterial} */ ({ type, key });
}

/**
 * Converts key material to a form that can be cloned.
 * @type {(material: KeyMaterial) => { type: string, bytes: Uint8Array, family?: string }}
 */
function pack({ type, bytes, key }) {
  return type === 'secret'
    ? { type, bytes }
    : { type, bytes: type === 'public' ? key.spki : key.pkcs8, family: key.family };
}

/** @type {(packed: ReturnType<typeof pack>) => KeyMaterial} */
function unpack({ type, bytes, family }) {
  return type === 'secret'
    ? secretMaterial(bytes)
    : asymmetricMaterial(binding.parseKey(type === 'public' ? 'spki' : 'pkcs8', bytes, family));
}

/** @type {(material: KeyMaterial) => Record<string, string>} */
function toJwk({ type, bytes, key }) {
  if (type === 'secret') return { kty: 'oct', k: encode(bytes) };
  if (key.family === 'rsa') {
    const numbers = type === 'public' ? rsaNumbers(key.public) : rsaNumbers(unwrapPkcs8(key.pkcs8)).slice(1);
    return { kty: 'RSA', ...Object.fromEntries(numbers.map((number, index) => [RSA_FIELDS[index], encode(number)])) };
  }
  const rest = { crv: CURVES[key.family], ...(type === 'private' && { d: encode(key.secret) }) };
  if (!key.family.startsWith('P-')) return { kty: 'OKP', x: encode(key.public), ...rest };
  const middle = (key.public.length + 1) / 2;
  return { kty: 'EC', x: encode(key.public.subarray(1, middle)), y: encode(key.public.subarray(middle)), ...rest };
}

/** @type {(jwk: Record<string, any>, type: string) => KeyMaterial} Reads only the fields that a key of `type` has. */
function fromJwk(jwk, type) {
  /** @type {(name: string) => Uint8Array} */
  const field = (name) => {
    if (typeof jwk[name] !== 'string') throw invalidJwk(`"${name}" must be a string`);
    return Buffer.from(jwk[name], 'base64url');
  };
  if (type === 'secret') return secretMaterial(field('k'));
  if (jwk.kty === 'RSA') {
    return asymmetricMaterial(binding.rsaKey(RSA_FIELDS.slice(0, type === 'public' ? 2 : 8).map(field)));
  }

  const family = Object.keys(CURVES).find((name) => CURVES[name] === jwk.crv);
  if (!family || jwk.kty !== (family.startsWith('P-') ? 'EC' : 'OKP')) {
    throw invalidJwk(`no supported key has the type ${jwk.kty} and the curve ${jwk.crv}`);
  }
  const point = jwk.kty === 'EC' ? Buffer.concat([Uint8Array.of(4), field('x'), field('y')]) : field('x');
  const key =
    type === 'public' ? binding.parseKey('public', point, family) : binding.parseKey('secret', field('d'), family);
  if (Buffer.compare(point, key.public) !== 0) throw invalidJwk('its public and private parts do not match');
  return asymmetricMaterial(key);
}

/** @type {(key: NativeKey) => { modulusLength: number, exponent: Uint8Array }} */
function rsaDetails(key) {
  const [modulus, exponent] = rsaNumbers(key.public);
  return { modulusLength: modulus.length * 8 - (Math.clz32(modulus[0]) - 24), exponent: exponent.slice() };
}

/**
 * Returns the key inside a PKCS #8 structure, in its algorithm's own encoding.
 * @type {(pkcs8: Uint8Array) => Uint8Array}
 */
function unwrapPkcs8(pkcs8) {
  return membersOf(pkcs8)[2];
}

/** @param {Uint8Array} pkcs1 */
function rsaNumbers(pkcs1) {
  return membersOf(pkcs1).map((number) => (number[0] === 0 ? number.subarray(1) : number));
}

/** @type {(der: Uint8Array) => Uint8Array[]} The contents of each member of a sequence that the binding wrote. */
function membersOf(der) {
  return elementsOf(elementsOf(der)[0].bytes).map(({ bytes }) => bytes);
}

/** @type {(bytes: Uint8Array) => string} */
function encode(bytes) {
  return toOutput(bytes, 'base64url');
}

/** @param {string} reason */
function invalidJwk(reason) {
  return coded(TypeError, 'ERR_CRYPTO_INVALID_JWK', `Invalid JWK: ${reason}`);
}

module.exports = { asymmetricMaterial, fromJwk, pack, rsaDetails, secretMaterial, toJwk, unpack, unwrapPkcs8 };
