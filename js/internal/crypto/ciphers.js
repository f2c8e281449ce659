// The symmetric ciphers that the binding has, and OpenSSL's other names for them.

const { coded, invalidArgType } = require('internal/errors/codes');
const { validateInteger, validateObject } = require('internal/errors/validators');

/** @typedef {{ name: string, mode: string, nid: number, keyLength: number, blockSize: number, ivLength: number }} CipherInfo */

/** @type {Map<string, CipherInfo>} */
const CIPHERS = new Map();

/** @type {(name: string, mode: string, sizes: number[], ...aliases: string[]) => void} */
function add(name, mode, [nid, keyLength, blockSize, ivLength], ...aliases) {
  for (const each of [name, ...aliases]) CIPHERS.set(each, { name, mode, nid, keyLength, blockSize, ivLength });
}

// OpenSSL's numbers for the three sizes of a mode are evenly spaced.
for (const [index, bits] of [128, 192, 256].entries()) {
  const key = bits / 8;
  add(`aes-${bits}-ecb`, 'ecb', [418 + 4 * index, key, 16, 0]);
  add(`aes-${bits}-cbc`, 'cbc', [419 + 4 * index, key, 16, 16], `aes${bits}`);
  add(`aes-${bits}-ofb`, 'ofb', [420 + 4 * index, key, 1, 16]);
  add(`aes-${bits}-cfb`, 'cfb', [421 + 4 * index, key, 1, 16]);
  add(`aes-${bits}-cfb8`, 'cfb', [653 + index, key, 1, 16]);
  add(`aes-${bits}-ctr`, 'ctr', [904 + index, key, 1, 16]);
  add(`aes-${bits}-gcm`, 'gcm', [895 + 3 * index, key, 1, 12], `id-aes${bits}-gcm`);
  add(`aes-${bits}-ccm`, 'ccm', [896 + 3 * index, key, 1, 12], `id-aes${bits}-ccm`);
  add(`aes-${bits}-wrap`, 'wrap', [788 + index, key, 8, 8], `aes${bits}-wrap`, `id-aes${bits}-wrap`);
}
add('chacha20', 'stream', [1019, 32, 1, 16]);
add('chacha20-poly1305', 'stream', [1018, 32, 1, 12]);
add('des-ede', 'ecb', [32, 16, 8, 0], 'des-ede-ecb');
add('des-ede-cbc', 'cbc', [43, 16, 8, 8]);
add('des-ede3', 'ecb', [33, 24, 8, 0], 'des-ede3-ecb');
add('des-ede3-cbc', 'cbc', [44, 24, 8, 8], 'des3');

/** @param {string} name */
function getCipher(name) {
  const cipher = CIPHERS.get(name.toLowerCase());
  if (!cipher) throw coded(Error, 'ERR_CRYPTO_UNKNOWN_CIPHER', 'Unknown cipher');
  return cipher;
}

/** @type {(cipher: CipherInfo, length: number) => boolean} */
function takesIv({ mode, ivLength }, length) {
  if (mode === 'gcm') return length > 0;
  return mode === 'ccm' ? length >= 7 && length <= 13 : length === ivLength;
}

/** @type {(nameOrNid: unknown, options?: any) => object | undefined} */
function getCipherInfo(nameOrNid, options = {}) {
  if (typeof nameOrNid !== 'string' && typeof nameOrNid !== 'number') {
    throw invalidArgType('nameOrNid', 'one of type string or number', nameOrNid);
  }
  validateObject(options, 'options');
  const { keyLength, ivLength } = options;
  if (keyLength !== undefined) validateInteger(keyLength, 'options.keyLength');
  if (ivLength !== undefined) validateInteger(ivLength, 'options.ivLength');
  const cipher =
    typeof nameOrNid === 'string'
      ? CIPHERS.get(nameOrNid.toLowerCase())
      : CIPHERS.values().find(({ nid }) => nid === nameOrNid);
  if (!cipher || (keyLength ?? cipher.keyLength) !== cipher.keyLength) return undefined;
  if (!takesIv(cipher, ivLength ?? cipher.ivLength)) return undefined;
  return {
    __proto__: null,
    ...cipher,
    name: cipher.name.replace(/^aes-(\d+-(?:gcm|ccm|wrap))$/, 'id-aes$1'),
    blockSize: cipher.mode === 'stream' ? undefined : cipher.blockSize,
    ivLength: (ivLength ?? cipher.ivLength) || undefined,
  };
}

const getCiphers = () => [...CIPHERS.keys()].toSorted();

module.exports = { getCipher, getCipherInfo, getCiphers, takesIv };
