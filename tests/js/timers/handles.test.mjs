import { deepEqual, test } from '../harness.mjs';

test('a timer says whether it is over', async () => {
  const [cleared, immediate] = [setTimeout(() => {}, 1e6), setImmediate(() => {})];
  const seen = [cleared._destroyed, immediate._destroyed];
  clearTimeout(cleared);
  const fired = setTimeout(() => seen.push(fired._destroyed));
  await new Promise((resolve) => setTimeout(() => setImmediate(resolve), 2));
  deepEqual([...seen, cleared._destroyed, fired._destroyed, immediate._destroyed], [false, false, false, true, true, true]);
});
