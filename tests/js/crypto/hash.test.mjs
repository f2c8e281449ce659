import crypto from 'node:crypto';
import { deepEqual, equal, rejects, test, throws } from '../harness.mjs';

const hex = (bytes) => Buffer.from(bytes).toString('hex');
const promised = (name, ...args) => new Promise((resolve, reject) => crypto[name](...args, (error, value) => (error ? reject(error) : resolve(value))));

test('digests and HMACs, whole and in pieces', () => {
  for (const [name, digest, mac] of [
    ['md5', '900150983cd24fb0', '750c783e6ab0b503'],
    ['SHA1', 'a9993e364706816a', 'effcdf6ae5eb2fa2'],
    ['RSA-SHA256', 'ba7816bf8f01cfea', '5bdcc146bf60754e'],
    ['sha-512', 'ddaf35a193617aba', '164b7a7bfcf819e2'],
    ['sha3-256', '3a985da74fe225b2'],
  ]) {
    const start = crypto.createHash(name).update('a').update(Uint8Array.of(98));
    const copy = start.copy();
    for (const text of [crypto.hash(name, 'abc'), start.update('63', 'hex').digest('hex'), hex(copy.update('c').digest())]) equal(text.slice(0, 16), digest, name);
    if (mac) equal(crypto.createHmac(name, crypto.createSecretKey('Jefe')).update('what do ya want for nothing?').digest('hex').slice(0, 16), mac, name);
  }
});

test('an input may change once it has been given', () => {
  const input = Buffer.from('abc');
  const hash = crypto.createHash('md5').update(input);
  input.fill(0);
  equal(hash.digest('base64'), 'kAFQmDzST7DWlj99KOF/cg==');
});

test('a hash is a stream, and loads streams only when used as one', async () => {
  if (process.versions.isoproc) equal(process.moduleLoadList.some((entry) => entry.endsWith('node/stream')), false);
  const hash = crypto.createHash('md5').update('a').setEncoding('hex');
  hash.end('bc');
  deepEqual(await hash.toArray(), ['900150983cd24fb0d6963f7d28e17f72']);
  equal(hash instanceof (await import('node:stream')).Transform, true);
});

test('key derivation gives the vectors of its RFCs', async () => {
  for (const [name, args, expected] of [
    ['pbkdf2', ['password', 'salt', 2, 8, 'sha1'], 'ea6c014dc72d6f8c'],
    ['hkdf', ['sha256', Buffer.alloc(22, 11), '', '', 8], '8da4e775a563c18f'],
    ['scrypt', ['', '', 8, { N: 16, r: 1 }], '77d6576238657b20'],
  ]) {
    equal(hex(crypto[`${name}Sync`](...args)), expected);
    // More than run at a time.
    for (const key of await Promise.all(Array.from({ length: 6 }, () => promised(name, ...args)))) equal(hex(key), expected);
  }
});

test('random values', async () => {
  const words = await promised('randomFill', new Uint32Array(6), 1, 4);
  deepEqual([words[0], words.some(Boolean), words[5]], [0, true, 0]);
  equal(crypto.randomBytes(16).equals(await promised('randomBytes', 16)), false);
  deepEqual([...new Set(Array.from({ length: 400 }, () => crypto.randomInt(-1, 2)))].toSorted(), [-1, 0, 1]);
  const ids = Array.from({ length: 300 }, () => crypto.randomUUID());
  equal(new Set(ids.filter((id) => /^\w{8}-\w{4}-4\w{3}-[89ab]\w{3}-\w{12}$/.test(id))).size, 300);
  const before = Date.now();
  const time = parseInt(crypto.randomUUIDv7().replace('-', '').slice(0, 12), 16);
  equal(time >= before && time <= Date.now(), true);
});

test('bad input', () => {
  const finished = crypto.createHash('md5');
  finished.digest();
  for (const [call, expected] of [
    [() => crypto.createHash('nope'), { message: /not supported/ }],
    [() => crypto.createHmac('nope', 'key'), { code: 'ERR_CRYPTO_INVALID_DIGEST' }],
    [() => crypto.createHash('md5').update(1), { code: 'ERR_INVALID_ARG_TYPE' }],
    [() => finished.update('x'), { code: 'ERR_CRYPTO_HASH_FINALIZED' }],
    [() => crypto.randomBytes(-1), { code: 'ERR_OUT_OF_RANGE' }],
    [() => crypto.getRandomValues(new Uint8Array(65537)), { name: 'QuotaExceededError' }],
    [() => crypto.timingSafeEqual(Buffer.alloc(1), Buffer.alloc(2)), { code: 'ERR_CRYPTO_TIMING_SAFE_EQUAL_LENGTH' }],
    [() => crypto.scryptSync('', '', 8, { N: 2 ** 20 }), { code: 'ERR_CRYPTO_INVALID_SCRYPT_PARAMS' }],
  ]) throws(call, expected);
});

if (process.versions.isoproc) {
  test('costs are bounded', async () => {
    const expected = { code: 'ERR_OUT_OF_RANGE', message: /at most \d+/ };
    for (const [name, ...args] of [
      ['pbkdf2', '', '', 2 ** 30, 8, 'sha1'],
      ['pbkdf2', '', '', 1, 2 ** 30, 'sha1'],
      ['scrypt', '', '', 8, { N: 2 ** 24, maxmem: 2 ** 40 }],
      ['scrypt', '', '', 8, { p: 2 ** 12 }],
    ]) {
      throws(() => crypto[`${name}Sync`](...args), expected);
      await rejects(promised(name, ...args), expected);
    }
  });
}

test('text hashes as its UTF-8 does, in pieces of any kind and size', () => {
  const pieces = ['', 'é€', '\ud83d', '\udca9', 'x'.repeat(4000), 'y'.repeat(5000), Buffer.from('bytes')];
  for (const parts of pieces.flatMap((first) => pieces.flatMap((second) => pieces.map((third) => [first, second, third])))) {
    const hash = parts.reduce((open, part) => open.update(part), crypto.createHash('sha1'));
    equal(hash.digest('hex'), crypto.hash('sha1', Buffer.concat(parts.map((part) => Buffer.from(part)))));
  }
});

test('random bytes of any length fill their view alone, and do not repeat', () => {
  const seen = new Set();
  for (let length = 16; length < 300; length++) {
    const bytes = new Uint8Array(length + 2);
    globalThis.crypto.getRandomValues(bytes.subarray(1, -1));
    deepEqual([bytes[0], bytes.at(-1)], [0, 0]);
    seen.add(hex(bytes.subarray(1, 9))).add(hex(bytes.subarray(-9, -1)));
  }
  equal(seen.size, 2 * (300 - 16));
});

test('each free digit of a UUID takes every value', () => {
  for (const options of [undefined, { disableEntropyCache: true }]) {
    const ids = Array.from({ length: 1000 }, () => crypto.randomUUID(options));
    const counts = Array.from(ids[0], (_, place) => new Set(ids.map((id) => id[place])).size);
    deepEqual(counts, Array.from('xxxxxxxx-xxxx-4xxx-yxxx-xxxxxxxxxxxx', (kind) => ({ x: 16, y: 4 })[kind] ?? 1));
  }
});
