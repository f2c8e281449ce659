import { text } from 'node:stream/consumers';
import { locks, postMessageToThread } from 'node:worker_threads';
import { deepEqual, equal, rejects, test } from '../harness.mjs';
import { next, start } from './helpers.mjs';

const STAY = "threads.parentPort.on('message', () => {});";

test('a thread can message one that is neither its parent nor its child', async () => {
  const target = start(`${STAY} process.on('workerMessage', (value, source) => post([value, source])); post()`);
  await next(target);
  const sender = start(`${STAY} threads.postMessageToThread(${target.threadId}, 'hello')`);
  deepEqual(await next(target), ['hello', sender.threadId]);
  await rejects(postMessageToThread(sender.threadId, 1), { code: 'ERR_WORKER_MESSAGING_FAILED' });
  await rejects(postMessageToThread(0, 1), { code: 'ERR_WORKER_MESSAGING_SAME_THREAD' });
  await Promise.all([target.terminate(), sender.terminate()]);
});

test("a worker's output includes that of its own workers", async () => {
  const worker = start(`console.log('child'); new threads.Worker("console.log('grandchild')", { eval: true })`, { stdout: true });
  equal(await text(worker.stdout), 'child\ngrandchild\n');
});

test('a worker has output streams without asking for them', async () => {
  const worker = start("threads.parentPort.once('message', () => console.error('late'))");
  equal(worker.stdin, null);
  worker.stderr.unpipe();
  const heard = text(worker.stderr);
  worker.postMessage(1);
  equal(await heard, 'late\n');
});

test('shared requests run together, and in order with exclusive ones', async () => {
  const log = [];
  const hold = (name, mode) =>
    locks.request('order', { mode }, async (lock) => {
      log.push(`+${name} ${lock.mode}`);
      await new Promise((resolve) => setTimeout(resolve, name === 'a' ? 20 : 40));
      log.push(`-${name}`);
      return name;
    });
  deepEqual(await Promise.all([hold('a', 'shared'), hold('b', 'shared'), hold('c', 'exclusive')]), ['a', 'b', 'c']);
  deepEqual(log, ['+a shared', '+b shared', '-a', '-b', '+c exclusive', '-c']);
});

test('a worker holds its lock until it ends', async () => {
  const worker = start(`${STAY} navigator.locks.request('held', () => new Promise(() => post()))`);
  await next(worker);
  equal(await locks.request('held', { ifAvailable: true }, (lock) => lock), null);
  const waiting = navigator.locks.request('held', (lock) => lock.name);
  const keepAlive = setInterval(() => {}, 1000);
  await worker.terminate();
  equal(await waiting, 'held');
  clearInterval(keepAlive);
  deepEqual(await locks.query(), { held: [], pending: [] });
});

test('a lock can be stolen, and a wait for one aborted', async () => {
  const held = Promise.withResolvers();
  const first = rejects(locks.request('stolen', () => new Promise(held.resolve)), { name: 'AbortError' });
  await held.promise;
  const controller = new AbortController();
  const second = rejects(locks.request('stolen', { signal: controller.signal }, () => {}), { message: 'gave up' });
  controller.abort(new Error('gave up'));
  equal(await locks.request('stolen', { steal: true }, () => 'mine'), 'mine');
  await Promise.all([first, second]);
  await rejects(locks.request('-reserved', () => {}), { name: 'NotSupportedError' });
});
