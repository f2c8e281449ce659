import { expose } from 'comlink';

class Counter {
  constructor(value) {
    this.value = value;
  }

  add(amount, callback) {
    this.value += amount;
    return callback(this.value);
  }

  sum(bytes) {
    return bytes.reduce((sum, byte) => sum + byte);
  }

  fail() {
    throw new Error('broken');
  }
}

if (globalThis.postMessage) expose(Counter);
else expose(Counter, (await import('comlink/dist/esm/node-adapter.mjs')).default((await import('node:worker_threads')).parentPort));
