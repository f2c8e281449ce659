import { setImmediate } from 'node:timers/promises';
import { runAsWorker } from 'synckit';

runAsWorker(async (number: number): Promise<number> => {
  await setImmediate();
  if (number < 0) throw new RangeError('negative');
  return number * number;
});
