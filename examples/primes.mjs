// Counts primes in a thousand workers, on a handful of threads, while four more workers spin forever.
//
//   isoproc run examples/primes.mjs [WORKERS]

import { Worker, isMainThread, parentPort, workerData } from 'node:worker_threads';
import { runtime } from 'isoproc';

const NUMBERS_EACH = 10_000;
const HOGS = 4;

function isPrime(n) {
  for (let d = 2; d * d <= n; d++) if (n % d === 0) return false;
  return n > 1;
}

function countPrimes(from, to) {
  let count = 0;
  for (let n = from; n < to; n++) if (isPrime(n)) count++;
  return count;
}

async function main() {
  const workers = Number(process.argv[2] ?? 1000);
  const start = performance.now();
  console.log(`Starting ${HOGS} workers that never yield, and ${workers} that count primes...`);

  const hogs = Array.from({ length: HOGS }, () => new Worker('for (;;);', { eval: true }));
  const counts = await Promise.all(
    Array.from({ length: workers }, (_, index) => new Promise((resolve, reject) => {
      new Worker(new URL(import.meta.url), { workerData: index * NUMBERS_EACH }).once('message', resolve).once('error', reject);
    })),
  );
  await Promise.all(hogs.map((hog) => hog.terminate()));

  const total = counts.reduce((sum, count) => sum + count, 0);
  const seconds = ((performance.now() - start) / 1000).toFixed(1);
  const { procs, steals, migrations, preemptions } = runtime.stats();
  console.log(`There are ${total} primes below ${workers * NUMBERS_EACH}.`);
  console.log(`${seconds} s on ${procs} processors: ${preemptions} preemptions, ${steals} steals, ${migrations} migrations.`);
}

if (isMainThread) await main();
else parentPort.postMessage(countPrimes(workerData, workerData + NUMBERS_EACH));
