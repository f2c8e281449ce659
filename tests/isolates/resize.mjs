// Changes the number of Ps all the time, while workers spin, sleep and answer.

import { Worker, isMainThread, parentPort } from 'node:worker_threads';
import { runtime } from 'isoproc';

if (isMainThread) {
  console.log(runtime.maxProcs(1), runtime.maxProcs());
  const hogs = [1, 2].map(() => new Worker('for (;;);', { eval: true }));
  let step = 0;
  const resizing = setInterval(() => runtime.maxProcs([8, 1, 5, 2][step++ % 4]), 2);
  let timers = 0;
  await Promise.all(Array.from({ length: 20 }, () => new Promise((resolve, reject) => {
    new Worker(new URL(import.meta.url)).on('message', () => timers++).on('exit', resolve).on('error', reject);
  })));
  clearInterval(resizing);
  await Promise.all(hogs.map((hog) => hog.terminate()));
  console.log(timers, 'timers');
  const codeOf = (count) => Promise.try(runtime.maxProcs, count).catch((error) => error.code);
  console.log(...(await Promise.all([0, 1.5, '2'].map(codeOf))));
} else {
  for (let n = 0; n < 100; n++) {
    await new Promise((resolve) => setTimeout(resolve, 1 + (n % 3)));
    parentPort.postMessage(n);
  }
}
