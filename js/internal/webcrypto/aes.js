// Web Crypto's AES-CBC, AES-CTR, AES-GCM and AES-KW.

const { compute, exception } = require('internal/webcrypto/common');
const { bytes, unsigned } = require('internal/webcrypto/convert');

const binding = internalBinding('crypto');

/** @typedef {import('internal/webcrypto/registry').Algorithm} Algorithm */

const KEY_BITS = [128, 192, 256];
const TAG_BITS = [32, 64, 96, 104, 112, 120, 128];

/** @type {(material: KeyMaterial, mode: string) => { name: string, key: Uint8Array }} */
const keyFor = ({ bytes }, mode) => ({ name: `aes-${bytes.length * 8}-${mode}`, key: bytes });

/** @type {(mode: string, members: object | undefined, crypt: Algorithm['crypt']) => Algorithm} */
function aes(mode, members, crypt) {
  const sized = { length: unsigned(16) };
  return {
    operations: {
      generateKey: sized,
      keyLength: sized,
      importKey: {},
      wrap: { ...members },
      ...(members && { crypt: { ...members } }),
    },
    usages: { secret: [...(members ? ['encrypt', 'decrypt'] : []), 'wrapKey', 'unwrapKey'] },
    keyLength: ({ length }) => checkedLength(length, 'OperationError'),
    describe: (_, material) => ({ length: checkedLength(material.bytes.length * 8, 'DataError') }),
    jwkNames: ({ length }) => [`A${length}${mode}`],
    crypt,
  };
}

/** @type {(bits: number, error: string) => number} */
function checkedLength(bits, error) {
  if (!KEY_BITS.includes(bits)) throw exception(error, 'An AES key must have 128, 192 or 256 bits');
  return bits;
}

/** @type {(settings: CipherSettings, data: Uint8Array) => Promise<Uint8Array>} */
function run(settings, data) {
  return compute(
    (done) => binding.cipher(settings, data, done),
    data.length + settings.iv.byteLength + (settings.associated?.byteLength ?? 0),
  );
}

/**
 * AES-CTR. The binding increments the whole block, but the standard increments only its last `length` bits, so the data
 * is split where those bits wrap.
 * @type {NonNullable<Algorithm['crypt']>}
 */
async function counterMode({ counter, length }, { material }, data) {
  if (counter.length !== 16 || length < 1 || length > 128) {
    throw exception('OperationError', 'The counter must have 16 bytes, and its length must be 1 to 128 bits');
  }
  const view = new DataView(counter.buffer);
  const block = (view.getBigUint64(0) << 64n) | view.getBigUint64(8);
  const period = 1n << BigInt(length);
  if (data.length > period * 16n) throw exception('OperationError', 'The counter would repeat');
  const settings = { encrypt: true, ...keyFor(material, 'ctr'), iv: counter };
  const untilWrap = Number(period - (block % period)) * 16;
  if (data.length <= untilWrap) return run(settings, data);

  const output = new Uint8Array(data.length);
  output.set(await run(settings, data.subarray(0, untilWrap)));
  const wrapped = block - (block % period);
  view.setBigUint64(0, wrapped >> 64n);
  view.setBigUint64(8, wrapped);
  output.set(await run(settings, data.subarray(untilWrap)), untilWrap);
  return output;
}

module.exports = {
  'AES-CBC': aes('CBC', { iv: bytes }, ({ iv }, { material }, data, encrypt) =>
    run({ encrypt, ...keyFor(material, 'cbc'), iv }, data),
  ),

  'AES-CTR': aes('CTR', { counter: bytes, length: unsigned(8) }, counterMode),

  'AES-GCM': aes(
    'GCM',
    { 'additionalData?': bytes, iv: bytes, 'tagLength?': unsigned(8) },
    (parameters, { material }, data, encrypt) => {
      const { iv, additionalData, tagLength = 128 } = parameters;
      if (!TAG_BITS.includes(tagLength)) {
        throw exception('OperationError', `The tag length must be one of: ${TAG_BITS.join(', ')}`);
      }
      return run(
        { encrypt, ...keyFor(material, 'gcm'), iv, associated: additionalData, tagLength: tagLength / 8 },
        data,
      );
    },
  ),

  'AES-KW': aes('KW', undefined, (_, { material }, data, wrap) =>
    compute(() => binding.aesWrap(wrap, material.bytes, data), 0),
  ),
};
