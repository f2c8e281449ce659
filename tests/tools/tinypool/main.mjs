import Tinypool from 'tinypool';

const filename = import.meta.resolve('./task.mjs');
for (const runtime of ['worker_threads', 'child_process']) {
  const pool = new Tinypool({ filename, runtime, maxThreads: 2, isolateWorkers: runtime === 'worker_threads' });
  const results = await Promise.all(Array.from({ length: 20 }, (_, index) => pool.run(index)));
  console.log(runtime, results.reduce((sum, { square }) => sum + square, 0), results.some(({ calls }) => calls > 1));
  await pool.destroy();
}
