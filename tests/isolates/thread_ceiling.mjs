// More hogs than there may be threads. Older workers still answer, and the main isolate can read files and end them.

import { readFile } from 'node:fs/promises';
import { Worker } from 'node:worker_threads';
import { runtime } from 'isoproc';

const echo = new Worker("const { parentPort } = require('node:worker_threads'); parentPort.on('message', (m) => parentPort.postMessage(m))", { eval: true });
const askEcho = () => new Promise((resolve) => echo.once('message', resolve).postMessage(true));
await askEcho();

const hogs = Array.from({ length: 40 }, () => new Worker('for (;;);', { eval: true }));
const polite = new Worker("require('node:worker_threads').parentPort.postMessage('answered')", { eval: true });
const answer = new Promise((resolve) => polite.once('message', resolve));
while (runtime.stats().preemptions < 60) await readFile(import.meta.filename);
console.log((await askEcho()) && runtime.stats().threads <= 16);
await echo.terminate();
console.log((await Promise.all(hogs.map((hog) => hog.terminate()))).length, 'ended');
console.log(await answer);
