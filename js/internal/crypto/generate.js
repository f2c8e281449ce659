// Key generation in node:crypto.

const { runAsync, runSync } = require('internal/crypto/forms');
const { toKeyObject } = require('internal/crypto/key_object');
const { invalidArgValue } = require('internal/errors/codes');
const { validateInteger, validateObject, validateString } = require('internal/errors/validators');

const binding = internalBinding('crypto');

const materials = () => require('internal/crypto/material');

/** @type {(type: string, options: any) => import('internal/crypto/forms').Task<any>} */
function pairTask(type, options) {
  validateString(type, 'type');
  if (options === undefined && !/^(rsa|dsa|ec|dh)/.test(type)) options = {};
  validateObject(options, 'options');
  const [encodePublic, encodePrivate] = ['public', 'private'].map((half) => {
    const name = `options.${half}KeyEncoding`;
    const encoding = options[`${half}KeyEncoding`];
    if (encoding == null) return toKeyObject;
    if (typeof encoding !== 'object') throw invalidArgValue(name, encoding);
    return require('internal/crypto/key_export').exporter(encoding, name, half, type);
  });
  const { PAIR_KINDS } = require('internal/crypto/pair_kinds');
  if (!Object.hasOwn(PAIR_KINDS, type)) throw invalidArgValue('type', type, 'must be a supported key type');
  const { start, finish } = PAIR_KINDS[type](options);
  const { asymmetricMaterial } = materials();
  return {
    start,
    finish(result) {
      const key = finish(result);
      return {
        publicKey: encodePublic(asymmetricMaterial(key, 'public')),
        privateKey: encodePrivate(asymmetricMaterial(key)),
      };
    },
  };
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
};
