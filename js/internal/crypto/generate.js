// Key generation in node:crypto.

const { runAsync, runSync } = require('internal/crypto/forms');
const { toKeyObject } = require('internal/crypto/key_object');
const { invalidArgValue, unsupported } = require('internal/errors/codes');
const { validateInteger, validateObject, validateString } = require('internal/errors/validators');

const binding = internalBinding('crypto');

const formats = () => require('internal/crypto/key_formats');
const materials = () => require('internal/crypto/material');

/** @type {(type: string, options: any) => import('internal/crypto/forms').Task<NativeKey>} */
function pairTask(type, options = {}) {
  validateString(type, 'type');
  validateObject(options, 'options');
  const encoderFor = (/** @type {string} */ name) =>
    options[name] == null ? toKeyObject : formats().exporter(options[name], `options.${name}`);
  const encodePublic = encoderFor('publicKeyEncoding');
  const encodePrivate = encoderFor('privateKeyEncoding');
  const family = familyOf(type, options);
  const bits = type === 'rsa' ? options.modulusLength : 0;
  const { asymmetricMaterial } = materials();
  return {
    start: (done) => binding.generateKey(family, bits, done),
    finish: (key) => ({
      publicKey: encodePublic(asymmetricMaterial(key, 'public')),
      privateKey: encodePrivate(asymmetricMaterial(key)),
    }),
  };
}

/** @type {(type: string, options: any) => string} */
function familyOf(type, { modulusLength, publicExponent, namedCurve, paramEncoding }) {
  if (type === 'rsa') {
    validateInteger(modulusLength, 'options.modulusLength', 0, 2 ** 32 - 1);
    if (publicExponent != null && publicExponent !== 65537) throw unsupported('A public exponent other than 65537');
  }
  if (type !== 'ec') return type;
  validateString(namedCurve, 'options.namedCurve');
  if (paramEncoding != null && paramEncoding !== 'named') throw unsupported('A paramEncoding other than "named"');
  const family = Object.entries(formats().OPENSSL_CURVES).find((names) => names.includes(namedCurve))?.[0];
  if (!family) throw unsupported(`The curve ${namedCurve}`);
  return family;
}

/** @type {(type: string, options: any) => import('internal/crypto/forms').Task<any>} */
function secretTask(type, options) {
  validateString(type, 'type');
  validateObject(options, 'options');
  const { length } = options;
  if (type === 'hmac') {
    validateInteger(length, 'options.length', 8, 2 ** 31 - 1);
  } else if (type !== 'aes') {
    throw invalidArgValue('type', type, 'must be a supported key type');
  } else if (![128, 192, 256].includes(length)) {
    throw invalidArgValue('options.length', length, 'must be one of: 128, 192, 256');
  }
  return {
    start: (done) => binding.randomBytes(length >>> 3, done),
    finish: (bytes) => toKeyObject(materials().secretMaterial(bytes)),
  };
}

/** @type {(type: string, options: any, callback: any) => void} */
function generateKeyPair(type, options, callback) {
  if (typeof options === 'function') {
    callback = options;
    options = undefined;
  }
  const task = pairTask(type, options);
  /** @type {JobDone} */
  const onPair = (error, pair) => (error ? callback(error) : callback(null, pair.publicKey, pair.privateKey));
  // A callback that is not a function is passed on, to be refused there.
  runAsync(task, typeof callback === 'function' ? onPair : callback);
}

Object.defineProperty(generateKeyPair, Symbol.for('nodejs.util.promisify.custom'), {
  /** @type {(type: string, options: object) => Promise<object>} */
  value: (type, options) =>
    new Promise((resolve, reject) =>
      runAsync(pairTask(type, options), (error, pair) => (error ? reject(error) : resolve(pair))),
    ),
});

/** @type {Record<string, (...args: any[]) => unknown>} */
module.exports = {
  generateKey: (type, options, callback) => runAsync(secretTask(type, options), callback),
  generateKeySync: (type, options) => runSync(secretTask(type, options)),
  generateKeyPair,
  generateKeyPairSync: (type, options) => runSync(pairTask(type, options)),
  getCurves: () => Object.values(formats().OPENSSL_CURVES),
};
