import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import Tinypool from 'tinypool';

const folder = mkdtempSync(join(tmpdir(), 'tinypool-'));
const filename = join(folder, 'work.mjs');
writeFileSync(filename, 'export default ({ a, b }) => ({ sum: a + b, pid: process.pid });');
const pool = new Tinypool({ filename, runtime: 'child_process', minThreads: 2, maxThreads: 2 });
const results = await Promise.all([1, 2, 3].map((a) => pool.run({ a, b: 10 })));
console.log(results.map(({ sum }) => sum).join(' '), results.every(({ pid }) => pid !== process.pid));
await pool.destroy();
rmSync(folder, { recursive: true });
