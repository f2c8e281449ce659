// Private keys under a passphrase: PKCS #8 with PBES2 (RFC 8018), and OpenSSL's older PEM headers.

const { Buffer } = require('internal/buffer/index');
const { TAGS, contentsOf, membersOf, numberOf, oidOf, pairOf, readSequence, write } = require('internal/crypto/asn1');
const { toOutput } = require('internal/crypto/bytes');
const { getCipher } = require('internal/crypto/ciphers');
const { coded, unsupported } = require('internal/errors/codes');

const binding = internalBinding('crypto');

const PBES2 = '1.2.840.113549.1.5.13';
const PBKDF2 = '1.2.840.113549.1.5.12';
const SCRYPT = '1.3.6.1.4.1.11591.4.11';
const HMAC_WITH_SHA256 = '1.2.840.113549.2.9';
/** As in OpenSSL. A key in PEM is decrypted at each use, so a higher count would slow every signature. */
const ITERATIONS = 2048;

/** @type {Record<string, string>} */
const HMACS = Object.fromEntries(
  ['sha1', 'sha224', 'sha256', 'sha384', 'sha512'].map((name, index) => [`1.2.840.113549.2.${7 + index}`, name]),
);

/** @type {Record<string, string>} */
const CIPHER_OIDS = { 'des-ede3-cbc': '1.2.840.113549.3.7' };
for (const [index, bits] of [128, 192, 256].entries()) {
  CIPHER_OIDS[`aes-${bits}-cbc`] = `2.16.840.1.101.3.4.1.${20 * index + 2}`;
}

/** @param {string} name */
function keyCipher(name) {
  const cipher = getCipher(name);
  if (!CIPHER_OIDS[cipher.name]) throw unsupported(`Encrypting a key with ${name}`);
  return cipher;
}

/** @type {(der: Uint8Array, passphrase: Uint8Array) => Uint8Array} */
function decryptPkcs8(der, passphrase) {
  const [algorithm, data] = readSequence(der);
  const [scheme, parameters] = membersOf(algorithm);
  if (oidOf(scheme) !== PBES2) throw unsupported('A key that is encrypted other than by PBES2');
  const [derivation, [cipherOid, iv]] = pairOf(parameters).map(pairOf);
  const name = Object.keys(CIPHER_OIDS).find((name) => CIPHER_OIDS[name] === oidOf(cipherOid));
  if (!name) throw unsupported(`A key that is encrypted with the cipher ${oidOf(cipherOid)}`);
  const key = derive(derivation, passphrase, getCipher(name).keyLength);
  return decrypt(name, key, contentsOf(iv, TAGS.OCTET_STRING), contentsOf(data, TAGS.OCTET_STRING));
}

/** @type {(derivation: import('internal/crypto/asn1').Element[], passphrase: Uint8Array, length: number) => Uint8Array} */
function derive([kind, parameters], passphrase, length) {
  const [first, ...rest] = membersOf(parameters);
  const salt = contentsOf(first, TAGS.OCTET_STRING);
  if (oidOf(kind) === SCRYPT) {
    const [N, r, p] = rest.map(numberOf);
    return binding.scrypt(passphrase, salt, [Math.log2(N), r, p], length);
  }
  const mac = rest.find(({ tag }) => tag === TAGS.SEQUENCE);
  const hash = mac ? HMACS[oidOf(membersOf(mac)[0])] : 'sha1';
  if (oidOf(kind) !== PBKDF2 || !hash) throw unsupported("This key's way to derive a key from a passphrase");
  return binding.pbkdf2(hash, passphrase, salt, numberOf(rest[0]), length);
}

/** @type {(der: Uint8Array, cipherName: string, passphrase: Uint8Array) => Uint8Array} */
function encryptPkcs8(der, cipherName, passphrase) {
  const { name, keyLength, ivLength } = keyCipher(cipherName);
  const salt = binding.randomBytes(16);
  const iv = binding.randomBytes(ivLength);
  const key = binding.pbkdf2('sha256', passphrase, salt, ITERATIONS, keyLength);
  const mac = write.sequence(write.oid(HMAC_WITH_SHA256), write.NULL);
  const derivation = write.sequence(
    write.oid(PBKDF2),
    write.sequence(write.octets(salt), write.integer(ITERATIONS), mac),
  );
  const encryption = write.sequence(write.oid(CIPHER_OIDS[name]), write.octets(iv));
  const algorithm = write.sequence(write.oid(PBES2), write.sequence(derivation, encryption));
  return write.sequence(algorithm, write.octets(binding.cipher({ encrypt: true, name, key, iv }, der)));
}

/** @type {(data: Uint8Array, header: string, passphrase: Uint8Array) => Uint8Array} `header` is that of `DEK-Info`. */
function decryptPem(data, header, passphrase) {
  const [cipherName, hex = ''] = header.split(',');
  const { name, keyLength } = keyCipher(cipherName);
  const iv = Buffer.from(hex, 'hex');
  return decrypt(name, pemKey(passphrase, iv, keyLength), iv, data);
}

/** @type {(der: Uint8Array, cipherName: string, passphrase: Uint8Array) => [data: Uint8Array, header: string]} */
function encryptPem(der, cipherName, passphrase) {
  const { name, keyLength, ivLength } = keyCipher(cipherName);
  const iv = binding.randomBytes(ivLength);
  const data = binding.cipher({ encrypt: true, name, key: pemKey(passphrase, iv, keyLength), iv }, der);
  return [data, `${name},${toOutput(iv, 'hex')}`.toUpperCase()];
}

/** @type {(passphrase: Uint8Array, iv: Uint8Array, length: number) => Uint8Array} OpenSSL's `EVP_BytesToKey`. */
function pemKey(passphrase, iv, length) {
  /** @param {Uint8Array[]} earlier */
  const block = (...earlier) =>
    binding.digest('md5', undefined, Buffer.concat([...earlier, passphrase, iv.subarray(0, 8)]));
  const first = block();
  return Buffer.concat([first, block(first)], length);
}

/** @type {(name: string, key: Uint8Array, iv: Uint8Array, data: Uint8Array) => Uint8Array} */
function decrypt(name, key, iv, data) {
  try {
    const der = binding.cipher({ encrypt: false, name, key, iv }, data);
    // One wrong passphrase in 256 gives a valid padding.
    readSequence(der);
    return der;
  } catch {
    throw coded(Error, 'ERR_OSSL_BAD_DECRYPT', 'bad decrypt: the passphrase is wrong, or the key is damaged');
  }
}

module.exports = { decryptPem, decryptPkcs8, encryptPem, encryptPkcs8, keyCipher };
