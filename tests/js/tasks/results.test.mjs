import { chan, go } from 'isoproc';
import { deepEqual, equal, rejects, test, throws } from '../harness.mjs';
import { cells, isStill, sleep, spin, untilAtLeast } from './fixtures/cells.mjs';

function* count(steps) {
  try {
    for (;;) yield Atomics.add(steps, 0, 1);
  } finally {
    Atomics.store(steps, 1, 1);
  }
}

test('generators stream, however the task comes by one', async () => {
  async function* letters() {
    yield 'a';
    await sleep(1);
    yield Promise.resolve('b');
    return 'end';
  }
  deepEqual(await Array.fromAsync(go(letters)), ['a', 'b']);
  deepEqual(await Array.fromAsync(go.module('./fixtures/scaler.mjs').multiples(3)), [1, 2, 3]);
  equal((await Array.fromAsync(go(async () => (function* () { yield* Array(1000).keys(); })()))).length, 1000);
  const stream = await go(letters);
  const steps = await Promise.all([stream.next(), stream.next(), stream.next(), stream.next()]);
  deepEqual(steps.map(({ value }) => value), ['a', 'b', 'end', undefined]);
  await rejects(Array.fromAsync(go(() => 1)), { code: 'ERR_INVALID_ARG_TYPE' });
});

test('a generator runs only a little ahead, and leaving the loop runs its finally', async () => {
  const steps = cells(2);
  for await (const n of go(count, steps)) {
    if (n < 10) continue;
    await untilAtLeast(steps, 15);
    deepEqual([await isStill(steps), steps[0]], [true, 15]);
    break;
  }
  await untilAtLeast(steps, 1, 1);
  const unread = cells(2);
  const stream = await go.with({ grace: 60_000 })(count, unread);
  await untilAtLeast(unread, 1);
  await stream.return();
  equal(unread[1], 1);
});

test('leaving the loop does not hang on a generator that waits', async () => {
  const input = chan(1);
  await input.send(1);
  for await (const _ of go.with({ grace: 10 })(async function* (source) { yield* source; }, input)) break;
  input.close();
});

test('a stream that nobody reads keeps nothing alive', () => go(count, cells(2)));

test('a stream ends with the error of its task, after the values', async () => {
  const failing = [
    [go(function* () { yield 1; throw new RangeError('no'); }), 'RangeError'],
    [go(function* () { yield 1; yield new WeakRef({}); }), 'TypeError'],
    [go.with({ timeout: 1000 })(function* (beats) { yield 1; spin(beats); }, cells()), 'TimeoutError'],
  ];
  for (const [task, name] of failing) {
    const stream = await task;
    equal((await stream.next()).value, 1);
    await rejects(stream.next(), { name });
  }
});

test('results, yielded values, arguments and sends can be transferred', async () => {
  const moved = await Array.fromAsync(go(function* () {
    const [whole, inner] = [new Uint8Array([1, 2]), new Uint8Array([3])];
    yield go.transfer(whole);
    yield go.transfer({ inner }, [inner.buffer]);
    yield [whole.length, inner.length];
  }));
  deepEqual(moved, [new Uint8Array([1, 2]), { inner: new Uint8Array([3]) }, [0, 0]]);
  const [bytes, lengths] = [new Uint8Array(8), chan(1)];
  const result = await go((own, out) => {
    setTimeout(() => out.send(own.length));
    return go.transfer(own);
  }, go.transfer(bytes), lengths);
  deepEqual([bytes.length, result.length, await lengths.recv()], [0, 8, 0]);
  await lengths.send(go.transfer(result.subarray(1)));
  deepEqual([result.length, (await lengths.recv()).length], [8, 7]);
  await lengths.send(go.transfer(result));
  equal(result.length, 0);
  throws(() => go.transfer({}), { code: 'ERR_INVALID_ARG_TYPE' });
});

test("an error has the task's frames and then the caller's, however many calls came before", async () => {
  function failIf(fails) {
    if (fails) throw new Error('no');
  }
  async function order() {
    await go(failIf, true);
  }
  const stack = /failIf [^]*order .*results\.test\.mjs/;
  await rejects(order(), { stack });
  await Promise.all(Array.from({ length: 1000 }, () => go(failIf, false)));
  await rejects(order(), { stack });
  await rejects((function order() { return Array.fromAsync(go.map([true], failIf)); })(), { stack });
});
