// The key material that a KeyObject and a CryptoKey both hold, and its form as a JSON Web Key.

const { Buffer } = require('internal/buffer/index');
const { toOutput } = require('internal/crypto/bytes');
const { coded } = require('internal/errors/codes');

// Secret keys need neither of these.
const asn1 = () => require('internal/crypto/asn1');
const nativeKeys = () => require('internal/crypto/native_keys');

const RSA_FIELDS = ['n', 'e', 'd', 'p', 'q', 'dp', 'dq', 'qi'];

/** @type {Record<string, string>} A JWK's `crv` for each family of keys but RSA. */
const CURVES = {
  'P-256': 'P-256',
  'P-384': 'P-384',
  'P-521': 'P-521',
  secp256k1: 'secp256k1',
  ed25519: 'Ed25519',
  x25519: 'X25519',
};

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
 * @type {(material: KeyMaterial) => { type: string, bytes: Uint8Array }}
 */
function pack({ type, bytes, key }) {
  return type === 'secret'
    ? { type, bytes }
    : { type, bytes: new Uint8Array(type === 'public' ? key.spki : key.pkcs8) };
}

/** @type {(packed: ReturnType<typeof pack>) => KeyMaterial} */
function unpack({ type, bytes }) {
  return type === 'secret'
    ? secretMaterial(bytes)
    : asymmetricMaterial(nativeKeys().parseKey(type === 'public' ? 'spki' : 'pkcs8', bytes));
}

/** @type {(material: KeyMaterial) => Record<string, string>} */
function toJwk({ type, bytes, key }) {
  if (type === 'secret') return { kty: 'oct', k: encode(bytes) };
  if (key.family === 'rsa') {
    const numbers =
      type === 'public' ? rsaNumbers(key.public) : rsaNumbers(nativeKeys().unwrapPkcs8(key.pkcs8)).slice(1);
    return { kty: 'RSA', ...Object.fromEntries(numbers.map((number, index) => [RSA_FIELDS[index], encode(number)])) };
  }
  if (!CURVES[key.family]) {
    if (key.type !== 'ec') throw coded(Error, 'ERR_CRYPTO_JWK_UNSUPPORTED_KEY_TYPE', 'Unsupported JWK Key Type.');
    const { name } = require('internal/crypto/curves').CURVES[key.family];
    throw coded(Error, 'ERR_CRYPTO_JWK_UNSUPPORTED_CURVE', `Unsupported JWK EC curve: ${name}.`);
  }
  const rest = { crv: CURVES[key.family], ...(type === 'private' && { d: encode(key.secret) }) };
  if (key.type !== 'ec') return { kty: 'OKP', x: encode(key.public), ...rest };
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
    const { write } = asn1();
    const numbers = type === 'public' ? RSA_FIELDS.slice(0, 2).map(field) : [0, ...RSA_FIELDS.map(field)];
    const pkcs1 = write.sequence(...numbers.map(write.integer));
    return asymmetricMaterial(nativeKeys().parseKey(type === 'public' ? type : 'secret', pkcs1, 'rsa'));
  }

  const family = Object.keys(CURVES).find((name) => CURVES[name] === jwk.crv);
  if (!family || jwk.kty !== (family.endsWith('25519') ? 'OKP' : 'EC')) {
    throw invalidJwk(`no supported key has the type ${jwk.kty} and the curve ${jwk.crv}`);
  }
  const point = jwk.kty === 'EC' ? Buffer.concat([Uint8Array.of(4), field('x'), field('y')]) : field('x');
  const key =
    type === 'public'
      ? nativeKeys().parseKey('public', point, family)
      : nativeKeys().parseKey('secret', field('d'), family);
  if (Buffer.compare(point, key.public) !== 0) throw invalidJwk('its public and private parts do not match');
  return asymmetricMaterial(key);
}

/** @type {(key: NativeKey) => { modulusLength: number, exponent: Uint8Array }} */
function rsaDetails(key) {
  const [modulus, exponent] = rsaNumbers(key.public);
  return { modulusLength: asn1().bitLength(modulus), exponent: new Uint8Array(exponent) };
}

/** @type {(pkcs1: Uint8Array) => Uint8Array[]} */
function rsaNumbers(pkcs1) {
  return asn1().readSequence(pkcs1).map(asn1().unsignedOf);
}

/** @type {(bytes: Uint8Array) => string} */
function encode(bytes) {
  return toOutput(bytes, 'base64url');
}

/** @param {string} reason */
function invalidJwk(reason) {
  return coded(TypeError, 'ERR_CRYPTO_INVALID_JWK', `Invalid JWK: ${reason}`);
}

module.exports = { asymmetricMaterial, fromJwk, pack, rsaDetails, secretMaterial, toJwk, unpack };
