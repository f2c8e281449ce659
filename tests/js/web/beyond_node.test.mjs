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

test('a stream cannot be transferred, and stays usable', () => {
  const stream = new ReadableStream();
  throws(() => structuredClone(stream, { transfer: [stream] }), { name: 'DataCloneError' });
  equal(stream.locked, false);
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

test('what is missing says so', () => {
  throws(() => performance.eventLoopUtilization(), { code: 'ERR_UNSUPPORTED_OPERATION' });
});
