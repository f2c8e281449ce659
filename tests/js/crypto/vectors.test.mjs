import crypto from 'node:crypto';
import { promisify } from 'node:util';
import { deepEqual, equal, test, throws } from '../harness.mjs';
import { CASES, CIPHERS, describeCertificate, seal } from './cases.mjs';
import keys from './keys.json' with { type: 'json' };
import vectors from './vectors.json' with { type: 'json' };

const data = Buffer.from('data');

for (const [name, compute] of Object.entries(CASES)) {
  test(name, () => equal(JSON.stringify(compute(), Object.keys(crypto.getCipherInfo('des3')).toSorted()), vectors.results[name]));
}

test('ciphers are reversed, and a changed tag is noticed', () => {
  for (const { open, tag } of CIPHERS.map(seal)) {
    equal(open(), true);
    if (!tag) continue;
    tag[11] ^= 1;
    throws(open, { message: /unable to authenticate/ });
  }
});

test('certificates', () => {
  for (const { pem, description } of vectors.certificates) equal(describeCertificate(pem), description);
  const [ca, leaf] = vectors.certificates.map(({ pem }) => new crypto.X509Certificate(pem));
  deepEqual([leaf.checkIssued(ca), ca.checkIssued(leaf), ca.checkIssued(ca)], [true, false, true]);
  deepEqual([leaf.verify(ca.publicKey), leaf.verify(leaf.publicKey)], [true, false]);
  const forged = Buffer.from(leaf.raw.toString('latin1').replace('leaf.test', 'leak.test'), 'latin1');
  equal(new crypto.X509Certificate(forged).verify(ca.publicKey), false);
  deepEqual([leaf, ca].map((each) => each.checkPrivateKey(crypto.createPrivateKey(keys.rsa.pem))), [true, false]);
  equal(crypto.createPublicKey(`${structuredClone(leaf)}`).equals(crypto.createPublicKey(keys.rsa.pem)), true);
  for (const bad of ['text', leaf.raw.subarray(0, 100)]) throws(() => new crypto.X509Certificate(bad), { code: /ERR_OSSL/ });
});

test('encrypted keys', () => {
  const plain = crypto.createPrivateKey(keys.rsa.pem);
  const own = ['pkcs1', 'pkcs8'].map((type) => plain.export({ type, format: 'pem', cipher: 'aes-256-cbc', passphrase: 'sésame' }));
  for (const key of [...own, ...vectors.encrypted]) {
    equal(crypto.createPrivateKey({ key: key.replaceAll('\n', '\r\n'), passphrase: 'sésame' }).equals(plain), true);
    throws(() => crypto.createPrivateKey({ key, passphrase: 'wrong' }), { code: /ERR_OSSL/ });
    throws(() => crypto.createPrivateKey(key), { code: /MISSING_PASSPHRASE|CANCELLED/ });
  }
});

test('DSA, RSA-PSS and secp256k1 keys', async () => {
  for (const { type, options, pem, signature } of vectors.signers) {
    const known = crypto.createPublicKey(pem);
    equal(known.export({ type: 'spki', format: 'pem' }), pem);
    equal(crypto.verify('sha256', data, { key: known, dsaEncoding: 'ieee-p1363' }, Buffer.from(signature, 'base64')), true);
    const { publicKey, privateKey } = await promisify(crypto.generateKeyPair)(type, options);
    deepEqual([publicKey.asymmetricKeyType, publicKey.asymmetricKeyDetails], [type, known.asymmetricKeyDetails]);
    const made = crypto.sign('sha256', data, structuredClone(privateKey));
    deepEqual([publicKey, known].map((key) => crypto.verify('sha256', data, key, made)), [true, false]);
  }
});

test('a curve can be spelt out in a key', () => {
  const { publicKey, privateKey } = crypto.generateKeyPairSync('ec', { namedCurve: 'P-384', paramEncoding: 'explicit' });
  const [spki, sec1] = [publicKey.export({ type: 'spki', format: 'pem' }), privateKey.export({ type: 'sec1', format: 'pem' })];
  equal(spki.length > 500, true);
  equal(crypto.verify('sha256', data, spki, crypto.sign('sha256', data, sec1)), true);
});

test('RSA with PKCS #1 padding', () => {
  const padding = crypto.constants.RSA_PKCS1_PADDING;
  for (const message of [Buffer.alloc(0), Buffer.of(0, 1, 0), Buffer.alloc(245)]) {
    const sealed = crypto.publicEncrypt({ key: keys.rsa.publicPem, padding }, message);
    deepEqual(crypto.privateDecrypt({ key: keys.rsa.pem, padding }, sealed), message);
  }
  deepEqual(crypto.publicDecrypt(keys.rsa.publicPem, crypto.privateEncrypt(keys.rsa.pem, data)), data);
});

test('bad public values are refused', () => {
  const party = crypto.getDiffieHellman('modp14');
  party.generateKeys();
  for (const bad of [Buffer.of(1), party.getPrime()]) throws(() => party.computeSecret(bad), { code: 'ERR_CRYPTO_INVALID_KEYLEN' });
  const ecdh = crypto.ECDH('prime256v1');
  ecdh.generateKeys();
  throws(() => ecdh.computeSecret(Buffer.alloc(65, 4)), { code: 'ERR_CRYPTO_ECDH_INVALID_PUBLIC_KEY' });
  const [ours, theirs] = [1, 2].map(() => crypto.generateKeyPairSync('dh', { group: 'modp14' }));
  deepEqual(crypto.diffieHellman({ ...ours, publicKey: theirs.publicKey }), crypto.diffieHellman({ ...theirs, publicKey: ours.publicKey }));
});

test('primes', () => {
  deepEqual([2n ** 127n - 1n, 561n, 2n ** 128n + 1n].map((number) => crypto.checkPrimeSync(number)), [true, false, false]);
  const prime = crypto.generatePrimeSync(64, { bigint: true, safe: true, add: 12n, rem: 11n });
  deepEqual([prime >> 63n, prime % 12n, crypto.checkPrimeSync(prime >> 1n)], [1n, 11n, true]);
});

test('classes need no `new`, and can be extended', () => {
  class Mine extends crypto.Hash {}
  for (const hash of [crypto.Hash('md5'), new Mine('md5')]) {
    deepEqual([hash instanceof crypto.Hash, hash.digest('hex')], [true, 'd41d8cd98f00b204e9800998ecf8427e']);
  }
});
