// The limits on time, workers, timers and jobs, and the checks of the option itself.

import { Worker } from 'node:worker_threads';
import { deepEqual, equal, rejects, test, throws } from '../harness.mjs';
import { MIB, launch, outcomeOf, run } from './limited.mjs';

const exceeded = (limit, value) => ({ code: 'ERR_LIMIT_EXCEEDED', limit, message: `The "${limit}" limit of ${value} was reached` });

const ENDLESS = {
  cpu: [
    () => { for (;;); },
    async () => { for (;;) await null; },
    async () => { for (;;) await new Promise(setImmediate); },
    () => Array.prototype.lastIndexOf.call({ length: 2 ** 53 - 1 }, 1),
    () => once(start('for (;;);'), 'exit'),
    () => once(start('for (;;);', { limits: { cpu: Infinity } }), 'exit'),
    () => go(() => { for (;;); }),
    async () => { for (;;) await new Promise((resolve) => crypto.pbkdf2('', '', 10_000, 32, 'sha256', resolve)); },
  ],
  wall: [
    () => new Promise((resolve) => setTimeout(resolve, 1e6)),
    () => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0),
    () => { for (;;); },
  ],
};

for (const [limit, bodies] of Object.entries(ENDLESS)) {
  for (const body of bodies) test(`${limit} ends ${body}`, () => rejects(run({ [limit]: 80 }, body), exceeded(limit, '80ms')));
}

test('waiting uses no CPU time, and a wall limit holds nothing open', async () => {
  equal(await run({ cpu: 200, wall: 1e9 }, () => new Promise((resolve) => setTimeout(resolve, 300, 'rested'))), 'rested');
});

test('a worker over its limit exits with code 1, and its tasks end with it', async () => {
  const beats = new Int32Array(new SharedArrayBuffer(4));
  const worker = launch({ cpu: 200 }, (own) => go((cell) => { for (;;) Atomics.add(cell, 0, 1); }, own), { workerData: beats });
  equal((await outcomeOf(worker)).code, 1);
  for (let seen; seen !== beats[0]; await new Promise((resolve) => setTimeout(resolve, 30))) seen = beats[0];
});

test("an inner limit ends only the inner worker", async () => {
  equal(await run({}, async () => (await once(start('for (;;);', { limits: { cpu: 20 } }), 'error')).limit), 'cpu');
});

test('a worker that is terminated in a long native call harms nobody', async () => {
  const body = async () => {
    const derive = (rounds) => require('node:crypto').pbkdf2Sync('', '', rounds, 64, 'sha512');
    derive(1);
    const before = process.cpuUsage();
    derive(50_000);
    const { user, system } = process.cpuUsage(before);
    // Two seconds' worth, where code that may never end gets one.
    const worker = start(`require('node:worker_threads').parentPort.postMessage(0); (${derive})(${Math.min(2 ** 24, Math.round(1e11 / (user + system)))})`);
    await once(worker, 'message');
    await new Promise((resolve) => setTimeout(resolve, 50));
    await worker.terminate();
    return new Promise((resolve) => setTimeout(resolve, 50, 'alive'));
  };
  equal(await run({}, body), 'alive');
});

test('four isolates can watch files, however often', async () => {
  const body = async () => {
    for (let count = 0; count < 300; count++) require('node:fs').watch('.').close();
    const watch = `try { require('node:fs').watch('.'); } catch ({ code }) { var refusal = code; } require('node:worker_threads').parentPort.postMessage(refusal)`;
    const refusals = [];
    while (refusals.length < 4) refusals.push(await once(start(watch), 'message'));
    return refusals;
  };
  deepEqual(await run({}, body), [undefined, undefined, undefined, 'ERR_LIMIT_EXCEEDED']);
});

test("a task's uncaught error stays inside the limited worker", () =>
  rejects(run({}, () => go(() => new Promise(() => setTimeout(() => { throw new Error('stray'); })))), { message: 'stray' }));

const FLOODS = [
  ['timers', () => setTimeout(() => {}, 1e6)],
  ['timers', () => setInterval(() => {}, 1e6)],
  ['timers', () => setImmediate(() => {})],
  ['timers', () => AbortSignal.timeout(1e6).addEventListener('abort', () => {})],
  ['workers', () => start('setInterval(() => {}, 1e6)')],
  ['workers', () => start('setInterval(() => {}, 1e6)', { limits: { workers: 100 } })],
];

