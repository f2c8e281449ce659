import { threadId } from 'node:worker_threads';
import { go } from 'isoproc';
import { equal, rejects, test } from '../harness.mjs';
import { sleep } from './fixtures/cells.mjs';

const settings = { maxIsolates: 1, resourceLimits: { maxOldGenerationSizeMb: 16 } };
go.configure(settings);

async function fib(n) {
  return n < 2 ? n : (await Promise.all([go(fib, n - 1), go(fib, n - 2)])).reduce((a, b) => a + b);
}

test('the pool keeps to its size, however long tasks wait', async () => {
  const tasks = Array.from({ length: 5 }, () => go.with({ timeout: 60_000 })(async () => (await sleep(50), threadId)));
  equal(new Set(await Promise.all([...tasks, go(() => threadId)])).size, 1);
});

test('children share the isolate of a parent that can be cancelled', async () => {
  const results = await Promise.all([5, 6, 7].map((n) => go.with({ timeout: 60_000 })(fib, n)));
  equal(`${results}`, '5,8,13');
});

test('maps and groups inside tasks finish in a full pool', async () => {
  const inner = (n) => Array.fromAsync(go.map([n, n], (x, index) => x + index));
  equal(`${await go(inner, 1)}`, '1,2');
  const group = go.group();
  group.go(() => Array.fromAsync(go.map([10, 20], (n) => Array.fromAsync(go.map([n], (x) => -x)))));
  equal(`${await group.wait()}`, '-10,-20');
});

test('an isolate keeps to its heap', async () => {
  const hoard = () => Array.from({ length: 2000 }, () => Array.from({ length: 10_000 }, () => 0.5)).length;
  await rejects(go(hoard), { code: 'ERR_WORKER_OUT_OF_MEMORY' });
  equal(await go(() => 1), 1);
});

test('the same settings may be given again', () => go.configure(settings));
