// Workers that end, or wake others, at the worst moments for the scheduler.

import { Worker } from 'node:worker_threads';

const start = (source, workerData) => new Worker(source, { eval: true, workerData });
const next = (worker, event) => new Promise((resolve) => worker.once(event, resolve));
const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

// Each makes V8 trap, and costs a thread.
for (let n = 0; n < 4; n++) console.log((await next(start("'x'.repeat(2 ** 28).split('')"), 'error')).code);

// The termination often lands inside V8's call to the rejection hook.
for (let n = 0; n < 30; n++) {
  const worker = start('for (;;) Promise.reject(1).catch(() => {})');
  await next(worker, 'online');
  await pause(2);
  await worker.terminate();
}
console.log('terminated');

// The sort answers no interrupt, so the notifier has no P when V8, holding its futex lock, wakes this isolate.
const cell = new Int32Array(new SharedArrayBuffer(4));
const others = [
  start('for (;;);'),
  start(`const numbers = new Float64Array(1e6);
    for (;;) Atomics.notify(require('node:worker_threads').workerData, numbers.map(Math.random).sort().length * 0);`, cell),
];
for (let n = 0; n < 5; n++) await Atomics.waitAsync(cell, 0, 0).value;
await Promise.all(others.map((worker) => worker.terminate()));
console.log('notified');
