// Web IDL conversions of Web Crypto's arguments. Each takes a value, and its name for the error.

const { coded, invalidArgType, invalidArgValue } = require('internal/errors/codes');
const { copyBytes } = require('internal/webidl/interfaces');
const { slotsOf } = require('internal/webcrypto/key');
const { toDictionary } = require('internal/webidl/common');

const buffer = internalBinding('buffer');

/** @typedef {(value: any, name: string) => any} Converter */

/** The key usages, in the order in which a key lists them. */
const USAGES = ['encrypt', 'decrypt', 'sign', 'verify', 'deriveKey', 'deriveBits', 'wrapKey', 'unwrapKey'];
const FORMATS = ['raw', 'raw-public', 'raw-secret', 'spki', 'pkcs8', 'jwk'];

/** @type {Converter} */
const string = (value) => `${value}`;

/**
 * Checks a BufferSource. Does not copy the bytes, which the standard does only after reading the algorithm.
 * @type {Converter}
 */
function source(value, name) {
  if (buffer.isUnshared(value)) return value;
  throw invalidArgType(name, 'an instance of ArrayBuffer, Buffer, TypedArray, or DataView', value);
}

/** @type {Converter} */
const bytes = (value, name) => copyBytes(source(value, name));

/** @type {(bits: number) => Converter} */
const unsigned = (bits) => (value, name) => {
  const integer = Math.trunc(+value) + 0;
  if (integer >= 0 && integer < 2 ** bits) return integer;
  throw coded(TypeError, 'ERR_OUT_OF_RANGE', `${name} must be a number from 0 to ${2 ** bits - 1}`);
};

/** @type {Converter} */
function key(value, name) {
  const slots = slotsOf(value);
  if (!slots) throw invalidArgType(name, 'an instance of CryptoKey', value);
  return slots;
}

/** @type {(allowed: string[]) => Converter} */
const oneOf = (allowed) => (value, name) => {
  const text = `${value}`;
  if (!allowed.includes(text)) throw invalidArgValue(name, value, `must be one of: ${allowed.join(', ')}`);
  return text;
};

/** @type {(convert: Converter) => Converter} */
const sequence = (convert) => (value, name) => {
  if (Object(value) !== value || !value[Symbol.iterator]) throw invalidArgType(name, 'iterable', value);
  const items = [];
  for (const item of value) items.push(convert(item, name));
  return items;
};

const usageList = sequence(oneOf(USAGES));

/** @type {Converter} */
function usages(value, name) {
  const listed = usageList(value, name);
  return listed.length === 1 ? listed : USAGES.filter((usage) => listed.includes(usage));
}

/**
 * A member whose name ends in `?` is optional. The converter adds the members to `result`.
 * @type {(members: Record<string, Converter>) => (value: any, name: string, result?: Record<string, any>) => any}
 */
function dictionary(members) {
  const rules = Object.entries(members).map(([entry, convert]) => {
    const isOptional = entry.endsWith('?');
    return { member: isOptional ? entry.slice(0, -1) : entry, isOptional, convert };
  });
  return (value, name, result = {}) => {
    const given = toDictionary(value, name);
    for (const { member, isOptional, convert } of rules) {
      const item = given[member];
      if (item !== undefined) result[member] = convert(item, `${name}.${member}`);
      else if (!isOptional) throw coded(TypeError, 'ERR_MISSING_OPTION', `${name}.${member} is required`);
    }
    return result;
  };
}

const jwk = dictionary({
  ...Object.fromEntries('alg crv d dp dq e k kty n p q qi use x y'.split(' ').map((name) => [`${name}?`, string])),
  'ext?': Boolean,
  'key_ops?': sequence(string),
});

module.exports = { bytes, dictionary, format: oneOf(FORMATS), jwk, key, source, string, unsigned, usages };
