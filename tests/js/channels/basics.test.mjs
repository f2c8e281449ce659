import { Worker } from 'node:worker_threads';
import { chan, go, select } from 'isoproc';
import { deepEqual, equal, rejects, test, throws } from '../harness.mjs';

const CLOSED = { code: 'ERR_CHANNEL_CLOSED' };

test('a closed channel is drained, and then refuses', async () => {
  const channel = chan(2);
  await channel.send(1);
  await channel.send(Buffer.from('b'));
  const blocked = channel.send(3);
  deepEqual([channel.length, channel.capacity], [2, 2]);
  channel.close();
  await rejects(blocked, CLOSED);
  await rejects(channel.send(4), CLOSED);
  deepEqual(await Array.fromAsync(channel), [1, Buffer.from('b')]);
  await rejects(channel.recv(), CLOSED);
  deepEqual(await select([{ recv: channel }]), { index: 0, value: undefined, ok: false });
  await rejects(select([{ send: channel, value: 1 }]), CLOSED);
  throws(() => channel.close(), CLOSED);
});

test('bad arguments are named', () => {
  throws(() => chan(-1), { code: 'ERR_OUT_OF_RANGE' });
  throws(() => chan().send(() => {}), { name: 'DataCloneError' });
  throws(() => select([chan()]), { message: /cases\[0\]/ });
  throws(() => select([], { default: true, timeout: 1 }), { code: 'ERR_INVALID_ARG_VALUE' });
});

test('select times out, skips null cases, and is fair', async () => {
  equal((await select([null, { recv: chan() }], { timeout: 1 })).index, -1);
  const [a, b] = [chan(1000), chan(1000)];
  for (let n = 0; n < 1000; n++) await select([{ send: a, value: n }, null, { send: b, value: n }]);
  equal(a.length + b.length === 1000 && Math.abs(a.length - b.length) < 250, true, `${a.length}`);
});

test('a channel travels to workers and through channels', async () => {
  const [outer, inner] = [chan(), chan()];
  const worker = new Worker("require('node:worker_threads').workerData.recv().then((reply) => reply.send('hello'))", { eval: true, workerData: outer });
  await outer.send(inner);
  equal(await inner.recv(), 'hello');
  await worker.terminate();
});

test('a value that a terminated receiver never took comes back', async () => {
  const channel = chan();
  const source = `const { parentPort, workerData } = require('node:worker_threads');
    workerData.recv();
    parentPort.postMessage(0);
    for (;;);`;
  const worker = new Worker(source, { eval: true, workerData: channel });
  await new Promise((resolve) => worker.once('message', resolve));
  await channel.send('precious');
  await worker.terminate();
  equal(await channel.recv(), 'precious');
});

test('many senders and receivers, racing with timeouts, lose and repeat nothing', async () => {
  const [a, b] = [chan(), chan(3)];
  const send = async (one, other, first) => {
    for (let value = first; value < first + 300; ) {
      if ((await select([{ send: one, value }, { send: other, value }], { timeout: 1 })).ok) value++;
    }
  };
  const receive = async (...channels) => {
    const [cases, got] = [channels.map((recv) => ({ recv })), []];
    while (cases.some(Boolean)) {
      const { index, value, ok } = await select(cases, { timeout: 1 });
      if (ok) got.push(value);
      else if (index >= 0) cases[index] = null;
    }
    return got;
  };
  const receivers = [1, 2, 3].map(() => go(receive, a, b));
  await Promise.all([0, 300, 600, 900].map((first) => go(send, a, b, first)));
  a.close();
  b.close();
  deepEqual((await Promise.all(receivers)).flat().toSorted((x, y) => x - y), [...Array(1200).keys()]);
});

test('a channel that is closed with an error gives it to receivers, once it is drained', async () => {
  const [lines, empty] = [chan(1), chan()];
  const failure = { name: 'RangeError', message: 'broke', code: 'E' };
  const loops = [empty, go.map(empty, (x) => x)].map((source) => Array.fromAsync(source));
  const waiting = [empty.recv(), select([{ recv: empty }]), ...loops];
  const checked = Promise.all(waiting.map((wait) => rejects(wait, failure)));
  await lines.send('last');
  const closeAll = (...all) => all.forEach((one) => one.close(Object.assign(new RangeError('broke'), { code: 'E' })));
  await go(closeAll, lines, empty);
  await checked;
  equal(await lines.recv(), 'last');
  await rejects(lines.recv(), failure);
  await rejects(select([{ recv: lines }], { default: true }), failure);
  const refusal = await lines.send(1).catch((error) => error);
  deepEqual([refusal.code, refusal.cause.message], ['ERR_CHANNEL_CLOSED', 'broke']);
});
