import { open } from 'node:fs/promises';
import { readFileSync } from 'node:fs';
import { createHistogram } from 'node:perf_hooks';
import { createContext, runInContext } from 'node:vm';
import { moveMessagePortToContext } from 'node:worker_threads';
import { deepEqual, equal, rejects, test, throws } from '../harness.mjs';
import { next, run, start } from './helpers.mjs';

const moved = (value) => structuredClone(value, { transfer: [value] });

test('a worker reads a transferred ReadableStream to its end', async () => {
  const stream = ReadableStream.from(Array.from({ length: 500 }, (_, index) => ({ index })));
  const result = run('Array.fromAsync(threads.workerData).then((all) => post([all.length, all[499]]))', { workerData: stream, transferList: [stream] });
  equal(stream.locked, true);
  deepEqual((await result).messages, [[500, { index: 499 }]]);
});

test('a worker writes to a transferred WritableStream', async () => {
  const chunks = [];
  const closed = Promise.withResolvers();
  const stream = new WritableStream({ write: (chunk) => void chunks.push(chunk), close: closed.resolve });
  const worker = start("ReadableStream.from(['a', 'b', 'c']).pipeTo(threads.workerData)", { workerData: stream, transferList: [stream] });
  await closed.promise;
  deepEqual(chunks, ['a', 'b', 'c']);
  await worker.terminate();
});

test('a TransformStream is transferred with both its sides', async () => {
  const doubler = moved(new TransformStream({ transform: (chunk, controller) => controller.enqueue(chunk * 2) }));
  equal(doubler instanceof TransformStream, true);
  deepEqual(await Array.fromAsync(ReadableStream.from([1, 2]).pipeThrough(doubler)), [2, 4]);
});

test('errors and cancellations cross', async () => {
  const failing = moved(new ReadableStream({ pull: (controller) => controller.error(new RangeError('broken')) }));
  await rejects(failing.getReader().read(), { name: 'RangeError', message: 'broken' });
  const keepAlive = setInterval(() => {}, 1000);
  const cancelled = Promise.withResolvers();
  await moved(new ReadableStream({ cancel: cancelled.resolve })).cancel('enough');
  equal(await cancelled.promise, 'enough');
  clearInterval(keepAlive);
});

test('a locked stream is not transferred', () => {
  const locked = new ReadableStream();
  locked.getReader();
  throws(() => moved(locked), { name: 'DataCloneError' });
});

test('a FileHandle keeps its position, and outlives the worker that sent it', async () => {
  const worker = start(`(async () => {
    const file = await require('node:fs/promises').open(threads.workerData);
    await file.read(Buffer.alloc(7), 0, 7);
    threads.parentPort.postMessage(file, [file]);
    post(file.fd);
  })()`, { workerData: import.meta.filename });
  const messages = [];
  await next(worker.on('message', (message) => messages.push(message)), 'exit');
  const [file, oldFd] = messages;
  equal(oldFd, -1);
  equal(await file.readFile('utf8'), readFileSync(import.meta.filename, 'utf8').slice(7));
  await file.close();
});

test('a FileHandle that is in use stays where it is', async () => {
  const file = await open(import.meta.filename);
  const reading = file.readFile();
  throws(() => moved(file), { name: 'DataCloneError' });
  equal((await reading).length > 0, true);
  await file.close();
});

test("a histogram's clone shares its counts", async () => {
  const histogram = createHistogram();
  for (const value of [1, 2049, 5e9]) histogram.record(value);
  const before = histogram.toJSON();
  deepEqual(structuredClone(histogram).toJSON(), before);
  await run('for (let count = 0; count < 7; count++) threads.workerData.record(100)', { workerData: histogram });
  deepEqual([histogram.count, histogram.percentile(50), histogram.max], [10, 100, before.max]);
});

test('a port that is moved to a context gets messages of that context', async () => {
  const { port1, port2 } = new MessageChannel();
  const context = createContext();
  context.port = moveMessagePortToContext(port1, context);
  runInContext('port.onmessage = ({ data }) => port.postMessage([data.list instanceof Array, data.list[0]]); port.start()', context);
  port2.postMessage({ list: [7] });
  deepEqual(await next(port2), [true, 7]);
  port2.close();
});
