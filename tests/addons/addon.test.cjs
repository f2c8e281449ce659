// Run with the path of the compiled addon.c, and --expose-gc. Node passes all but the check of a thread's context.

const assert = require('node:assert/strict');
const { AsyncLocalStorage } = require('node:async_hooks');
const { once } = require('node:events');
const { stat } = require('node:fs/promises');
const { test } = require('node:test');
const { setImmediate, setTimeout } = require('node:timers/promises');
const { Worker } = require('node:worker_threads');

const path = process.argv[2];
const addon = require(path);

function inWorker(body) {
  const prelude = `const { parentPort } = require('node:worker_threads'), addon = require(${JSON.stringify(path)});`;
  return new Worker(`${prelude} (${body})(addon, parentPort)`, { eval: true });
}

test('text is cut between characters, and a handle escapes from its scope', () => {
  assert.deepEqual([1, 3, 4, 64].map((size) => addon.truncated('aéz', size)), ['', 'a', 'aé', 'aéz']);
  assert.equal(addon.escaped(), 'escaped');
});

test('exceptions cross in both directions', () => {
  assert.throws(addon.fail, { name: 'RangeError', code: 'E_MINE', message: 'no' });
  assert.throws(() => addon.call(addon.fail), { code: 'E_MINE' });
  assert.equal(addon.call(() => 7), 7);
  const recurse = () => addon.call(recurse);
  assert.throws(recurse, RangeError);
});

test('a class can be extended, and its methods refuse other objects', () => {
  class Crate extends addon.Box {}
  assert.deepEqual([new Crate(3).open(), new addon.Box(4).content], [3, 4]);
  assert.throws(() => addon.Box.prototype.open.call({}), TypeError);
});

test("a buffer over the addon's memory is a Buffer, and stays in its isolate", () => {
  const buffer = addon.borrowed();
  assert.equal(buffer.toString(), 'borrowed');
  assert.throws(() => structuredClone(buffer, { transfer: [buffer.buffer] }));
  assert.equal(buffer.length, 8);
});

test('a buffer that is too large throws, and an external can be printed', () => {
  assert.deepEqual(addon.allocate(2), Buffer.alloc(4));
  assert.throws(() => addon.allocate(50));
  assert.match(require('node:util').inspect(addon.external()), /External/);
});

test('finalizers run after a collection', async () => {
  const before = addon.finalized;
  Array.from({ length: 500 }, (_, index) => [new addon.Box(index), addon.borrowed()]);
  while (addon.finalized < before + 1000) {
    globalThis.gc();
    await setTimeout(1);
  }
});

test('four pieces of work run at once, and many more wait their turn', async () => {
  assert.deepEqual(await Promise.all(Array.from({ length: 200 }, () => addon.meet(4))), Array(200).fill(0));
});

test("a thread's calls all arrive in order, in the context that asked for them", async () => {
  const [storage, seen, last] = [new AsyncLocalStorage(), [], 3000];
  await new Promise((resolve) => {
    storage.run('mine', addon.send, last, (item) => seen.push([item, storage.getStore()]) === last && resolve());
  });
  assert.deepEqual(seen, Array.from({ length: last }, (_, index) => [index + 1, 'mine']));
});

test('each isolate keeps one thread, which no other has had', async () => {
  async function takeTurns(own, port) {
    for (let turn = 1; turn <= 100; turn++) {
      await (turn % 2 ? require('node:fs/promises').stat('.') : require('node:timers/promises').setTimeout(1));
      if (own.countCalls() !== turn) throw new Error('the thread has changed');
    }
    port.postMessage(own.loads);
  }
  for (let round = 0; round < 2; round++) {
    const loads = Array.from({ length: 5 }, () => once(inWorker(takeTurns), 'message'));
    assert.deepEqual((await Promise.all(loads)).flat(), [1, 1, 1, 1, 1]);
    await Promise.all([stat('.'), setImmediate()]);
    assert.equal(addon.countCalls(), round + 1);
  }
});

test('a worker that is terminated inside a call finishes its work and frees what it holds', async () => {
  globalThis.gc();
  await setTimeout(10);
  const before = addon.finalized;
  const worker = inWorker((own, port) => {
    globalThis.kept = [new own.Box(1), own.borrowed(), own.meet(2)];
    own.send(2 ** 30, () => {});
    own.call(() => {
      port.postMessage('spinning');
      for (;;);
    });
  });
  await once(worker, 'message');
  await Promise.all([worker.terminate(), setTimeout(20).then(() => addon.meet(2))]);
  assert.ok(addon.finalized >= before + 5, `${addon.finalized - before} were finalized`);
});
