// Computations whose results are fixed. vectors.json has what Node 26 gives for each, and keys that it made.

import crypto from 'node:crypto';
import keys from './keys.json' with { type: 'json' };

const bytes = (length) => Buffer.from(Array.from({ length }, (_, index) => index + 1));
const hex = (data) => Buffer.from(data).toString('hex');
const digest = (data) => crypto.hash('sha1', data);

export const CIPHERS = `aes-128-ccm aes-192-cfb8 aes-256-gcm aes256-wrap chacha20 chacha20-poly1305 des-ede des-ede-cbc des-ede3
  des3`.split(/\s+/);

/** Returns the ciphertext and the tag, and a function that deciphers them. */
export function seal(name) {
  const { keyLength, ivLength = 0, mode } = crypto.getCipherInfo(name);
  const authenticates = /ccm|gcm|poly/.test(name);
  const start = (create) => {
    const side = create(name, bytes(keyLength), bytes(ivLength), authenticates ? { authTagLength: 12 } : {});
    return authenticates ? side.setAAD(bytes(5), { plaintextLength: 24 }) : side;
  };
  const cipher = start(crypto.createCipheriv);
  const sealed = Buffer.concat([cipher.update(bytes(24)), cipher.final()]);
  const tag = authenticates ? cipher.getAuthTag() : undefined;
  const open = () => {
    const decipher = start(crypto.createDecipheriv);
    if (tag) decipher.setAuthTag(tag);
    return Buffer.concat([decipher.update(sealed), decipher.final()]).equals(bytes(24));
  };
  return { mode, sealed, tag, open };
}

export const CASES = {};

for (const name of ['blake2b512', 'blake2s256', 'ripemd160', 'sha3-224', 'sha512-224', 'sha512-256', 'md5']) {
  CASES[name] = () =>
    [
      crypto.createHash(name).update(bytes(5000)).copy().update('more').digest(),
      crypto.createHmac(name, bytes(200)).update('data').digest(),
      crypto.pbkdf2Sync('password', 'salt', 3, 70, name),
      new Uint8Array(crypto.hkdfSync(name, 'secret', '', 'info', 70)),
    ].map(digest);
}
CASES.shake = () => [
  crypto.hash('shake128', 'data', { outputLength: 5 }),
  digest(crypto.createHash('shake256', { outputLength: 1000 }).update(bytes(5000)).digest()),
];

for (const name of CIPHERS) {
  CASES[name] = () => [{ ...crypto.getCipherInfo(name) }, hex(seal(name).sealed), hex(seal(name).tag ?? '')];
}

for (const group of [1, 2, 5, 14, 15, 16, 17, 18]) {
  CASES[`modp${group}`] = () => digest(crypto.getDiffieHellman(`modp${group}`).getPrime());
}
CASES.dh = () => {
  const party = crypto.createDiffieHellman(crypto.getDiffieHellman('modp14').getPrime());
  party.setPrivateKey(bytes(32));
  return [party.generateKeys(), party.computeSecret(bytes(200))].map(digest);
};

for (const curve of ['prime256v1', 'secp224r1', 'secp256k1', 'secp521r1', 'brainpoolP256r1']) {
  CASES[curve] = () => {
    const [own, other] = [20, 21].map((length) => crypto.createECDH(curve).setPrivateKey(bytes(length)));
    return [own.getPublicKey('hex', 'compressed'), digest(own.computeSecret(other.getPublicKey(null, 'compressed')))];
  };
}

const rsa = { key: keys.rsa.pem, padding: crypto.constants.RSA_PKCS1_PADDING };
CASES.privateEncrypt = () => digest(crypto.privateEncrypt(rsa, bytes(9)));
CASES['a signature with SHA-1'] = () => digest(crypto.sign('sha1', bytes(9), keys.rsa.pem));
CASES['bad PKCS #1 padding gives other bytes, and no error'] = () =>
  [1, 2, 3, 4, 5, 6].map((byte) => digest(crypto.privateDecrypt(rsa, Buffer.alloc(256, byte))));
CASES.sec1 = () => Object.values(keys).flatMap(({ pem }) => {
  const key = crypto.createPrivateKey(pem);
  return key.asymmetricKeyType === 'ec' ? [digest(key.export({ type: 'sec1', format: 'pem' }))] : [];
});

export function describeCertificate(pem) {
  const certificate = new crypto.X509Certificate(pem);
  const fields = `subject issuer subjectAltName infoAccess validFrom validTo validToDate fingerprint keyUsage serialNumber
    signatureAlgorithm ca`.split(/\s+/);
  const hosts = ['A.example.test', 'a.b.example.test', 'example.test', 'www.other.test', 'leaf.test', '.example.test'];
  const options = [{}, { wildcards: false }, { partialWildcards: false }, { multiLabelWildcards: true }, { subject: 'always' }];
  return JSON.stringify([
    fields.map((name) => certificate[name]),
    options.map((each) => hosts.map((host) => certificate.checkHost(host, each))),
    ['10.0.0.1', '10.0.0.2', '0::0:1'].map((ip) => certificate.checkIP(ip)),
    ['Me@EXAMPLE.test', 'me@example.test'].map((email) => certificate.checkEmail(email)),
  ]);
}
