// Generating, importing and exporting CryptoKeys, for every algorithm.

const { asymmetricMaterial, fromJwk, secretMaterial, toJwk } = require('internal/crypto/material');
const { compute, exception, firstBits, translate } = require('internal/webcrypto/common');
const { createKey } = require('internal/webcrypto/key');
const { algorithmNamed } = require('internal/webcrypto/registry');

const binding = internalBinding('crypto');

const nativeKeys = () => require('internal/crypto/native_keys');

/**
 * @typedef {import('internal/webcrypto/key').Slots} Slots
 * @typedef {import('internal/webcrypto/registry').Parameters} Parameters
 */

/** @type {(parameters: Parameters, extractable: boolean, usages: string[]) => Promise<object>} */
async function generate(parameters, extractable, usages) {
  const algorithm = algorithmNamed(parameters.name);
  checkUsages(parameters.name, Object.values(algorithm.usages).flat(), usages);
  if (!algorithm.family) {
    const bits = algorithm.keyLength?.(parameters);
    if (!bits) throw exception('OperationError', 'A key cannot be empty');
    const bytes = await compute((done) => binding.randomBytes(Math.ceil(bits / 8), done), bits / 8);
    return adopt(secretMaterial(firstBits(bytes, bits)), parameters, extractable, usages);
  }
  const family = algorithm.family(parameters);
  const [bits, exponent] = algorithm.rsaSizes?.(parameters) ?? [0, 0];
  /** @param {string} type */
  const usagesOf = (type) => usages.filter((usage) => algorithm.usages[type].includes(usage));
  checkSomeUsage(usagesOf('private'));
  const key = nativeKeys().fromBinding(await compute((done) => binding.generateKey(family, bits, exponent, done)));
  return {
    publicKey: adopt(asymmetricMaterial(key, 'public'), parameters, true, usagesOf('public')),
    privateKey: adopt(asymmetricMaterial(key), parameters, extractable, usagesOf('private')),
  };
}

/** @type {(format: string, data: any, parameters: Parameters, extractable: boolean, usages: string[]) => object} */
function importKey(format, data, parameters, extractable, usages) {
  const algorithm = algorithmNamed(parameters.name);
  const family = algorithm.family?.(parameters);
  const type = typeIn(format, parameters.name, family) ?? (data.d === undefined ? 'public' : 'private');
  checkUsages(parameters.name, algorithm.usages[type], usages);
  if (format === 'jwk') checkJwk(data, parameters, extractable, usages);
  let material;
  try {
    if (format === 'jwk') material = fromJwk(data, type);
    else if (type === 'secret') material = secretMaterial(data);
    else {
      material = asymmetricMaterial(nativeKeys().parseKey(format.startsWith('raw') ? 'public' : format, data, family));
    }
  } catch (error) {
    throw translate(error, 'DataError');
  }
  const slots = describe(material, parameters, extractable, usages);
  if (
    format === 'jwk' &&
    data.alg !== undefined &&
    algorithm.jwkNames?.(slots.algorithm).includes(data.alg) === false
  ) {
    throw exception('DataError', `The JWK's "alg" does not match the algorithm: ${data.alg}`);
  }
  return finish(slots);
}

/**
 * Returns a JWK or bytes. The bytes are the key's own, and must be copied before a script gets them.
 * @type {(format: string, key: Slots) => any}
 */
function exportKey(format, { material, algorithm, extractable, usages }) {
  const { operations, jwkNames } = algorithmNamed(algorithm.name);
  if (!operations.generateKey) throw exception('NotSupportedError', `${algorithm.name} keys cannot be exported`);
  if (!extractable) throw exception('InvalidAccessError', 'The key is not extractable');
  const type = typeIn(format, algorithm.name, material.key?.family) ?? material.type;
  if (type !== material.type) {
    throw exception('InvalidAccessError', `A ${material.type} key cannot be exported as ${format}`);
  }
  if (format !== 'jwk') {
    return material.bytes ?? material.key[format === 'spki' || format === 'pkcs8' ? format : 'public'];
  }
  const alg = jwkNames?.(algorithm)[0];
  return { key_ops: [...usages], ext: true, ...(alg && { alg }), ...toJwk(material) };
}

