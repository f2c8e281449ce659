import { promiseHooks } from 'node:v8';
import { deepEqual, test, throws } from '../harness.mjs';

test('hooks see a promise from its making to its end, until they are stopped', async () => {
  const parent = Promise.resolve();
  const seen = [];
  let child;
  const note = (kind) => (promise) => void (promise === child && seen.push(kind));
  const stop = promiseHooks.createHook({
    init: (promise, from) => void (from === parent && (child = promise)),
    before: note('before'),
    after: note('after'),
    settled: note('settled'),
  });
  await parent.then(() => seen.push('callback'));
  stop();
  await parent.then(() => {});
  deepEqual(seen, ['before', 'callback', 'settled', 'after']);
  throws(() => promiseHooks.onInit(async () => {}), { code: 'ERR_INVALID_ARG_TYPE' });
});
