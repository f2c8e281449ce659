import { text } from 'node:stream/consumers';
import { deepEqual, equal, rejects, test } from '../harness.mjs';
import { next, start } from './helpers.mjs';

const LISTEN = "threads.parentPort.on('message', (source) => post(eval(source)));";

async function ask(worker, source) {
  worker.postMessage(source);
  return next(worker);
}

test('a worker that never yields can be measured', async () => {
  const worker = start('globalThis.kept = new Array(2e6).fill(0.5); post(); for (;;);');
  await next(worker);
  equal((await worker.getHeapStatistics()).used_heap_size > 16e6, true);
  const before = await worker.cpuUsage();
  const utilization = worker.performance.eventLoopUtilization();
  while ((await worker.cpuUsage(before)).user < 20_000) await new Promise((resolve) => setTimeout(resolve, 5));
  equal(worker.performance.eventLoopUtilization(utilization).utilization, 1);
  await worker.terminate();
  for (const method of ['cpuUsage', 'getHeapStatistics', 'getHeapSnapshot', 'startCpuProfile']) {
    await rejects(worker[method](), { code: 'ERR_WORKER_NOT_RUNNING' });
  }
});

test('waiting counts as idle, and running as active', async () => {
  await new Promise((resolve) => setTimeout(resolve));
  const first = performance.eventLoopUtilization();
  await new Promise((resolve) => setTimeout(resolve, 200));
  const second = performance.eventLoopUtilization();
  equal(second.idle > first.idle, true);
  const { idle, utilization } = performance.eventLoopUtilization(second);
  deepEqual([idle, utilization], [0, 1]);
});

test('profiles and snapshots name what the worker has run and kept', async () => {
  const worker = start(`${LISTEN}
    function spinner() { for (const end = Date.now() + 200; Date.now() < end; ) for (let i = 0; i < 1e5; i++); }
    class KeptThing {}
    function allocator() { globalThis.kept = Array.from({ length: 2e5 }, () => new KeptThing()); }`);
  await next(worker, 'online');
  const cpu = await worker.startCpuProfile();
  await ask(worker, 'spinner()');
  const { nodes, samples, timeDeltas } = JSON.parse(await cpu.stop());
  equal(nodes.some((node) => node.callFrame.functionName === 'spinner'), true);
  equal(samples.length, timeDeltas.length);

  const heap = await worker.startHeapProfile();
  await ask(worker, 'allocator()');
  const total = (node) => node.children.reduce((sum, child) => sum + total(child), node.selfSize);
  const find = (node) => (node.callFrame.functionName === 'allocator' ? node : node.children.map(find).find(Boolean));
  equal(total(find(JSON.parse(await heap.stop()).head)) > 1e6, true);

  await ask(worker, 'kept.length = 1');
  equal(JSON.parse(await text(await worker.getHeapSnapshot())).strings.includes('KeptThing'), true);
  await worker.terminate();
});
