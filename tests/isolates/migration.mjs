// Workers do work that V8 ties to a thread's stack, over many turns and preemptions, and check every result.

import { readlinkSync } from 'node:fs';
import { Worker, isMainThread, parentPort } from 'node:worker_threads';
import { runtime } from 'isoproc';
import { equal } from '../js/harness.mjs';

// (module (import "m" "f" (func (result i32))) (func (export "g") (result i32) call 0 i32.const 1 i32.add))
const WASM = 'AGFzbQEAAAABBQFgAAF/AgcBAW0BZgAAAwIBAAcFAQFnAAEKCQEHABAAQQFqCw==';

function overflow() {
  const down = () => down() + 1;
  try {
    return down();
  } catch (error) {
    return error.name;
  }
}

function churnHeap(kept) {
  for (let n = 0; n < 20_000; n++) kept[n % 500] = { n, text: `${n}` };
  return kept.every(({ n, text }) => text === `${n}`);
}

if (isMainThread) {
  const ask = (worker) => new Promise((resolve, reject) => worker.once('message', resolve).once('error', reject).postMessage(0));
  const threadsOf = new Map(Array.from({ length: 12 }, () => [new Worker(new URL(import.meta.url)), new Set()]));
  const isDone = ({ steals, migrations, preemptions }) =>
    threadsOf.values().every((threads) => threads.size > 2) && steals > 0 && migrations > 100 && preemptions > 20;
  for (let round = 0; round < 30 || !isDone(runtime.stats()); round++) {
    await Promise.all(threadsOf.entries().map(async ([worker, threads]) => threads.add(await ask(worker.removeAllListeners('error')))));
  }
  await Promise.all(threadsOf.keys().map((worker) => worker.terminate()));
  console.log('every worker ran on several threads');
} else {
  const module = new WebAssembly.Module(Uint8Array.fromBase64(WASM));
  const plain = new WebAssembly.Instance(module, { m: { f: () => 1 } }).exports.g;
  // Its wasm stack is suspended in one turn and resumed in another.
  const f = new WebAssembly.Suspending(() => new Promise((resolve) => setTimeout(resolve, 1, 41)));
  const suspending = WebAssembly.promising(new WebAssembly.Instance(module, { m: { f } }).exports.g);
  const kept = [];
  let round = 0;
  parentPort.on('message', async () => {
    equal(await suspending(), 42);
    equal(overflow(), 'RangeError');
    for (const end = performance.now() + (++round % 10 === 0 ? 15 : 0); equal(churnHeap(kept), true), performance.now() < end; );
    equal(plain(), 2);
    parentPort.postMessage(readlinkSync('/proc/thread-self'));
  });
}
