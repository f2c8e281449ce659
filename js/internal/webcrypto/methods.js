// The methods of `crypto.subtle`: the steps that are the same for every algorithm.

const { copyBytes, viewBytes } = require('internal/webidl/interfaces');
const { HASHES, digest, exception, whenDone } = require('internal/webcrypto/common');
const convert = require('internal/webcrypto/convert');
const { algorithmNamed, hash, normalize } = require('internal/webcrypto/registry');

const keys = () => require('internal/webcrypto/keys');
const encoding = () => require('web/encoding');

/** @type {(source: unknown) => Uint8Array} The bytes of what `convert.source` has accepted, without a copy. */
const bytesOf = /** @type {any} */ (viewBytes);
/** @type {(bytes: Uint8Array) => ArrayBufferLike} */
const bufferOf = (bytes) => bytes.buffer;

/** @typedef {import('internal/webcrypto/key').Slots} Slots */

/** @type {Record<string, (...args: any[]) => unknown>} */
const methods = {
  digest(algorithm, data) {
    convert.source(data, 'data');
    const { native } = HASHES[hash(algorithm).name];
    return whenDone(digest(native, undefined, bytesOf(data)), bufferOf);
  },

  encrypt: (algorithm, key, data) => crypt('encrypt', algorithm, key, data),
  decrypt: (algorithm, key, data) => crypt('decrypt', algorithm, key, data),

  sign(algorithm, key, data) {
    const slots = convert.key(key, 'key');
    convert.source(data, 'data');
    const parameters = normalize(algorithm, 'sign');
    return whenDone(permitted(parameters, slots, 'sign').sign(parameters, slots, bytesOf(data)), bufferOf);
  },

  verify(algorithm, key, signature, data) {
    const slots = convert.key(key, 'key');
    convert.source(signature, 'signature');
    convert.source(data, 'data');
    const parameters = normalize(algorithm, 'sign');
    return permitted(parameters, slots, 'verify').verify(parameters, slots, bytesOf(data), copyBytes(signature));
  },

  generateKey(algorithm, extractable, usages) {
    usages = convert.usages(usages, 'keyUsages');
    return keys().generate(normalize(algorithm, 'generateKey'), Boolean(extractable), usages);
  },

  async deriveBits(algorithm, key, length = null) {
    const slots = convert.key(key, 'baseKey');
    if (length !== null) length = convert.unsigned(32)(length, 'length');
    const parameters = normalize(algorithm, 'derive');
    return (await permitted(parameters, slots, 'deriveBits').derive(parameters, slots, length)).buffer;
  },

  async deriveKey(algorithm, key, derivedType, extractable, usages) {
    const slots = convert.key(key, 'baseKey');
    usages = convert.usages(usages, 'keyUsages');
    const parameters = normalize(algorithm, 'derive');
    const target = normalize(derivedType, 'importKey');
    const sized = normalize(derivedType, 'keyLength');
    const implementation = permitted(parameters, slots, 'deriveKey');
    const length = algorithmNamed(sized.name).keyLength?.(sized) ?? null;
    const bits = await implementation.derive(parameters, slots, length);
    return keys().importKey('raw', bits, target, Boolean(extractable), usages);
  },

  importKey(format, data, algorithm, extractable, usages) {
    format = convert.format(format, 'format');
    if (format !== 'jwk') {
      convert.source(data, 'keyData');
    } else if (ArrayBuffer.isView(data) || data instanceof ArrayBuffer) {
      throw new TypeError('keyData must be a JSON Web Key');
    } else {
      data = convert.jwk(data, 'keyData');
    }
    usages = convert.usages(usages, 'keyUsages');
    const parameters = normalize(algorithm, 'importKey');
    return keys().importKey(
      format,
      format === 'jwk' ? data : copyBytes(data),
      parameters,
      Boolean(extractable),
      usages,
    );
  },

  exportKey(format, key) {
    format = convert.format(format, 'format');
    const exported = keys().exportKey(format, convert.key(key, 'key'));
    return format === 'jwk' ? exported : exported.slice().buffer;
  },

  async wrapKey(format, key, wrappingKey, algorithm) {
    format = convert.format(format, 'format');
    const wrapped = convert.key(key, 'key');
    const slots = convert.key(wrappingKey, 'wrappingKey');
    const parameters = normalize(algorithm, 'wrap');
    const { crypt } = permitted(parameters, slots, 'wrapKey');
    let data = keys().exportKey(format, wrapped);
    if (format === 'jwk') {
      const text = JSON.stringify(data);
      // AES-KW takes only multiples of 8 bytes, and the standard allows the JSON to be padded.
      data = encoding().encodeUtf8(parameters.name === 'AES-KW' ? text.padEnd(Math.ceil(text.length / 8) * 8) : text);
    }
    return (await crypt(parameters, slots, data, true)).buffer;
  },

  async unwrapKey(format, wrapped, unwrappingKey, algorithm, keyAlgorithm, extractable, usages) {
    format = convert.format(format, 'format');
    convert.source(wrapped, 'wrappedKey');
    const slots = convert.key(unwrappingKey, 'unwrappingKey');
    usages = convert.usages(usages, 'keyUsages');
    const parameters = normalize(algorithm, 'wrap');
    const target = normalize(keyAlgorithm, 'importKey');
    const data = await permitted(parameters, slots, 'unwrapKey').crypt(parameters, slots, copyBytes(wrapped), false);
    return keys().importKey(format, format === 'jwk' ? parseJwk(data) : data, target, Boolean(extractable), usages);
  },

  getPublicKey(key, usages) {
    return keys().publicKeyOf(convert.key(key, 'key'), convert.usages(usages, 'keyUsages'));
  },

  /** For `KeyObject.prototype.toCryptoKey`. */
  fromMaterial(material, algorithm, extractable, usages) {
    return keys().adopt(
      material,
      normalize(algorithm, 'importKey'),
      Boolean(extractable),
      convert.usages(usages, 'keyUsages'),
    );
  },
};

/** @type {(usage: string, algorithm: unknown, key: unknown, data: any) => Promise<ArrayBufferLike>} */
async function crypt(usage, algorithm, key, data) {
  const slots = convert.key(key, 'key');
  convert.source(data, 'data');
  const parameters = normalize(algorithm, 'crypt');
  const implementation = permitted(parameters, slots, usage);
  const output = await implementation.crypt(parameters, slots, copyBytes(data), usage === 'encrypt');
  return output.buffer;
}

/**
 * Checks that `key` may be used with this algorithm and usage, and returns the algorithm's implementation.
 * @type {(
 *   parameters: Record<string, any>,
 *   key: Slots,
 *   usage: string,
 * ) => Required<import('internal/webcrypto/registry').Algorithm>}
 */
function permitted({ name }, key, usage) {
  if (key.algorithm.name !== name) {
    throw exception('InvalidAccessError', `Key algorithm mismatch: the key is for ${key.algorithm.name}, not ${name}`);
  }
  if (!key.usages.includes(usage)) {
    throw exception(
      'InvalidAccessError',
      `${usage.startsWith('derive') ? 'baseKey' : 'key'} does not have ${usage} usage`,
    );
  }
  // The cast is sound because `normalize` has checked that the algorithm has the operation.
  return /** @type {any} */ (algorithmNamed(name));
}

/** @param {Uint8Array} bytes */
function parseJwk(bytes) {
  try {
    return convert.jwk(JSON.parse(encoding().decodeUtf8(bytes)), 'wrappedKey');
  } catch {
    throw exception('DataError', 'The unwrapped key is not a JSON Web Key');
  }
}

module.exports = methods;
