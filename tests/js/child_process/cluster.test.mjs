import { execFileSync } from 'node:child_process';
import cluster from 'node:cluster';
import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { text } from 'node:stream/consumers';
import { deepEqual, equal, test } from '../harness.mjs';

if (cluster.isWorker) {
  const server = createServer((socket) => socket.end(`${cluster.worker.id}`));
  if (process.env.IS_FULL) server.maxConnections = 0;
  server.on('error', (error) => process.send(error.code)).listen(Number(process.env.PORT), '127.0.0.1');
} else {
  const isRoundRobin = cluster.schedulingPolicy === cluster.SCHED_RR;

  test('workers share a port, and leave when they are told to', async () => {
    const workers = [cluster.fork({ PORT: 0 }), cluster.fork({ PORT: 0 })];
    const [[first], [second]] = await Promise.all(workers.map((worker) => once(worker, 'listening')));
    deepEqual([first.address, first.addressType, first.port], ['127.0.0.1', 4, second.port]);
    const ask = () => text(connect(first.port, '127.0.0.1'));
    const answers = [await ask(), await ask()];
    if (isRoundRobin) deepEqual(answers.sort(), ['1', '2']);

    deepEqual(await once(workers[0].disconnect(), 'exit'), [0, null]);
    deepEqual(await Promise.all([ask(), ask(), ask()]), ['2', '2', '2']);
    workers[1].kill();
    deepEqual(await once(workers[1], 'exit'), [null, 'SIGTERM']);
    deepEqual(workers.map((worker) => worker.exitedAfterDisconnect), [true, false]);
  });

  test('a connection that a full worker cannot take goes to another', async () => {
    if (!isRoundRobin) return;
    const workers = [cluster.fork({ PORT: 0, IS_FULL: 1 }), cluster.fork({ PORT: 0 })];
    const [[{ port }]] = await Promise.all(workers.map((worker) => once(worker, 'listening')));
    const answers = await Promise.all(Array.from({ length: 6 }, () => text(connect(port, '127.0.0.1'))));
    deepEqual(answers, Array(6).fill(`${workers[1].id}`));
    await Promise.all(workers.map((worker) => once(worker.disconnect(), 'exit')));
  });

  test("a port that is taken is an error of the worker's server", async () => {
    const taken = createServer().listen(0, '127.0.0.1');
    await once(taken, 'listening');
    const worker = cluster.fork({ PORT: taken.address().port });
    equal((await once(worker, 'message'))[0], 'EADDRINUSE');
    taken.close();
    await new Promise((resolve) => cluster.disconnect(resolve));
    deepEqual(cluster.workers, {});
  });

  test('the same holds when workers accept for themselves', () => {
    const env = { ...process.env, NODE_CLUSTER_SCHED_POLICY: 'none' };
    if (isRoundRobin) execFileSync(process.execPath, [import.meta.filename], { env });
  });
}
