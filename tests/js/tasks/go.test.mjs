import path, { basename as base } from 'node:path';
import { threadId } from 'node:worker_threads';
import { chan, go, runtime } from 'isoproc';
import { deepEqual, equal, rejects, test, throws } from '../harness.mjs';
import * as library from './fixtures/library.mjs';

const double = (n) => n * 2;
function quadruple(n) {
  return double(double(n));
}
class Point {
  #x = 1;
  static origin = new Point();
  length() {
    return this.#x;
  }
}
async function fib(n) {
  if (n < 2) return n;
  const [a, b] = await Promise.all([go(fib, n - 1), go((m) => fib(m), n - 2)]);
  return a + b;
}

test('a task sees the imports and the functions of its module', async () => {
  const results = await Promise.all([
    go((a, b) => a + b, 1, 2),
    go(quadruple, 1),
    go(() => [base('/a/b'), path.sep, library.add(1, 1), library.default]),
    go(() => Point.origin.length()),
    go(async () => (await import('./fixtures/library.mjs')).add(2, 3)),
    go(() => import.meta.url),
    go(() => typeof window),
    go({ async method(factor) { return factor; } }.method, 7),
    go(function again(n) { return n === 0 ? 'done' : again(n - 1); }, 3),
    go(new Function('n', 'return n + 1'), 8),
    go(() => { try { throw 1; } catch (factor) { for (const performance of [factor]) return { performance }.performance; } }),
  ]);
  deepEqual(results, [3, 4, ['b', '/', 2, 'a default'], 1, 5, import.meta.url, 'undefined', 7, 'done', 9, 1]);
});

test('what is no function, and an unknown option, are refused', () => {
  throws(() => go(Point), { message: /class/ });
  throws(() => go('double'), { code: 'ERR_INVALID_ARG_TYPE' });
  throws(() => go.with({ timeuot: 1 }), { code: 'ERR_INVALID_ARG_VALUE' });
});

test('an error keeps its type, name, code, cause and place', async () => {
  const here = Number(/:(\d+):\d+\)?$/m.exec(new Error().stack)[1]);
  const error = await go(() => { throw Object.assign(new RangeError('no', { cause: new Error('why') }), { name: 'Mine', code: 'E' }); }).catch((e) => e);
  deepEqual([error instanceof RangeError, error.name, error.code, error.cause.message], [true, 'Mine', 'E', 'why']);
  equal(error.stack.includes(`${import.meta.url}:${here + 1}:54`), true, error.stack);
  await rejects(go(() => new WeakRef({})), { code: 'ERR_INVALID_TASK', message: /'result' is a WeakRef/ });
  await rejects(go(() => process.exit(3)), { code: 'ERR_TASK_LOST' });
});

test('tasks that start tasks do not exhaust the pool', async () => {
  equal(await go(fib, 12), 144);
});

test('a Buffer stays one, a view travels alone, and a transfer moves', async () => {
  const large = Buffer.alloc(1 << 20, 'ab');
  const seen = await go((bytes, floats) => [bytes, bytes.buffer.byteLength, floats], large.subarray(1, 4), new Float32Array([1, 2]).subarray(1));
  deepEqual(seen, [Buffer.from('bab'), 3, new Float32Array([2])]);
  equal(await go.with({ transfer: [large.buffer] })((bytes) => bytes.length, large), 1 << 20);
  equal(large.length, 0);
  const shared = new Int32Array(new SharedArrayBuffer(8));
  await go((cell) => cell.fill(5), shared.subarray(1));
  deepEqual([...shared], [0, 5]);
});

test('a task does not wait behind hogs', async () => {
  const stop = new Int32Array(new SharedArrayBuffer(4));
  const hogs = Array.from({ length: Math.min(runtime.maxProcs(), 2) + 1 }, () => go((cell) => { while (!Atomics.load(cell, 0)); }, stop));
  await go((cell) => Atomics.store(cell, 0, 1), stop);
  equal((await Promise.all(hogs)).length, hogs.length);
});

test('cancelling stops a task and spares the others', async () => {
  const [gate, started] = [chan(), chan()];
  const bystander = go((input) => input.recv(), gate);
  await rejects(go.with({ timeout: 20 })(() => { for (;;); }), { name: 'TimeoutError' });
  const controller = new AbortController();
  const cancelled = go.with({ signal: controller.signal })(async (ready, input) => (await ready.send(), input.recv()), started, gate);
  await started.recv();
  controller.abort(new Error('enough'));
  await rejects(cancelled, { message: 'enough' });
  await rejects(go.with({ signal: controller.signal })(double, 1), { message: 'enough' });
  await gate.send('kept');
  equal(await bystander, 'kept');
  equal(await go.with({ timeout: 60_000 })(double, 1), 2);
});

