import { randomBytes } from 'node:crypto';
import { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { promisify } from 'node:util';
import zlib from 'node:zlib';
import { equal, rejects, test, throws } from '../harness.mjs';

const { ZSTD_c_checksumFlag, ZSTD_c_compressionLevel, ZSTD_c_strategy, ZSTD_c_windowLog, ZSTD_d_windowLogMax } =
  zlib.constants;
const LARGE = Buffer.concat([randomBytes(200_000), Buffer.alloc(3_000_000, 'isoproc')]);
const through = (stream, chunks) => buffer(Readable.from(chunks).pipe(stream));

test('a known frame, alone, repeated and followed by junk', () => {
  const frame = zlib.zstdCompressSync('abc');
  equal(frame.toString('hex'), '28b52ffd2003190000616263');
  equal(`${zlib.zstdDecompressSync(Buffer.concat([frame, frame, Buffer.from('junk')]))}`, 'abcabc');
  throws(() => zlib.zstdDecompressSync(frame.subarray(0, 10)), { code: 'Z_BUF_ERROR' });
  throws(() => zlib.zstdDecompressSync('not a frame'), { code: 'ZSTD_error_prefix_unknown', errno: 10 });
});

test('every form agrees on a large input', async () => {
  const streamed = await through(zlib.createZstdCompress(), [LARGE.subarray(0, 5), LARGE.subarray(5)]);
  for (const packed of [zlib.zstdCompressSync(LARGE), await promisify(zlib.zstdCompress)(LARGE), streamed]) {
    equal(packed.length < 210_000, true);
    equal(zlib.zstdDecompressSync(packed).equals(LARGE), true);
    equal((await through(zlib.createZstdDecompress(), [packed, packed])).length, 2 * LARGE.length);
  }
  throws(() => zlib.zstdDecompressSync(streamed, { maxOutputLength: 1e6 }), { code: 'ERR_BUFFER_TOO_LARGE' });
});

test('parameters take effect, or are refused', async () => {
  const checked = zlib.zstdCompressSync('abc', { params: { [ZSTD_c_checksumFlag]: 1, [ZSTD_c_compressionLevel]: -5 } });
  checked[checked.length - 1] ^= 1;
  throws(() => zlib.zstdDecompressSync(checked), { code: 'ZSTD_error_checksum_wrong' });
  throws(() => zlib.createZstdCompress({ params: { [ZSTD_c_strategy]: 99 } }), { code: 'ERR_ZLIB_INITIALIZATION_FAILED' });
  const wide = await through(zlib.createZstdCompress({ params: { [ZSTD_c_windowLog]: 22 } }), [LARGE, LARGE]);
  const narrow = { params: { [ZSTD_d_windowLogMax]: 20 } };
  throws(() => zlib.zstdDecompressSync(wide, narrow), { code: 'ZSTD_error_frameParameter_windowTooLarge' });
});

test('a pledged size is checked', async () => {
  throws(() => zlib.zstdCompressSync('abc', { pledgedSrcSize: 5 }), { code: 'ZSTD_error_srcSize_wrong' });
  await rejects(through(zlib.createZstdCompress({ pledgedSrcSize: 5 }), ['abc', 'd']), { errno: 72 });
});

test('dictionaries, in Zstandard and Brotli', () => {
  const dictionary = randomBytes(1000);
  for (const name of ['zstd', 'brotli']) {
    const packed = zlib[`${name}CompressSync`](dictionary, { dictionary });
    equal(packed.length < 50, true);
    equal(zlib[`${name}DecompressSync`](packed, { dictionary }).equals(dictionary), true);
    throws(() => zlib[`${name}DecompressSync`](packed), { code: /ERR_|ZSTD_/ });
  }
});
