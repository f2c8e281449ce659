// One worker in each state that a dump can show.

import { Worker } from 'node:worker_threads';
import { runtime } from 'isoproc';

const WORKERS = {
  listens: "require('node:worker_threads').parentPort.on('message', () => {})",
  sleeps: 'setTimeout(() => {}, 1e6)',
  waits: 'Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0)',
  spins: 'for (;;);',
};
await Promise.all(Object.entries(WORKERS).map(([name, source]) => new Promise((resolve) => {
  new Worker(source, { eval: true, name }).once('online', resolve);
})));
for (const enough = runtime.stats().preemptions + 20; runtime.stats().preemptions < enough; ) {
  await new Promise((resolve) => setTimeout(resolve, 5));
}
console.log('ready');
