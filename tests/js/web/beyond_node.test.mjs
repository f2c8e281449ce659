// Where isoproc differs from Node on purpose.

import { deepEqual, equal, test, throws } from '../harness.mjs';

test('reportError raises an uncaught exception, and returns', () => {
  const seen = [];
  process.once('uncaughtException', (error) => seen.push(error));
  reportError('oops');
  deepEqual(seen, ['oops']);
  throws(() => reportError(), { code: 'ERR_MISSING_ARGS' });
});

test('PromiseRejectionEvent', () => {
  const promise = Promise.resolve();
  const event = new PromiseRejectionEvent('unhandledrejection', { promise, reason: 1, cancelable: true });
  deepEqual([event.promise === promise, event.reason, event.cancelable], [true, 1, true]);
  throws(() => new PromiseRejectionEvent('unhandledrejection', {}), { name: 'TypeError' });
});

test('a locked stream is not transferred, and nor is the rest of its list', () => {
  const locked = new ReadableStream();
  locked.getReader();
  const buffer = new ArrayBuffer(8);
  throws(() => structuredClone(locked, { transfer: [buffer, locked] }), { name: 'DataCloneError' });
  equal(buffer.byteLength, 8);
});

test('resources that do not fit wait for a listener to make room', async () => {
  performance.setResourceTimingBufferSize(1);
  const full = new Promise((resolve) => (performance.onresourcetimingbufferfull = () => resolve(performance.clearResourceTimings())));
  for (const url of ['first', 'second']) {
    performance.markResourceTiming({ startTime: 1, endTime: 3, encodedBodySize: 5 }, url, 'fetch', globalThis, '', {}, 200);
  }
  await full;
  await new Promise(setImmediate);
  deepEqual(performance.getEntriesByType('resource').map((entry) => [entry.name, entry.duration, entry.transferSize]), [['second', 2, 305]]);
});
