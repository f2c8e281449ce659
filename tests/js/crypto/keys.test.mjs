// The keys and signatures in keys.json were made by Node 26, for these tests alone.

import crypto from 'node:crypto';
import { deepEqual, equal, test, throws } from '../harness.mjs';
import keys from './keys.json' with { type: 'json' };

const data = Buffer.from('data');
const base64 = (text) => Buffer.from(text, 'base64');

test('keys keep their value through every encoding', () => {
  for (const { pem, publicPem, jwk, sec1 = pem } of Object.values(keys)) {
    const key = crypto.createPrivateKey(`\ufeff${sec1.replaceAll('\n', '\r\n')}`);
    equal(key instanceof crypto.KeyObject, true);
    deepEqual(key.export({ format: 'jwk' }), jwk);
    equal(crypto.createPrivateKey({ key: jwk, format: 'jwk' }).equals(structuredClone(key)), true);
    equal(key.export({ type: 'pkcs8', format: 'pem' }), pem);
    equal(crypto.createPublicKey(key).export({ type: 'spki', format: 'pem' }), publicPem);
  }
  for (const create of [crypto.createPrivateKey, crypto.createPublicKey]) {
    const key = create(keys.rsa.pem);
    deepEqual(key.asymmetricKeyDetails, { modulusLength: 2048, publicExponent: 65537n });
    for (const format of ['pem', 'der']) equal(create({ key: key.export({ type: 'pkcs1', format }), type: 'pkcs1', format }).equals(key), true);
  }
});

test('signatures', () => {
  for (const { pem, publicPem, hash, signature } of Object.values(keys).filter((key) => key.signature)) {
    for (const made of [base64(signature), crypto.sign(hash, data, pem)]) {
      equal(crypto.verify(hash, data, publicPem, made), true);
      equal(crypto.verify(hash, data.subarray(1), publicPem, made), false);
    }
    if (hash) equal(crypto.createVerify(hash).update(data).verify(publicPem, crypto.createSign(hash).end(data).sign(pem, 'hex'), 'hex'), true);
  }
  for (const [saltLength, valid] of [[undefined, true], [7, true], [8, false]]) {
    equal(crypto.verify('sha256', data, { key: keys.rsa.publicPem, padding: 6, saltLength }, base64(keys.rsa.pss)), valid);
  }
});

test('encryption and agreement', () => {
  for (const sealed of [base64(keys.rsa.oaep), crypto.publicEncrypt(keys.rsa.publicPem, data)]) deepEqual(crypto.privateDecrypt(keys.rsa.pem, sealed), data);
  const [ours, theirs] = [1, 2].map(() => crypto.generateKeyPairSync('ec', { namedCurve: 'secp384r1' }));
  deepEqual(crypto.diffieHellman({ ...ours, publicKey: theirs.publicKey }), crypto.diffieHellman({ ...theirs, publicKey: ours.publicKey }));
});

test('a Sign or Verify object serves once', () => {
  for (const message of [data, Buffer.alloc(5000)]) {
    const [signer, verifier] = [crypto.createSign, crypto.createVerify].map((create) => create('sha256').update(message));
    const signature = signer.sign(keys.rsa.pem);
    equal(verifier.verify(keys.rsa.publicPem, signature), true);
    for (const call of [() => signer.update(data), () => signer.sign(keys.rsa.pem), () => verifier.verify(keys.rsa.publicPem, signature)]) {
      throws(call, { code: 'ERR_CRYPTO_INVALID_STATE' });
    }
  }
});

test("OAEP's mask uses the hash that is asked for", () => {
  const seal = (mgf1Hash) => crypto.publicEncrypt({ key: keys.rsa.publicPem, oaepHash: 'sha256', mgf1Hash }, data);
  deepEqual(crypto.privateDecrypt({ key: keys.rsa.pem, oaepHash: 'sha256' }, seal('SHA256')), data);
  const mixed = { key: keys.rsa.pem, oaepHash: 'sha256' };
  deepEqual(crypto.privateDecrypt({ ...mixed, mgf1Hash: 'sha1' }, seal('sha1')), data);
  throws(() => crypto.privateDecrypt(mixed, seal('sha1')), { code: 'ERR_OSSL_RSA_OAEP_DECODING_ERROR' });
});

test('AES in pieces', () => {
  const [key, iv] = [Buffer.alloc(16), Buffer.alloc(16)];
  for (const mode of ['cbc', 'cfb', 'ctr', 'ecb', 'gcm', 'ofb']) {
    const [cipher, decipher] = [crypto.createCipheriv, crypto.createDecipheriv].map((create) => create(`aes-128-${mode}`, key, mode === 'ecb' ? null : iv));
    if (mode === 'gcm') [cipher, decipher].forEach((side) => side.setAAD(data));
    const sealed = Buffer.concat([cipher.update(Buffer.alloc(16)), cipher.update('café'), cipher.final()]);
    if (mode === 'gcm') decipher.setAuthTag(cipher.getAuthTag());
    else equal(sealed.toString('hex', 0, 16), '66e94bd4ef8a2c3b884cfa59ca342b2e', mode);
    equal([...sealed].map((byte) => decipher.update(Buffer.of(byte), undefined, 'utf8')).join('') + decipher.final('utf8'), `${'\0'.repeat(16)}café`);
  }
});

test('bad input', () => {
  const block = Buffer.alloc(16);
  const open = (mode) => crypto.createDecipheriv(`aes-128-${mode}`, block, block);
  const cut = open('cbc');
  cut.update(block);
  for (const [call, expected] of [
    [() => crypto.createCipheriv('aes-256-cbc', block, block), { code: 'ERR_CRYPTO_INVALID_KEYLEN' }],
    [() => crypto.createCipheriv('aes-128-cbc', block, data), { code: 'ERR_CRYPTO_INVALID_IV' }],
    [() => crypto.createCipheriv('aes-128-gcm', block, ''), { code: 'ERR_CRYPTO_INVALID_IV' }],
    [() => cut.final(), { code: 'ERR_OSSL_BAD_DECRYPT' }],
    [() => open('gcm').final(), { message: /unable to authenticate/ }],
    [() => open('gcm').setAuthTag(block).final(), { message: /unable to authenticate/ }],
    [() => open('gcm').setAuthTag(data), { code: 'ERR_CRYPTO_INVALID_AUTH_TAG' }],
    [() => crypto.createPrivateKey(keys.rsa.publicPem), { code: 'ERR_OSSL_UNSUPPORTED' }],
    [() => crypto.sign('sha256', data, crypto.createPublicKey(keys.rsa.pem)), { code: 'ERR_CRYPTO_INVALID_KEY_OBJECT_TYPE' }],
    [() => crypto.createHmac('sha256', crypto.createPublicKey(keys.rsa.pem)), { code: 'ERR_CRYPTO_INVALID_KEY_OBJECT_TYPE' }],
  ]) throws(call, expected);
});
