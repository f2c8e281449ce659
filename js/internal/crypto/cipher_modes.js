// How a Cipheriv drives the binding: in steps, or for CCM and key wrapping a whole message at a time.

const { coded, invalidArgValue } = require('internal/errors/codes');
const { Buffer } = require('internal/buffer/index');

const binding = internalBinding('crypto');

const EMPTY = new Uint8Array(0);

/**
 * @typedef {object} CipherMode
 * @property {(data: Uint8Array, tag?: Uint8Array) => Uint8Array} update
 * @property {(tag?: Uint8Array) => [output: Uint8Array, tag?: Uint8Array]} finish
 * @property {(data: Uint8Array, plaintextLength: any) => void} [authenticate]
 * @property {(isPadded: boolean) => void} [setPadding]
 */

/** @type {(mode: string, settings: CipherSettings) => CipherMode} */
function startCipher(mode, settings) {
  if (mode !== 'ccm' && mode !== 'wrap') return inSteps(settings);
  const copies = { ...settings, key: Buffer.from(settings.key), iv: Buffer.from(settings.iv) };
  return mode === 'ccm' ? ccm(copies) : keyWrap(copies);
}

/** @type {(settings: CipherSettings) => CipherMode} */
function inSteps(settings) {
  const context = binding.cipherStart(settings);
  const makesTag = settings.encrypt && settings.tagLength;
  return {
    update: (data) => binding.cipherUpdate(context, data, false),
    finish: (tag) => [binding.cipherFinish(context, tag), makesTag ? binding.cipherTag(context) : undefined],
    authenticate: (data) => void binding.cipherUpdate(context, data, true),
    setPadding: (isPadded) => binding.cipherPad(context, isPadded),
  };
}

/** @type {(settings: CipherSettings) => CipherMode} As in Node, a message that is not authentic fails in `final`. */
function ccm(settings) {
  /** @type {number | undefined} */
  let expectedLength;
  /** @type {{ tag?: Uint8Array, failure?: unknown } | undefined} */
  let outcome;

  /** @type {CipherMode['update']} */
  function update(data, tag = EMPTY) {
    if (outcome) throw coded(Error, 'ERR_CRYPTO_INVALID_STATE', 'CCM takes the whole message in one update');
    if (data.length !== (expectedLength ?? data.length) || data.length >= 256 ** (15 - settings.iv.byteLength)) {
      throw coded(RangeError, 'ERR_CRYPTO_INVALID_MESSAGELEN', 'Invalid message length');
    }
    if (settings.encrypt) {
      const sealed = binding.cipher(settings, data);
      outcome = { tag: sealed.slice(data.length) };
      return sealed.subarray(0, data.length);
    }
    outcome = {};
    try {
      // A missing tag must not be made up from the end of the data.
      return binding.cipher(settings, tag === EMPTY ? EMPTY : Buffer.concat([data, tag]));
    } catch (failure) {
      outcome = { failure };
      return EMPTY;
    }
  }

  return {
    update,
    finish(tag) {
      if (!outcome) update(EMPTY, tag);
      if (outcome?.failure) throw outcome.failure;
      return [EMPTY, outcome?.tag];
    },
    authenticate(data, plaintextLength) {
      if (plaintextLength === undefined) {
        throw coded(TypeError, 'ERR_MISSING_ARGS', 'options.plaintextLength required for CCM mode with AAD');
      }
      if (plaintextLength >>> 0 !== plaintextLength) throw invalidArgValue('options.plaintextLength', plaintextLength);
      if (outcome || settings.associated) {
        throw coded(Error, 'ERR_CRYPTO_INVALID_STATE', 'CCM takes its associated data once, before the message');
      }
      expectedLength = plaintextLength;
      settings.associated = Buffer.from(data);
    },
  };
}

/** @type {(settings: CipherSettings) => CipherMode} Each update is a key of its own. */
function keyWrap({ encrypt, key, iv }) {
  return { update: (data) => binding.aesWrap(encrypt, key, data, iv), finish: () => [EMPTY] };
}

module.exports = { startCipher };
