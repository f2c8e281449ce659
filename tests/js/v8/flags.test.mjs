import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { equal, test } from '../harness.mjs';

test('--expose-gc gives new contexts a gc', async () => {
  equal(runInNewContext('typeof gc'), 'undefined');
  setFlagsFromString('--expose_gc');
  const gc = runInNewContext('gc');
  setFlagsFromString('--no-expose-gc');
  equal(runInNewContext('typeof gc'), 'undefined');
  const weak = new WeakRef({});
  await new Promise(setImmediate);
  gc();
  equal(weak.deref(), undefined);
});
