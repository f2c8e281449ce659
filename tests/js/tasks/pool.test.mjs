import { once } from 'node:events';
import { readFile } from 'node:fs/promises';
import { Worker, threadId } from 'node:worker_threads';
import { chan, go, runtime } from 'isoproc';
import { deepEqual, equal, rejects, test, throws } from '../harness.mjs';
import { cells, sleep, untilAtLeast } from './fixtures/cells.mjs';

runtime.maxProcs(2);

const times = (length, start) => Promise.all(Array.from({ length }, (_, index) => start(index)));

function compute(ms) {
  for (const end = performance.now() + ms; performance.now() < end; );
  return threadId;
}

test('a batch of long tasks gets an isolate for each P, and no more', async () => {
  equal(new Set(await times(8, () => go(compute, 150))).size <= 2, true);
});

test('so does a batch with timeouts, whose tasks wait for a moment', async () => {
  const task = async (file) => (await readFile(file), compute(10));
  const isolates = new Set(await times(60, () => go.with({ timeout: 60_000 })(task, import.meta.filename)));
  // A machine that is busy with other things can leave a read waiting for long enough to add one.
  equal(isolates.size <= 4, true, `${isolates.size} isolates`);
});

test('different work overtakes a queue of hogs', async () => {
  const stop = cells();
  const hogs = times(200, () => go((cell) => { while (!Atomics.load(cell, 0)); }, stop));
  await go((cell) => Atomics.store(cell, 0, 1), stop);
  await hogs;
});

const BARRIERS = {
  spin: (arrived, count) => {
    Atomics.add(arrived, 0, 1);
    while (Atomics.load(arrived, 0) < count);
  },
  block: (arrived, count) => {
    Atomics.add(arrived, 0, 1);
    while (Atomics.load(arrived, 0) < count) Atomics.wait(arrived, 1, 0, 50);
  },
  await: (arrived, count) => (Atomics.add(arrived, 0, 1), untilAtLeast(arrived, count)),
};

for (const [name, task] of Object.entries(BARRIERS)) {
  test(`tasks of one function that ${name} until all have started do finish`, async () => {
    const [arrived, count] = [cells(2), name === 'spin' ? 4 : 20];
    await times(count, () => go.with({ timeout: 60_000 })(task, arrived, count));
  });
}

test('tasks with one signal share isolates', async () => {
  const [arrived, { signal }] = [cells(), new AbortController()];
  const meet = async (counter) => (Atomics.add(counter, 0, 1), await untilAtLeast(counter, 2000), threadId);
  equal(new Set(await times(2000, () => go.with({ signal })(meet, arrived))).size < 100, true);
});

test('a task has the environment that its caller has now', async () => {
  process.env.TASK_COLOUR = 'red';
  equal(await go(() => process.env.TASK_COLOUR), 'red');
  const source = `const { go } = require('isoproc');
    process.env.TASK_COLOUR = 'blue';
    const { parentPort } = require('node:worker_threads');
    go(() => go(() => process.env.TASK_COLOUR)).then((colour) => parentPort.postMessage(colour));`;
  deepEqual(await once(new Worker(source, { eval: true }), 'message'), ['blue']);
  deepEqual(new Set(await times(100, () => go(() => process.env.TASK_COLOUR))), new Set(['red']));
  await go(() => void delete process.env.TASK_COLOUR);
  equal(process.env.TASK_COLOUR, undefined);
});

test('cancelling spares the timers of a finished task', async () => {
  const [output, release] = [chan(1), cells()];
  await go((out, cell) => {
    const timer = setInterval(() => Atomics.load(cell, 0) && (clearInterval(timer), out.send('fired')), 5);
  }, output, release);
  await times(50, () => rejects(go.with({ timeout: 1 })(() => sleep(60_000)), { name: 'TimeoutError' }));
  Atomics.store(release, 0, 1);
  equal(await output.recv(), 'fired');
});

test('everywhere reaches every isolate, also those that start later', async () => {
  const { scale, setFactor } = go.module('./fixtures/scaler.mjs');
  await setFactor.everywhere(5);
  await rejects(setFactor.everywhere('six'), { message: 'not a number' });
  const values = async () => new Set((await times(2000, () => scale(1))).map(({ value }) => value));
  deepEqual(await values(), new Set([5]));
  await times(30, () => go(() => process.exit()).catch(() => {}));
  deepEqual(await values(), new Set([5]));
  setFactor.everywhere(7);
  deepEqual(await values(), new Set([7]));
});

test('calling a setter in only one isolate gives a warning', async () => {
  const { fill, setFactor } = go.module('./fixtures/scaler.mjs');
  const warned = once(process, 'warning');
  await fill({});
  await setFactor(7);
  const [{ message }] = await warned;
  equal(/changed 'factor' in only one.*setFactor\.everywhere/.test(message), true, message);
});

test('the pool cannot be configured once it has started', () => {
  throws(() => go.configure({ maxIsolates: 1 }), { code: 'ERR_INVALID_STATE' });
  throws(() => go.configure({ maxIsolates: 0 }), { code: 'ERR_OUT_OF_RANGE' });
  throws(() => go.configure({ resourceLimits: { heap: 1 } }), { code: 'ERR_INVALID_ARG_VALUE' });
});
