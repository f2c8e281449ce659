import v8 from 'node:v8';
import { deepEqual, equal, test, throws } from '../harness.mjs';

test('values come back with their types', () => {
  const cycle = { map: new Map([[1n, new Set([/a/g])]]), date: new Date(1) };
  cycle.self = cycle;
  for (const value of [cycle, 'é😀', Buffer.from('ab'), Float64Array.of(1.5, -0), new Uint8Array(0), new RangeError('a')]) {
    deepEqual(v8.deserialize(v8.serialize(value)), value);
  }
});

test("a view has Node's encoding, with only the bytes that it shows", () => {
  equal(v8.serialize(Buffer.from('ab')).toString('hex'), 'ff0f5c0a026162');
  equal(v8.serialize(Uint16Array.of(1, 2).subarray(1)).toString('hex'), 'ff0f5c04020200');
});

test('what cannot be written, and bytes that cannot be read, throw', () => {
  for (const value of [() => {}, Symbol(), new SharedArrayBuffer(1)]) throws(() => v8.serialize(value), { message: /could not be cloned/ });
  const malformed = ['', 'ff', 'ff7f', 'ff0f', 'ff0f5c0aff7f', 'ff0f5c6300', 'ff0f7500', 'ff0f7700', 'ff0f7400', 'ff0f7000', 'ff0f5e05', 'ff0f41ffffffff0f', 'ff0f42ffffffff0f'];
  for (const hex of [...malformed, `ff0f${'4101'.repeat(100_000)}`]) throws(() => v8.deserialize(Buffer.from(hex, 'hex')), { name: /Error$/ });
  throws(() => v8.deserialize('ff0f'), { code: 'ERR_INVALID_ARG_TYPE' });
});

test('heap statistics add up', () => {
  const heap = v8.getHeapStatistics();
  equal(0 < heap.used_heap_size && heap.used_heap_size <= heap.total_heap_size && heap.total_heap_size < heap.heap_size_limit, true);
  equal(v8.getHeapSpaceStatistics().find((space) => space.space_name === 'old_space').space_used_size > 0, true);
});
