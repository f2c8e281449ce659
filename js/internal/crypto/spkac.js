// `Certificate`, which reads the signed public keys that HTML's `keygen` element made, and has nothing to do with X.509.

const { Buffer } = require('internal/buffer/index');
const { bitsOf, membersOf, readSequence } = require('internal/crypto/asn1');
const { toBytes, toOutput } = require('internal/crypto/bytes');
const { callable } = require('internal/crypto/callable');
const { parseKey } = require('internal/crypto/native_keys');
const { writePem } = require('internal/crypto/pem');
const { isSignedBy } = require('internal/crypto/x509_signature');
const { outOfRange } = require('internal/errors/codes');

const MAX_LENGTH = 1 << 20;

/** @type {(spkac: unknown, encoding?: string) => { key: NativeKey, challenge: Uint8Array, isValid: boolean } | undefined} */
function read(spkac, encoding) {
  const bytes = toBytes(spkac, 'spkac', encoding);
  if (bytes.length > MAX_LENGTH) throw outOfRange('spkac', `at most ${MAX_LENGTH} bytes`, bytes.length);
  try {
    const [signed, algorithm, signature] = readSequence(Buffer.from(toOutput(bytes, 'latin1'), 'base64'));
    const [spki, challenge] = membersOf(signed);
    const key = parseKey('spki', spki.whole);
    return {
      key,
      challenge: challenge.bytes,
      isValid: isSignedBy(key, membersOf(algorithm), signed.whole, bitsOf(signature)),
    };
  } catch {
    return undefined;
  }
}

/** @type {Record<string, (spkac: unknown, encoding?: string) => unknown>} What cannot be read gives an empty string. */
const methods = {
  verifySpkac: (spkac, encoding) => read(spkac, encoding)?.isValid ?? false,
  exportChallenge: (spkac, encoding) => read(spkac, encoding)?.challenge ?? '',
  exportPublicKey(spkac, encoding) {
    const key = read(spkac, encoding)?.key;
    return key ? Buffer.from(writePem('PUBLIC KEY', key.spki)) : '';
  },
};

// oxlint-disable-next-line no-extraneous-class
class Certificate {}
Object.assign(Certificate.prototype, methods);

module.exports = { Certificate: Object.assign(callable(Certificate), methods) };
