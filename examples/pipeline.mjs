// Three stages joined by channels: one task makes ranges, one for each processor finds their primes,
// and the main isolate adds them up. A full channel holds the stage before it back.
//
//   isoproc examples/pipeline.mjs [LIMIT]

import { chan, go, runtime } from 'isoproc';

async function makeRanges(limit, out) {
  const step = 20_000;
  for (let from = 0; from < limit; from += step) await out.send({ from, to: Math.min(from + step, limit) });
  out.close();
}

function isPrime(n) {
  for (let d = 2; d * d <= n; d++) if (n % d === 0) return false;
  return n > 1;
}

async function findPrimes(input, out) {
  for await (const { from, to } of input) {
    await out.send(Uint32Array.from({ length: to - from }, (_, n) => from + n).filter(isPrime));
  }
}

const limit = Number(process.argv[2] ?? 5_000_000);
const [ranges, primes] = [chan(16), chan(16)];
go(makeRanges, limit, ranges);
Promise.all(Array.from({ length: runtime.maxProcs() }, () => go(findPrimes, ranges, primes))).then(() => primes.close());

let [count, sum] = [0, 0];
for await (const batch of primes) {
  count += batch.length;
  sum = batch.reduce((total, prime) => total + prime, sum);
}
console.log(`${count} primes below ${limit}, which add up to ${sum}`);
