import { deepEqual, equal, rejects, test } from '../harness.mjs';
import keys from './keys.json' with { type: 'json' };

const data = Uint8Array.from(Buffer.from('data'));
const hex = (bytes) => Buffer.from(bytes).toString('hex');
const zeroes = (length) => new Uint8Array(length);
const secret = (algorithm, usages, bytes = zeroes(16)) => crypto.subtle.importKey('raw', bytes, algorithm, false, usages);

if (process.versions.isoproc) {
  test('random values do not load subtle', () => {
    equal(crypto.getRandomValues(zeroes(32)).some(Boolean), true);
    equal(crypto.randomUUID().length, 36);
    deepEqual(process.moduleLoadList.filter((entry) => entry.includes('webcrypto')), []);
  });
}

test('digests of short and long inputs', async () => {
  equal(hex(await crypto.subtle.digest('sha-1', Buffer.from('abc'))).slice(0, 8), 'a9993e36');
  equal(hex(await crypto.subtle.digest({ name: 'SHA-256' }, Buffer.alloc(1e6, 'a'))).slice(0, 8), 'cdc76e5c');
});

test('signatures, by keys that were exported and cloned', async () => {
  const { subtle } = crypto;
  for (const [algorithm, { jwk }] of [
    [{ name: 'RSASSA-PKCS1-v1_5', hash: 'SHA-256' }, keys.rsa],
    [{ name: 'RSA-PSS', hash: 'SHA-384', saltLength: 9 }, keys.rsa],
    [{ name: 'ECDSA', hash: 'SHA-512', namedCurve: 'P-256' }, keys.p256],
    [{ name: 'Ed25519' }, keys.ed25519],
  ]) {
    const key = await subtle.importKey('jwk', jwk, algorithm, false, ['sign']);
    const spki = await subtle.exportKey('spki', await subtle.getPublicKey(key, []));
    const verifier = await subtle.importKey('spki', spki, algorithm, true, ['verify']);
    const signature = await subtle.sign(algorithm, structuredClone(key), data);
    deepEqual([await subtle.verify(algorithm, verifier, signature, data), await subtle.verify(algorithm, verifier, signature, zeroes(4))], [true, false]);
  }
});

test('AES gives the standard vectors', async () => {
  for (const [algorithm, expected] of [
    [{ name: 'AES-CBC', iv: zeroes(16) }, /^66e94bd4ef8a2c3b.{48}$/],
    [{ name: 'AES-CTR', counter: zeroes(16), length: 64 }, /^66e94bd4ef8a2c3b.{16}$/],
    [{ name: 'AES-GCM', iv: zeroes(12), tagLength: 32 }, /^0388dace60b6a392.{16}ab6e47d4$/],
  ]) {
    const key = await secret(algorithm, ['encrypt', 'decrypt']);
    const sealed = await crypto.subtle.encrypt(algorithm, key, zeroes(16));
    equal(expected.test(hex(sealed)), true, hex(sealed));
    deepEqual(await crypto.subtle.decrypt(algorithm, key, sealed), zeroes(16).buffer);
  }
  const counter = Object.assign(zeroes(16), { 15: 0xff });
  const wrapped = await crypto.subtle.encrypt({ name: 'AES-CTR', counter, length: 8 }, await secret('AES-CTR', ['encrypt']), zeroes(32));
  equal(hex(wrapped).slice(32, 48), '66e94bd4ef8a2c3b');
});

test('two parties derive a key, and wrap another with it', async () => {
  const { subtle } = crypto;
  const hmac = { name: 'HMAC', hash: 'SHA-256' };
  for (const algorithm of [{ name: 'ECDH', namedCurve: 'P-521' }, { name: 'X25519' }]) {
    const pairs = await Promise.all([1, 2].map(() => subtle.generateKey(algorithm, false, ['deriveKey'])));
    const [ours, theirs] = await Promise.all(pairs.map(({ privateKey }, index) =>
      subtle.deriveKey({ ...algorithm, public: pairs[1 - index].publicKey }, privateKey, { name: 'AES-KW', length: 192 }, false, ['wrapKey', 'unwrapKey'])));
    const key = await subtle.generateKey(hmac, true, ['sign']);
    const received = await subtle.unwrapKey('jwk', await subtle.wrapKey('jwk', key, ours, 'AES-KW'), theirs, 'AES-KW', hmac, false, ['sign']);
    deepEqual(await subtle.sign(hmac, received, data), await subtle.sign(hmac, key, data));
  }
});

test('failures have the names of the standard', async () => {
  const { subtle } = crypto;
  const gcm = { name: 'AES-GCM', iv: zeroes(12) };
  const key = await secret(gcm, ['decrypt']);
  key.usages.push('encrypt');
  for (const [call, name] of [
    [() => subtle.digest('MD5', data), 'NotSupportedError'],
    [() => subtle.digest('SHA-1', 'text'), 'TypeError'],
    [() => subtle.encrypt(gcm, key, data), 'InvalidAccessError'],
    [() => subtle.exportKey('raw', key), 'InvalidAccessError'],
    [() => subtle.decrypt(gcm, key, data), 'OperationError'],
    [() => subtle.decrypt(gcm, key, zeroes(20)), 'OperationError'],
    [() => secret(gcm, ['sign']), 'SyntaxError'],
    [() => secret(gcm, ['encrypt'], data), 'DataError'],
    [() => subtle.importKey('spki', data, 'Ed25519', true, []), 'DataError'],
    [() => subtle.importKey('jwk', { ...keys.ed25519.jwk, x: keys.x25519.jwk.x }, 'Ed25519', true, ['sign']), 'DataError'],
    [() => subtle.importKey('jwk', keys.p256.jwk, { name: 'ECDSA', namedCurve: 'P-384' }, true, ['sign']), 'DataError'],
  ]) await rejects(call(), { name });
});

test('data of any size may change as soon as the call returns', async () => {
  const { subtle } = crypto;
  const hmac = await secret({ name: 'hmac', hash: 'sha-512' }, ['sign', 'verify']);
  const ed25519 = await subtle.importKey('jwk', keys.ed25519.jwk, 'Ed25519', false, ['sign']);
  for (const size of [1, 64, 65, 16 << 10, (16 << 10) + 1]) {
    const mac = await subtle.sign('HMAC', hmac, zeroes(size));
    for (const call of [
      (input) => subtle.digest('SHA-256', input),
      (input) => subtle.sign('HMAC', hmac, input),
      (input) => subtle.sign('Ed25519', ed25519, input),
      (input) => subtle.verify('HMAC', hmac, mac, input),
    ]) {
      const expected = await call(zeroes(size));
      const input = zeroes(size);
      // More calls than can run at once, so that some start late.
      const results = Array.from({ length: 8 }, () => call(input));
      input.fill(1);
      for (const result of results) deepEqual(await result, expected);
    }
    deepEqual([await subtle.verify('HMAC', hmac, mac, zeroes(size)), await subtle.verify('HMAC', hmac, mac.slice(1), zeroes(size))], [true, false]);
  }
});

test('shared memory is refused', async () => {
  const shared = new SharedArrayBuffer(8);
  for (const input of [shared, new Uint8Array(shared), new DataView(shared)]) await rejects(crypto.subtle.digest('SHA-1', input), { name: 'TypeError' });
});
