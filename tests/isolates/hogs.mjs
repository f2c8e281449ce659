// On one P, the main isolate hears from each worker only if that worker's endless code is made to give way.

import { Worker, isMainThread, parentPort, workerData } from 'node:worker_threads';
import { runtime } from 'isoproc';

const wasm = (base64, imports) => new WebAssembly.Instance(new WebAssembly.Module(Uint8Array.fromBase64(base64)), imports).exports.f;

const HOGS = {
  loop() {
    for (;;);
  },
  regex: () => /^(\d+\d*)*$/.test(`${'7'.repeat(60)}x`),
  async microtasks() {
    for (;;) await null;
  },
  // (func (export "f") (loop (br 0)))
  wasm: () => wasm('AGFzbQEAAAABBAFgAAADAgEABwUBAWYAAAoJAQcAA0AMAAsL')(),
  // (memory 1 1 shared) (func (export "f") (drop (memory.atomic.wait32 (i32.const 0) (i32.const 0) (i64.const -1))))
  wasmWait: () => wasm('AGFzbQEAAAABBAFgAAADAgEABQQBAwEBBwUBAWYAAAoPAQ0AQQBBAEJ//gECABoL')(),
  bigint() {
    for (;;) (7n ** 100_000_000n).toString();
  },
  // It cannot even be terminated, so it comes last.
  deaf: () => Array.prototype.lastIndexOf.call({ length: 2 ** 53 - 1 }, 1),
};

if (isMainThread) {
  for (const name of Object.keys(HOGS)) {
    const worker = new Worker(new URL(import.meta.url), { workerData: name });
    await new Promise((resolve, reject) => worker.once('message', resolve).once('error', reject));
    for (let turn = 0; turn < 3; turn++) await new Promise((resolve) => setTimeout(resolve, 15));
    if (name !== 'deaf') await worker.terminate();
  }
  const { preemptions, retakes } = runtime.stats();
  console.log(Object.keys(HOGS).join(' '));
  if (preemptions > 0 && retakes > 0) console.log('both levels were used');
  process.exit();
} else {
  parentPort.postMessage('starting');
  await HOGS[workerData]();
  throw new Error(`${workerData} ended`);
}
