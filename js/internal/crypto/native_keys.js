// Makes a `NativeKey`. The binding reads and writes only SPKI and PKCS #8, so other encodings are put inside those.
//
// The binding has no RSA-PSS keys, so one of those is an RSA key there, and its restrictions are enforced here.
// Diffie-Hellman keys are only numbers, and have no handle.

const asn1 = require('internal/crypto/asn1');
const { CURVES } = require('internal/crypto/curves');
const { coded, unsupported } = require('internal/errors/codes');

const { TAGS, bitsOf, contentsOf, membersOf, oidOf, readFirst, readSequence, unsignedOf, write } = asn1;
const binding = internalBinding('crypto');

/** @type {Record<string, string>} */
const ALGORITHMS = {
  rsa: '1.2.840.113549.1.1.1',
  'rsa-pss': '1.2.840.113549.1.1.10',
  dsa: '1.2.840.10040.4.1',
  dh: '1.2.840.113549.1.3.1',
  ec: '1.2.840.10045.2.1',
  x25519: '1.3.101.110',
  ed25519: '1.3.101.112',
};

const PRIME_FIELD = '1.2.840.10045.1.1';

/** @type {(type: string, ...parameters: Uint8Array[]) => Uint8Array} */
const identifier = (type, ...parameters) => write.sequence(write.oid(ALGORITHMS[type]), ...parameters);

/** @type {(algorithm: Uint8Array, key: Uint8Array) => Uint8Array} */
const toSpki = (algorithm, key) => write.sequence(algorithm, write.bits(key));

/** @type {(algorithm: Uint8Array, key: Uint8Array) => Uint8Array} */
const toPkcs8 = (algorithm, key) => write.sequence(write.integer(0), algorithm, write.octets(key));

/** @type {(pkcs8: Uint8Array) => Uint8Array} The key inside, in its algorithm's own encoding. */
const unwrapPkcs8 = (pkcs8) => contentsOf(readSequence(pkcs8)[2], TAGS.OCTET_STRING);

/**
 * @param {string} format `spki` or `pkcs8`, or else `public` or `secret` for the field of that name. For RSA those
 *   two are PKCS #1.
 * @param {Uint8Array} bytes
 * @param {string} [family] Needed for `public` and `secret`.
 * @returns {NativeKey}
 */
function parseKey(format, bytes, family = '') {
  if (format === 'spki' || format === 'pkcs8') return parseInfo(bytes, format === 'pkcs8');
  const curve = CURVES[family];
  const algorithm = curve
    ? identifier('ec', write.oid(curve.oid))
    : identifier(family, ...(family === 'rsa' ? [write.NULL] : []));
  if (format === 'public') return parseInfo(toSpki(algorithm, bytes), false);
  const wrapped = curve ? write.sequence(write.integer(1), write.octets(bytes)) : write.octets(bytes);
  return parseInfo(toPkcs8(algorithm, family === 'rsa' ? bytes : wrapped), true);
}

/** @type {(der: Uint8Array) => NativeKey} Reads PKCS #8, or one of the older encodings: PKCS #1, SEC 1 or DSA's. */
function parsePrivateKey(der) {
  const members = readSequence(der);
  if (members[1]?.tag === TAGS.SEQUENCE) return parseInfo(der, true);
  if (members[1]?.tag === TAGS.OCTET_STRING) {
    return parseInfo(toPkcs8(identifier('ec', contentsOf(members[2], 0xa0)), der), true);
  }
  if (members.length !== 6) return parseKey('secret', der, 'rsa');
  const [, prime, divisor, generator, , secret] = members.map(({ whole }) => whole);
  return parseInfo(toPkcs8(identifier('dsa', write.sequence(prime, divisor, generator)), secret), true);
}

/** @type {(der: Uint8Array, isPrivate: boolean) => NativeKey} */
function parseInfo(der, isPrivate) {
  const [algorithm, content] = readSequence(der).slice(isPrivate ? 1 : 0);
  const type = typeOf(algorithm);
  if (type !== 'rsa-pss' && type !== 'dh') return fromBinding(binding.parseKey(der, isPrivate));
  const inner = isPrivate ? contentsOf(content, TAGS.OCTET_STRING) : bitsOf(content);
  if (type === 'rsa-pss') return restrict(parseKey(isPrivate ? 'secret' : 'public', inner, 'rsa'), algorithm.whole);
  const [prime, generator] = membersOf(membersOf(algorithm)[1]).map(unsignedOf);
  const number = unsignedOf(readFirst(inner));
  return dhKey(prime, generator, isPrivate ? { secret: number } : { public: number });
}

/** @param {import('internal/crypto/asn1').Element} algorithm */
function typeOf(algorithm) {
  const oid = oidOf(membersOf(algorithm)[0]);
  const type = Object.keys(ALGORITHMS).find((name) => ALGORITHMS[name] === oid);
  if (!type) throw unsupported(`A key of the algorithm ${oid}`);
  return type;
}

