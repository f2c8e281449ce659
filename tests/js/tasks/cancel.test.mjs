import { once } from 'node:events';
import { chan, go } from 'isoproc';
import { deepEqual, equal, rejects, test } from '../harness.mjs';
import { cells, isStill, sleep, spin, untilAtLeast } from './fixtures/cells.mjs';

test('a timeout does not count the wait for an isolate, or the loading of code', async () => {
  const busy = (ms) => { for (const end = performance.now() + ms; performance.now() < end; ); };
  await Promise.all(Array.from({ length: 600 }, () => go.with({ timeout: 1000 })(busy, 4)));
  equal(await go.with({ timeout: 1000 }).module('./fixtures/slow_start.mjs').ready(), true);
});

test('a timeout names its task', async () => {
  const timed = go.with({ timeout: 5 });
  await rejects(timed(function ponder() { for (;;); }), { code: 'ERR_TASK_TIMEOUT', message: /'ponder'.* 5 ms/ });
  await rejects(timed(() => sleep(60_000)), { message: /sleep\(60_000\)/, stack: /cancel\.test\.mjs:\d+/ });
  await rejects(timed.module('./fixtures/cells.mjs').spin(cells()), { message: /'spin'/ });
});

test('once the promise has settled, neither the task nor its descendants run', async () => {
  for (const options of [{}, { timeout: 60_000 }]) {
    const [beats, controller] = [cells(), new AbortController()];
    const child = (counter) => go(spin, counter);
    const task = go.with({ signal: controller.signal })(
      (counter, own) => go.with(own)((cell) => go(spin, cell), counter), beats, options);
    const sibling = go.with({ signal: controller.signal })(child, beats);
    await untilAtLeast(beats, 1);
    controller.abort();
    await Promise.all([rejects(task, { name: 'AbortError' }), rejects(sibling, { name: 'AbortError' })]);
    equal(await isStill(beats), true);
  }
});

test('a long queue can be cancelled one task at a time', async () => {
  const controllers = Array.from({ length: 3000 }, () => new AbortController());
  const outcomes = Promise.allSettled(controllers.map(({ signal }) => go.with({ signal })(spin, cells())));
  controllers.forEach((controller, index) => controller.abort(index));
  deepEqual((await outcomes).map(({ reason }) => reason), [...controllers.keys()]);
});

test('a map stops its other items when it fails, and when it is left', async () => {
  const beats = cells();
  const item = async ([counter, fails], index) => {
    if (index > 0) return go(spin, counter);
    await untilAtLeast(counter, 1);
    if (fails) throw new Error('the first failed');
  };
  await rejects(Array.fromAsync(go.map(Array(3).fill([beats, true]), item)), { message: 'the first failed' });
  equal(await isStill(beats), true);
  const started = cells();
  for await (const _ of go.map([0, started, started], (counter) => counter && spin(counter))) {
    await untilAtLeast(started, 1);
    break;
  }
  equal(await isStill(started), true);
});

test('a map passes the index, and can yield out of order', async () => {
  deepEqual(await Array.fromAsync(go.map('ab', (letter, index) => letter + index)), ['a0', 'b1']);
  const [gate, seen] = [chan(), []];
  for await (const value of go.map([gate, 'second'], (item) => item.recv?.() ?? item, { ordered: false })) {
    if (seen.push(value) === 1) await gate.send('first');
  }
  deepEqual(seen, ['second', 'first']);
});

test('a signal among the arguments stays live, and brings its reason', async () => {
  const [controller, started] = [new AbortController(), cells()];
  const given = { deep: [controller.signal], started };
  const listener = go(async ({ deep: [signal], started }) => {
    const aborted = once(AbortSignal.any([signal]), 'abort');
    Atomics.add(started, 0, 1);
    await aborted;
    return [signal instanceof AbortSignal, signal.reason.code];
  }, given);
  await untilAtLeast(started, 1);
  const poller = go((own) => go(({ deep: [signal], started }) => {
    for (Atomics.add(started, 0, 1); ; ) signal.throwIfAborted();
  }, own), given);
  await untilAtLeast(started, 2);
  controller.abort(Object.assign(new RangeError('enough'), { code: 'E' }));
  await rejects(poller, { name: 'RangeError', code: 'E' });
  deepEqual(await listener, [true, 'E']);
  equal(await go((signal) => signal.reason, AbortSignal.abort('early')), 'early');
  equal(await go((signal) => sleep(0).then(() => signal.aborted), new AbortController().signal), false);
  deepEqual(structuredClone(controller.signal), {});
});

async function watch(signal, steps) {
  Atomics.add(steps, 0, 1);
  try {
    await chan().recv({ signal });
  } finally {
    await sleep(5);
    await go((counter) => Atomics.add(counter, 1, 1), steps);
  }
}

test('a task that watches its signal gets time to clean up, but no more than its grace', async () => {
  const [controller, steps, beats] = [new AbortController(), cells(2), cells()];
  const { signal } = controller;
  const tidy = go.with({ signal, grace: 60_000 })(watch, signal, steps);
  const deaf = go.with({ signal, grace: 10 })((_, counter) => spin(counter), signal, beats);
  await Promise.all([untilAtLeast(steps, 1), untilAtLeast(beats, 1)]);
  controller.abort('stop');
  deepEqual((await Promise.allSettled([tidy, deaf])).map(({ reason }) => reason), ['stop', 'stop']);
  deepEqual([steps[1], await isStill(beats)], [1, true]);
});

test('a group keeps to its limit, copies arguments at the call, and gives every result', async () => {
  const [group, running, box] = [go.group({ limit: 2 }), cells(), { n: 0 }];
  const task = async (counter, { n }) => {
    const others = Atomics.add(counter, 0, 1);
    await sleep(2);
    Atomics.sub(counter, 0, 1);
    return others < 2 ? n : 'too many';
  };
  for (; box.n < 20; box.n++) group.go(task, running, box);
  group.go(go.module('./fixtures/library.mjs').add, 10, 10).then(() => group.go(() => 21));
  deepEqual(await group.wait(), [...Array(22).keys()]);
  deepEqual(await go.group().wait(), []);
});

test("a group's first error cancels the rest", async () => {
  const [group, steps, beats, late] = [go.with({ grace: 60_000 }).group({ limit: 3 }), cells(2), cells(), cells()];
  group.go(watch, group.signal, steps);
  await untilAtLeast(steps, 1);
  group.go(spin, beats);
  group.go(async (counter) => {
    await untilAtLeast(counter, 1);
    throw new Error('the first');
  }, beats);
  const postponed = group.go(spin, late);
  await rejects(group.wait(), { message: 'the first' });
  await rejects(postponed, { message: 'the first' });
  await rejects(group.go(spin, late), { message: 'the first' });
  deepEqual([steps[1], late[0], await isStill(beats), group.signal.aborted], [1, 0, true, true]);
});

test('a signal cancels a group', async () => {
  const controller = new AbortController();
  const group = go.with({ signal: controller.signal }).group();
  group.go.with({ signal: new AbortController().signal })(spin, cells());
  controller.abort(new Error('enough'));
  await rejects(group.wait(), { message: 'enough' });
});
