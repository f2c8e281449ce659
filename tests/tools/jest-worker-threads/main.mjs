import { text } from 'node:stream/consumers';
import { Worker } from 'jest-worker';

const farm = new Worker(`${import.meta.dirname}/task.cjs`, { enableWorkerThreads: true, numWorkers: 3 });
const output = text(farm.getStdout());
const squares = await Promise.all(Array.from({ length: 100 }, (_, index) => farm.square(index)));
console.log(squares.reduce((sum, square) => sum + square));
await farm.greet('threads');
console.log(await farm.fail().catch((error) => `${error.name}: ${error.message}`));
console.log(await farm.end());
console.log((await output).trim());
