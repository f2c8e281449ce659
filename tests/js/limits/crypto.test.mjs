import { equal, rejects, test } from '../harness.mjs';
import { launch, run } from './limited.mjs';

const ENDLESS = [
  () => crypto.generatePrimeSync(8192, { safe: true }),
  // Half of any such number is even.
  () => crypto.generatePrimeSync(64, { safe: true, add: 8n, rem: 5n }),
  () => crypto.checkPrimeSync(2n ** 521n - 1n, { checks: 2 ** 31 - 1 }),
];

test('a search for primes ends with its isolate', async () => {
  for (const search of ENDLESS) {
    const worker = launch(undefined, `() => (parentPort.postMessage(0), (${search})())`);
    await new Promise((resolve) => worker.once('message', () => setTimeout(resolve, 50)));
    equal(await worker.terminate(), 1);
  }
  await rejects(run({ cpu: 1000 }, ENDLESS[0]), { limit: 'cpu' });
});
