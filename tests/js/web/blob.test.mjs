import * as buffer from 'node:buffer';
import { deepEqual, equal, test, throws } from '../harness.mjs';

test('parts are joined, and copied', async () => {
  const bytes = Uint8Array.of(0x61, 0x62);
  const blobs = [new Blob([bytes]), new Blob([bytes.buffer, 'é', new Blob(['c']), 1, new DataView(bytes.buffer, 1)])];
  bytes.fill(0);
  (await blobs[0].bytes()).fill(0);
  deepEqual(await Promise.all(blobs.map((blob) => blob.text())), ['ab', 'abéc1b']);
  equal(blobs[1].size, 7);
});

test('options', async () => {
  equal(new Blob([], { type: 'Text/Plain' }).type, 'text/plain');
  equal(new Blob([], { type: 'é' }).type, '');
  equal(await new Blob(['a\r\nb'], { endings: 'native' }).text(), 'a\nb');
});

test('slices', async () => {
  for (const [range, text] of [[[], 'abcdef'], [[2], 'cdef'], [[-2], 'ef'], [[1, -1], 'bcde'], [[4, 2], ''], [[0.5, 2.5], 'ab']]) {
    const slice = new Blob(['abcdef']).slice(...range);
    equal(await slice.text(), text, `${range}`);
    equal((await slice.arrayBuffer()).byteLength, text.length);
  }
});

test('streams', async () => {
  const blob = new Blob(['é'.repeat(50_000)]);
  equal((await Array.fromAsync(blob.textStream())).join(''), await blob.text());
  const reader = new Blob(['abc']).stream().getReader({ mode: 'byob' });
  deepEqual((await reader.read(new Uint8Array(8))).value, Uint8Array.of(0x61, 0x62, 0x63));
  equal((await reader.read(new Uint8Array(8))).done, true);
  deepEqual(await Array.fromAsync(new Blob().stream()), []);
});

test('blobs and files are cloneable', async () => {
  const original = new File(['abc'], 'a.txt', { type: 'text/plain', lastModified: 42 });
  const [file, slice] = structuredClone([original, original.slice(1)]);
  deepEqual([file instanceof File, file.name, file.type, file.lastModified, await file.text()], [true, 'a.txt', 'text/plain', 42, 'abc']);
  deepEqual([slice.constructor, await slice.text()], [Blob, 'bc']);
});

test('node:buffer has the classes', () => {
  deepEqual([buffer.Blob === Blob, buffer.File === File], [true, true]);
});

test('an object URL resolves until it is revoked', async () => {
  const url = URL.createObjectURL(new Blob(['abc']));
  equal(await buffer.resolveObjectURL(url).text(), 'abc');
  URL.revokeObjectURL(url);
  equal(buffer.resolveObjectURL(url), undefined);
});

test('bad arguments', () => {
  for (const [body, code] of [
    [() => new Blob('text'), 'ERR_INVALID_ARG_TYPE'],
    [() => new Blob({}), 'ERR_INVALID_ARG_TYPE'],
    [() => new Blob([], { endings: 'dos' }), 'ERR_INVALID_ARG_VALUE'],
    [() => new File([]), 'ERR_MISSING_ARGS'],
    [() => URL.createObjectURL('text'), 'ERR_INVALID_ARG_TYPE'],
  ]) throws(body, { code });
});
