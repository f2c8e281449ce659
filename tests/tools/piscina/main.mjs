import Piscina from 'piscina';

const pool = new Piscina({
  filename: import.meta.resolve('./task.mjs'),
  maxThreads: 4,
  execArgv: ['--no-warnings'],
  resourceLimits: { maxOldGenerationSizeMb: 64 },
});
const squares = await Promise.all(Array.from({ length: 1000 }, (_, index) => pool.run(index)));
console.log(squares.reduce((sum, square) => sum + square));
console.log(await pool.run(4, { name: 'bytes' }));
console.log(await pool.run(0, { name: 'spin', signal: AbortSignal.timeout(100) }).catch((error) => error.name));
console.log(await pool.run(0, { name: 'grow' }).catch((error) => error.code));
console.log(pool.completed > 1000, pool.utilization > 0, pool.histogram.runTime.max >= 0);
await pool.close();
