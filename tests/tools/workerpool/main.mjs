import workerpool from 'workerpool';

for (const workerType of ['process', 'thread']) {
  const pool = workerpool.pool({ workerType, maxWorkers: 2 });
  console.log(await Promise.all([1, 2, 3].map((n) => pool.exec((a, b) => a * b, [n, 7]))));
  await pool.terminate();
}
