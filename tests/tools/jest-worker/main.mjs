import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Worker } from 'jest-worker';

const folder = mkdtempSync(join(tmpdir(), 'jest-worker-'));
const file = join(folder, 'work.cjs');
writeFileSync(
  file,
  `exports.square = (n) => n * n;
   exports.pid = () => process.pid;
   exports.fail = () => { throw new RangeError('too far'); };`,
);
const farm = new Worker(file, { numWorkers: 2 });
console.log((await Promise.all([1, 2, 3, 4].map((n) => farm.square(n)))).join(' '));
console.log((await farm.pid()) !== process.pid);
console.log(await farm.fail().catch((error) => `${error.name}: ${error.message}`));
console.log(await farm.end());
rmSync(folder, { recursive: true });
