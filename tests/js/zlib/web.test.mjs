import zlib from 'node:zlib';
import { equal, rejects, test, throws } from '../harness.mjs';

const through = async (stream, ...chunks) => Buffer.concat(await Array.fromAsync(ReadableStream.from(chunks).pipeThrough(stream)));

test('each format agrees with node:zlib', async () => {
  for (const [format, decode] of [['deflate', 'inflateSync'], ['deflate-raw', 'inflateRawSync'], ['gzip', 'gunzipSync'], ['brotli', 'brotliDecompressSync']]) {
    const packed = await through(new CompressionStream(format), Buffer.from('ab'), new ArrayBuffer(0), Uint8Array.of(99).buffer);
    equal(zlib[decode](packed).toString(), 'abc');
    equal(`${await through(new DecompressionStream(format), packed.subarray(0, 3), packed.subarray(3))}`, 'abc');
    for (const bad of [packed.subarray(0, -1), Buffer.concat([packed, Buffer.of(1)]), null]) await rejects(through(new DecompressionStream(format), bad), { name: 'TypeError' });
  }
  throws(() => new CompressionStream('zip'), { name: 'TypeError' });
});

test('output that outgrows the queue waits for its reader, who may cancel', async () => {
  const packed = zlib.gzipSync(Buffer.alloc(2 << 20));
  equal((await through(new DecompressionStream('gzip'), packed)).length, 2 << 20);
  if (!process.versions.isoproc) return;
  const { readable, writable } = new DecompressionStream('gzip');
  const [written, reader] = [writable.getWriter().write(packed), readable.getReader()];
  await reader.read();
  await reader.cancel(new RangeError('enough'));
  await rejects(written, { message: 'enough' });
});
