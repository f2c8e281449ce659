import { proxy, transfer, wrap } from 'comlink';

// Node has no global Worker, and there the expected output is made through comlink's adapter.
const url = new URL('./counter.mjs', import.meta.url);
const worker = globalThis.Worker ? new Worker(url, { type: 'module' }) : new (await import('node:worker_threads')).Worker(url);
const Counter = wrap(globalThis.Worker ? worker : (await import('comlink/dist/esm/node-adapter.mjs')).default(worker));

const counter = await new Counter(40);
await counter.add(2, proxy((value) => console.log('called back with', value)));
const bytes = new Uint8Array([1, 2, 3]);
console.log(await counter.sum(transfer(bytes, [bytes.buffer])), bytes.length);
console.log(await counter.fail().catch((error) => error.message));
worker.terminate();