/** @type {(key: Slots, usages: string[]) => object} */
function publicKeyOf({ material, algorithm }, usages) {
  if (material.type === 'secret') throw exception('NotSupportedError', 'key must be a private key');
  if (material.type === 'public') throw exception('InvalidAccessError', 'key must be a private key');
  return adopt(asymmetricMaterial(material.key, 'public'), algorithm, true, usages);
}

/** @type {(material: KeyMaterial, parameters: Parameters, extractable: boolean, usages: string[]) => object} */
function adopt(material, parameters, extractable, usages) {
  return finish(describe(material, parameters, extractable, usages));
}

/** @type {(material: KeyMaterial, parameters: Parameters, extractable: boolean, usages: string[]) => Slots} */
function describe(material, parameters, extractable, usages) {
  const { name } = parameters;
  const algorithm = algorithmNamed(name);
  if (algorithm.family?.(parameters) !== material.key?.family) {
    throw exception('DataError', `The key is not of the kind that ${name} was asked for`);
  }
  checkUsages(name, algorithm.usages[material.type], usages);
  if (extractable && !algorithm.operations.generateKey) {
    throw exception('SyntaxError', `${name} keys cannot be extractable`);
  }
  return { material, algorithm: { name, ...algorithm.describe(parameters, material) }, extractable, usages };
}

/** @param {Slots} slots */
function finish(slots) {
  if (slots.material.type !== 'public') checkSomeUsage(slots.usages);
  return createKey(slots);
}

/**
 * The type of key that `format` holds. Undefined for the JWK of an asymmetric key, which can hold either half of a
 * pair.
 * @type {(format: string, name: string, family?: string) => string | undefined}
 */
function typeIn(format, name, family) {
  if (!family) {
    if (format === 'raw' || format === 'raw-secret' || (format === 'jwk' && algorithmNamed(name).jwkNames)) {
      return 'secret';
    }
  } else if (format === 'jwk') {
    return undefined;
  } else if (format === 'pkcs8') {
    return 'private';
  } else if (format === 'spki' || (format !== 'raw-secret' && family !== 'rsa')) {
    return 'public';
  }
  throw exception('NotSupportedError', `${name} keys have no ${format} format`);
}

/** @type {(jwk: Record<string, any>, parameters: Parameters, extractable: boolean, usages: string[]) => void} */
function checkJwk({ kty, use, key_ops: operations, ext }, { name }, extractable, usages) {
  const algorithm = algorithmNamed(name);
  /** @param {string} field */
  const mismatch = (field) => exception('DataError', `The JWK's "${field}" does not allow this key`);
  if ((kty === 'oct') === Boolean(algorithm.family)) throw mismatch('kty');
  if (usages.length > 0 && use !== undefined && use !== (algorithm.sign ? 'sig' : 'enc')) throw mismatch('use');
  if (
    operations &&
    (new Set(operations).size < operations.length || usages.some((usage) => !operations.includes(usage)))
  ) {
    throw mismatch('key_ops');
  }
  if (extractable && ext === false) throw mismatch('ext');
}

/** @type {(name: string, allowed: string[], usages: string[]) => void} */
function checkUsages(name, allowed, usages) {
  const wrong = usages.find((usage) => !allowed.includes(usage));
  if (wrong) throw exception('SyntaxError', `Unsupported key usage for this ${name} key: ${wrong}`);
}

/** @param {string[]} usages */
function checkSomeUsage(usages) {
  if (usages.length === 0) throw exception('SyntaxError', 'A secret or private key needs at least one usage');
}

module.exports = { adopt, exportKey, generate, importKey, publicKeyOf };
