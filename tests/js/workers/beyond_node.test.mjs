// Where isoproc promises more than Node, which fails these tests or aborts.

import { receiveMessageOnPort } from 'node:worker_threads';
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

test('a port that is sent to itself closes its channel', async () => {
  const { port1, port2 } = new MessageChannel();
  port1.postMessage(null, [port2]);
  await next(port1.on('message', () => {}), 'close');
  equal(receiveMessageOnPort(port1), undefined);
});

test('messages that have arrived outlast `close`, until its event', async () => {
  const filled = () => {
    const { port1, port2 } = new MessageChannel();
    for (const value of [1, 2, 3]) port2.postMessage(value);
    return [port1, port2];
  };
  const seen = [];
  const [drained] = filled();
  drained.on('message', (value) => seen.push(value)).close();
  deepEqual(receiveMessageOnPort(drained), { message: 1 });
  throws(() => structuredClone(drained, { transfer: [drained] }), { name: 'DataCloneError' });
  await next(drained, 'close');
  equal(receiveMessageOnPort(drained), undefined);

  const [port, peer] = filled();
  port.on('message', (value) => {
    seen.push(value);
    port.close();
    port.postMessage('too late');
  });
  await next(peer.on('message', (value) => seen.push(value)), 'close');
  deepEqual(seen, [1, 2, 3]);
});

test('a worker can be asked about its heap before it has started', async () => {
  const worker = start('for (;;);');
  equal((await worker.getHeapStatistics()).number_of_native_contexts, 1);
  await worker.terminate();
});