/** @type {(encoded: EncodedKey) => NativeKey} */
function fromBinding([handle, spki, pkcs8]) {
  const [algorithm, bits] = readSequence(spki);
  const type = typeOf(algorithm);
  const parameters = membersOf(algorithm)[1];
  const key = /** @type {NativeKey} */ ({
    type,
    family: type,
    handle,
    spki,
    pkcs8,
    public: new Uint8Array(bitsOf(bits)),
  });
  if (type === 'ec') {
    const oid = oidOf(parameters);
    key.family = Object.keys(CURVES).find((name) => CURVES[name].oid === oid) ?? '';
    if (!key.family) throw unsupported(`The curve ${oid}`);
    key.numberSize = CURVES[key.family].size;
    if (key.public.length !== 1 + 2 * key.numberSize) {
      throw coded(Error, 'ERR_OSSL_EC_POINT_AT_INFINITY', 'The public key is the point at infinity');
    }
    if (pkcs8) key.secret = readSequence(unwrapPkcs8(pkcs8))[1].bytes;
  } else if (type === 'dsa') {
    key.numberSize = unsignedOf(membersOf(parameters)[1]).length;
  } else if (type !== 'rsa' && pkcs8) {
    key.secret = readFirst(unwrapPkcs8(pkcs8)).bytes;
  }
  return key;
}

/** @type {(key: NativeKey, algorithm: Uint8Array) => NativeKey} Makes an RSA key one for PSS only. */
function restrict(key, algorithm) {
  const parameters = readSequence(algorithm)[1];
  const pss = parameters && require('internal/crypto/pss').readPssParameters(parameters);
  return { ...withAlgorithm(key, algorithm), type: 'rsa-pss', family: 'rsa-pss', pss };
}

/** @type {(key: NativeKey) => NativeKey} Makes an EC key's encodings spell out its curve, as SEC 1 allows. */
function withExplicitCurve(key) {
  const [prime, a, b, x, y, order] = binding.curveParameters(key.family);
  const field = write.sequence(write.oid(PRIME_FIELD), write.integer(prime));
  const curve = write.sequence(write.octets(a), write.octets(b));
  const generator = write.octets(Uint8Array.of(4, ...x, ...y));
  const one = write.integer(1);
  return withAlgorithm(key, identifier('ec', write.sequence(one, field, curve, generator, write.integer(order), one)));
}

/** @type {(key: NativeKey, algorithm: Uint8Array) => NativeKey} */
const withAlgorithm = (key, algorithm) => ({
  ...key,
  spki: new Uint8Array(toSpki(algorithm, key.public)),
  pkcs8: key.pkcs8 && new Uint8Array(toPkcs8(algorithm, unwrapPkcs8(key.pkcs8))),
});

/** @type {(prime: Uint8Array, generator: Uint8Array, known: { secret?: any, public?: any }) => NativeKey} */
function dhKey(prime, generator, { secret, public: given }) {
  const number = new Uint8Array(given ?? binding.power(generator, secret, prime));
  const algorithm = identifier('dh', write.sequence(write.integer(prime), write.integer(generator)));
  return /** @type {NativeKey} */ ({
    type: 'dh',
    family: 'dh',
    public: number,
    secret: secret && new Uint8Array(secret),
    spki: toSpki(algorithm, write.integer(number)),
    pkcs8: secret && toPkcs8(algorithm, write.integer(secret)),
  });
}

/** @type {(key: NativeKey) => import('internal/crypto/asn1').Element} The parameters of a key's algorithm. */
const parametersOf = (key) => membersOf(readSequence(key.spki)[0])[1];

/** @type {(key: NativeKey, der: Uint8Array) => Uint8Array} Turns a signature in DER into its two numbers, if it has any. */
function toFixedSignature({ numberSize }, der) {
  if (!numberSize) return der;
  const fixed = new Uint8Array(2 * numberSize);
  readSequence(der).forEach((number, index) => fixed.set(asn1.padded(number.bytes, numberSize), index * numberSize));
  return fixed;
}

/** @type {(key: NativeKey, fixed: Uint8Array) => Uint8Array} One of the wrong length becomes one that never verifies. */
function fromFixedSignature({ numberSize }, fixed) {
  if (!numberSize) return fixed;
  if (fixed.length !== 2 * numberSize) return new Uint8Array(0);
  return write.sequence(write.integer(fixed.subarray(0, numberSize)), write.integer(fixed.subarray(numberSize)));
}

module.exports = {
  dhKey,
  fromBinding,
  fromFixedSignature,
  identifier,
  parametersOf,
  parseKey,
  parsePrivateKey,
  restrict,
  toFixedSignature,
  unwrapPkcs8,
  withExplicitCurve,
};