for (const [limit, make] of FLOODS) {
  test(`${limit} bounds ${make}`, async () => {
    const body = `() => { for (let made = 0; ; made++) try { (${make})(); } catch ({ code, limit, message }) { return [made, { code, limit, message }]; } }`;
    deepEqual(await run({ [limit]: 3 }, body), [3, exceeded(limit, 3)]);
  });
}

test('what has ended makes room for more', async () => {
  const body = async () => {
    for (let round = 0; round < 3; round++) {
      clearTimeout(setTimeout(() => {}, 1e6).refresh());
      clearImmediate(setImmediate(() => {}));
      await new Promise(setImmediate);
      await new Promise((resolve) => setTimeout(resolve));
      await new Promise((resolve, _, timer = setInterval(() => resolve(clearInterval(timer)))) => {});
      const child = start('setInterval(() => {}, 1e6); require("node:worker_threads").parentPort.postMessage(0)');
      await once(child, 'message');
      await child.terminate();
    }
    return 'done';
  };
  equal(await run({ timers: 1, workers: 1 }, body), 'done');
});

/** Each asks for one more than is left, from another isolate. */
const NESTED = [
  ['workers', () => once(start('new (require("node:worker_threads").Worker)("", { eval: true })', { limits: { workers: 9 } }), 'error')],
  ['timers', () => setTimeout(() => {}, 1e6) && once(start('setTimeout(() => {})', { limits: { timers: 9 } }), 'error')],
  ['timers', () => setTimeout(() => {}, 1e6) && go(() => void setTimeout(() => {})).catch((error) => error)],
];

for (const [limit, body] of NESTED) {
  test(`${limit} covers ${body}`, async () => equal(await run({ [limit]: 1 }, `async () => (await (${body})()).limit`), limit));
}

test('tasks run with no worker allowed, on as few hosts as the memory suits', async () => {
  const body = async () => {
    const task = () => new Promise((resolve) => setTimeout(resolve, 5, (globalThis.host ??= Math.random())));
    return new Set(await Promise.all(Array.from({ length: 20 }, () => go.with({ timeout: 1e6 })(task)))).size;
  };
  equal(await run({ workers: 0, memory: 16 * MIB }, body), 2);
});

test('jobs wait their turn without a thread', async () => {
  const body = async () => {
    const { readdirSync } = require('node:fs');
    const flood = `for (let count = 0; count < 4; count++) require('node:crypto').pbkdf2('', '', 30_000, 32, 'sha256', () => {})`;
    const { runtime } = require('isoproc');
    const before = readdirSync('/proc/self/task').length;
    let most = before;
    setInterval(() => (most = Math.max(most, readdirSync('/proc/self/task').length)), 2);
    await Promise.all(Array.from({ length: 8 }, () => once(start(flood), 'exit')));
    return most - before - runtime.maxProcs();
  };
  // Two jobs, and at worst a thread for each preempted isolate. Without the bound there are 32 jobs.
  equal((await run({}, body)) <= 11, true);
});

const BAD_LIMITS = [
  [null, 'ERR_INVALID_ARG_TYPE'],
  [{ heap: 1 }, 'ERR_INVALID_ARG_VALUE'],
  [{ cpu: '1s' }, 'ERR_INVALID_ARG_TYPE'],
  [{ cpu: 0 }, 'ERR_OUT_OF_RANGE'],
  [{ wall: NaN }, 'ERR_OUT_OF_RANGE'],
  [{ memory: 64 }, 'ERR_OUT_OF_RANGE'],
  [{ timers: -1 }, 'ERR_OUT_OF_RANGE'],
  [{ workers: 1.5 }, 'ERR_OUT_OF_RANGE'],
];

for (const [limits, code] of BAD_LIMITS) {
  test(`${JSON.stringify(limits)} is refused`, () => throws(() => new Worker('', { eval: true, limits }), { code }));
}

test('Infinity lifts a default', async () => {
  equal(await run({ memory: Infinity, wall: Infinity }, () => new ArrayBuffer(2 ** 28).byteLength), 2 ** 28);
});