test('tasks that stay are spread over the isolates', async () => {
  const previous = runtime.maxProcs(2);
  const [ids, done] = [chan(), chan()];
  const tasks = Array.from({ length: 8 }, () => go(async (out, end) => { await out.send(threadId); await end.recv().catch(() => {}); }, ids, done));
  const perIsolate = Map.groupBy(await Promise.all(tasks.map(() => ids.recv())), (id) => id);
  done.close();
  await Promise.all(tasks);
  runtime.maxProcs(previous);
  equal(perIsolate.values().every((group) => group.length <= 5), true, `${[...perIsolate.values()]}`);
});

test("a module's exports keep their state", async () => {
  const remote = await go.module('./fixtures/library.mjs');
  equal(await remote.add(2, 3), 5);
  equal(Math.max(...(await Promise.all(Array.from({ length: 100 }, () => remote.count())))) > 1, true);
  await rejects(remote.absent(), { message: /exports no function named 'absent'/ });
  throws(() => go.module('./absent.mjs'), { code: 'ERR_MODULE_NOT_FOUND' });
});

test('map keeps order, and reads only as far ahead as it may', async () => {
  let read = 0;
  async function* numbers() {
    for (;;) yield read++;
  }
  const seen = [];
  for await (const n of go.map(numbers(), async (n) => (await new Promise((resolve) => setTimeout(resolve, 3 - (n % 4))), n), { concurrency: 4 })) {
    equal(read <= n + 5, true);
    if (seen.push(n) === 12) break;
  }
  deepEqual(seen, [...Array(12).keys()]);
  deepEqual(await Array.fromAsync(go.map([1, 2], go.module('./fixtures/library.mjs').add)), [1, 3]);
  await rejects(Array.fromAsync(go.map([1, null, null], (n) => n.toFixed())), { name: 'TypeError' });
});

test('map gives a result without waiting for the next item', async () => {
  const input = chan(1);
  await input.send(1);
  for await (const n of go.map(input, double)) {
    if (n < 8) await input.send(n);
    else input.close();
  }
  equal(input.length, 0);
});

test('map withdraws its receive when it ends early', async () => {
  const input = chan(2);
  await input.send(1);
  const results = go.map(input, double);
  equal((await results.next()).value, 2);
  await results.return();
  await input.send(5);
  equal(await input.recv(), 5);
  const signal = AbortSignal.timeout(5);
  const alive = setTimeout(() => {}, 60_000);
  await rejects(Array.fromAsync(go.with({ signal }).map(input, double)), { name: 'TimeoutError' });
  clearTimeout(alive);
});

test('cancelling spares the send that a finished task left waiting', async () => {
  const previous = runtime.maxProcs(1);
  const output = chan();
  await go((out) => void out.send('kept'), output);
  await rejects(go.with({ timeout: 50 })(() => { for (;;); }), { name: 'TimeoutError' });
  equal(await output.recv(), 'kept');
  runtime.maxProcs(previous);
});

test('values that a cancelled task never took arrive in order, before the close', async () => {
  const [values, ready, controller] = [chan(8), chan(1), new AbortController()];
  const spinner = go.with({ signal: controller.signal })((input, out) => {
    for (let count = 0; count < 3; count++) input.recv();
    out.send();
    for (;;);
  }, values, ready);
  await ready.recv();
  for (const value of [1, 2, 3]) await values.send(value);
  values.close();
  const received = Array.fromAsync(values);
  controller.abort();
  await rejects(spinner, { name: 'AbortError' });
  deepEqual(await received, [1, 2, 3]);
});

test('a module may wait for a task as it loads', async () => {
  const { addBase } = go.module('./fixtures/prepared.mjs');
  deepEqual(await Promise.all([1, 2, 3, 4].map((n) => addBase(n))), [11, 12, 13, 14]);
});

const inc = (x) => x + 1, viaInc = (x) => inc(x), viaBoth = (x) => viaInc(x), viaAll = (x) => viaBoth(x);

test('a task finds functions that share a line', async () => {
  equal(await go(() => go(viaAll, 1)), 2);
});
