import { getEventListeners } from 'node:events';
import timers from 'node:timers';
import { scheduler, setImmediate, setInterval, setTimeout } from 'node:timers/promises';
import { deepEqual, equal, rejects, test } from '../harness.mjs';

test('each timer gives its value, and lets go of its signal', async () => {
  const { signal } = new AbortController();
  const values = [await setTimeout(1, 'a', { signal }), await setImmediate('b', { signal }), await scheduler.yield()];
  for await (const value of setInterval(1, 'c', { signal })) if (values.push(value) === 5) break;
  deepEqual(values, ['a', 'b', undefined, 'c', 'c']);
  equal(getEventListeners(signal, 'abort').length, 0);
  equal(timers.setTimeout, globalThis.setTimeout);
});

test('an abort rejects, and leaves nothing to keep the program alive', async () => {
  const controller = new AbortController();
  const options = { signal: controller.signal };
  const waits = [setTimeout(1e9, 0, options), setImmediate(0, options), setInterval(1e9, 0, options).next(), scheduler.wait(1e9, options)];
  controller.abort('why');
  waits.push(setTimeout(1e9, 0, options));
  await Promise.all(waits.map((wait) => rejects(wait, { name: 'AbortError', cause: 'why' })));
  void setTimeout(1e9, 0, { ref: false });
});

test('bad arguments reject', async () => {
  for (const options of [null, { signal: 1 }, { ref: 1 }]) await rejects(setTimeout(1, 0, options), { code: 'ERR_INVALID_ARG_TYPE' });
});
