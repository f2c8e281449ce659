import { once } from 'node:events';
import zlib from 'node:zlib';
import { deepEqual, equal, rejects, test, throws } from '../harness.mjs';

const { constants } = zlib;
const text = Buffer.from(Array.from({ length: 30000 }, (_, index) => index).join());
const quick = { level: 1, params: { [constants.BROTLI_PARAM_QUALITY]: 1 } };
const promised = (name, ...args) => new Promise((resolve, reject) => zlib[name](...args, (error, value) => (error ? reject(error) : resolve(value))));
const turn = () => new Promise((resolve) => setImmediate(resolve));

test('every format, in every form', async () => {
  for (const [Encoder, Decoder] of [['Deflate', 'Inflate'], ['DeflateRaw', 'InflateRaw'], ['Gzip', 'Unzip'], ['BrotliCompress', 'BrotliDecompress']]) {
    const [encode, decode] = [Encoder, Decoder].map((name) => name[0].toLowerCase() + name.slice(1));
    const packed = zlib[`${encode}Sync`](text, quick);
    equal(text.equals(await promised(decode, packed)), true, decode);
    equal(zlib[`${decode}Sync`](await promised(encode, '', quick)).length, 0);
    const chunks = await new zlib[Encoder](quick).end(text.subarray(0, 5000)).pipe(zlib[`create${Decoder}`]({ chunkSize: 1000 })).toArray();
    deepEqual([chunks[0].length, Buffer.concat(chunks).equals(text.subarray(0, 5000))], [1000, true]);
    throws(() => zlib[`${decode}Sync`](packed.subarray(0, 99)), { code: 'Z_BUF_ERROR', errno: -5, message: 'unexpected end of file' });
  }
});

test('what other encoders wrote', () => {
  const member = '1f8b08000000000000034b4c4a0600c241243503000000';
  for (const [name, input, expected] of [
    ['inflateSync', '789c4b4c4a0600024d0127ffff', 'abc'],
    ['gunzipSync', `${member}${member}0000`, 'abcabc'],
    ['brotliDecompressSync', '0b018061626303', 'abc'],
  ]) equal(zlib[name](Buffer.from(input, 'hex')).toString(), expected);
  equal(zlib.crc32('bc', zlib.crc32('a')), 0x352441c2);
});

test('a flush makes all that was written readable, also across params and reset', async () => {
  const [deflate, inflate] = [zlib.createDeflateRaw({ windowBits: 8 }), zlib.createInflateRaw({ windowBits: 9 })];
  deflate.pipe(inflate).setEncoding('utf8');
  for (const [message, change] of [['one', (done) => deflate.params(0, 0, done)], ['two', (done) => done(deflate.reset())], ['three', (done) => deflate.close(done)]]) {
    const received = once(inflate, 'data');
    deflate.write(message);
    await new Promise((resolve) => deflate.flush(constants.Z_SYNC_FLUSH, resolve));
    deepEqual(await received, [message]);
    await new Promise(change);
  }
});

test('dictionaries', () => {
  const dictionary = Buffer.from('a common phrase');
  const packed = zlib.deflateSync(dictionary, { dictionary });
  deepEqual(zlib.inflateSync(packed, { dictionary }), dictionary);
  deepEqual(zlib.inflateRawSync(zlib.deflateRawSync(dictionary, { dictionary }), { dictionary }), dictionary);
  throws(() => zlib.inflateSync(packed), { code: 'Z_NEED_DICT', message: 'Missing dictionary' });
  throws(() => zlib.inflateSync(packed, { dictionary: text }), { code: 'Z_NEED_DICT', message: 'Bad dictionary' });
});

test('bad input', async () => {
  for (const [call, expected] of [
    [() => zlib.gunzipSync('not gzip'), { code: 'Z_DATA_ERROR', message: 'incorrect header check' }],
    [() => zlib.brotliDecompressSync('not Brotli, this'), { code: /^ERR__ERROR_FORMAT_/ }],
    [() => zlib.gzipSync(1), { code: 'ERR_INVALID_ARG_TYPE' }],
    [() => zlib.createGzip({ level: 10 }), { code: 'ERR_OUT_OF_RANGE' }],
    [() => zlib.createBrotliCompress({ params: { 99: 1 } }), { code: 'ERR_BROTLI_INVALID_PARAM' }],
  ]) throws(call, expected);
  await rejects(zlib.createGunzip().end(zlib.gzipSync('abc').subarray(0, 15)).toArray(), { code: 'Z_BUF_ERROR' });
});

test('a bomb costs only what is read of it', async () => {
  // Each repeat of a flushed block decodes to another megabyte.
  const block = zlib.deflateRawSync(Buffer.alloc(1 << 20), { finishFlush: constants.Z_FULL_FLUSH });
  const bomb = Buffer.concat(Array(1000).fill(block));
  await rejects(promised('inflateRaw', bomb, { maxOutputLength: 1 << 20 }), { code: 'ERR_BUFFER_TOO_LARGE', message: /1048576/ });

  const stream = zlib.createInflateRaw().end(bomb);
  await once(stream, 'readable');
  for (let count = 0; count < 200; count++) await turn();
  equal(stream.readableLength < 1 << 20, true);
  stream.destroy();
});

test('a short input compresses in one call to the bytes that an engine with full tables gives', () => {
  // The end of the noise repeats its start, so a match needs the whole input in the window.
  const noise = Buffer.from(Array.from({ length: 40000 }, (_, index) => (index * index) % 251 ^ (index * 7919) % 257));
  for (const size of [0, 1, 249, 250, 761, 762, 4000, 16121, 16122, 33000]) {
    const repeated = Math.min(size >> 1, 20);
    for (const input of [text.subarray(0, size), Buffer.concat([noise.subarray(0, size - repeated), noise.subarray(0, repeated)])]) {
      for (const [name, create] of [['gzip', 'createGzip'], ['deflate', 'createDeflate'], ['deflateRaw', 'createDeflateRaw']]) {
        for (const level of [0, 1, 2, 6, 9]) {
          const expected = zlib[create]({ level })._processChunk(input, constants.Z_FINISH);
          equal(zlib[`${name}Sync`](input, { level }).equals(expected), true, `${name} ${size} ${level}`);
        }
      }
    }
  }
});
