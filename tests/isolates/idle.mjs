// 5,000 workers answer twice, and then stay alive.

import { Worker, isMainThread, parentPort } from 'node:worker_threads';

if (isMainThread) {
  const workers = Array.from({ length: 5000 }, () => new Worker(new URL(import.meta.url)));
  const askAll = () => Promise.all(workers.map((worker, n) => new Promise((resolve, reject) => {
    worker.once('message', resolve).once('error', reject).postMessage(n);
  })));
  await askAll();
  console.log((await askAll()).filter((answer, n) => answer === n + 1).length, 'answered');
} else {
  parentPort.on('message', (n) => parentPort.postMessage(n + 1));
}
