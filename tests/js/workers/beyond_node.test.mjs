// Where isoproc promises more than Node, which fails these tests or aborts.

import { deepEqual, equal, test, throws } from '../harness.mjs';
import { next, run, start } from './helpers.mjs';

test('a worker for which V8 would abort ends alone', async () => {
  for (const source of ["'x'.repeat(2 ** 28).split('')", 'new Array(2 ** 25).fill(0.5).concat(new Array(2 ** 25).fill(0.5))']) {
    const { errors, code } = await run(source, { resourceLimits: { maxOldGenerationSizeMb: 8 } });
    deepEqual([errors.map((error) => error.code), code], [['ERR_WORKER_OUT_OF_MEMORY'], 1], source);
  }
  equal((await run('')).code, 0);
});

test('a limit that cannot be kept is refused', () => {
  for (const resourceLimits of [{ maxOldGenerationSizeMb: -1 }, { stackSizeMb: 1e6 }, { codeRangeSizeMb: NaN }]) {
    throws(() => start('', { resourceLimits }), { code: 'ERR_OUT_OF_RANGE' });
  }
});

/** A worker that has ended before its parent listens. */
function finished(source) {
  const done = new Int32Array(new SharedArrayBuffer(4));
  const worker = start(`${source}; Atomics.store(threads.workerData, 0, 1); Atomics.notify(threads.workerData, 0)`, { workerData: done });
  Atomics.wait(done, 0, 0);
  Atomics.wait(done, 0, 1, 50);
  return worker;
}

test('the last messages of a worker can be awaited one by one', async () => {
  const worker = finished('post(1); post(2)');
  deepEqual([await next(worker), await next(worker), await next(worker, 'exit')], [1, 2, 0]);
});

test('one that is too deep for its parent is a messageerror', async () => {
  const worker = finished('let deep = []; for (let level = 0; level < 12000; level++) deep = [deep]; post(deep)');
  equal((await next(worker, 'messageerror')).name, 'RangeError');
});
