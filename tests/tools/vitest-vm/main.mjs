import { spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

const cwd = mkdtempSync(join(tmpdir(), 'tool-'));
process.on('exit', () => rmSync(cwd, { recursive: true }));
const write = (name, text) => writeFileSync(join(cwd, name), text);
const pathOf = (specifier) => fileURLToPath(import.meta.resolve(specifier));
const run = (...args) => `${spawnSync(process.execPath, args, { cwd, env: { ...process.env, TMPDIR: cwd } }).stdout}`.trim();

write('a.test.ts', 'test("passes", () => expect(1 as number).toBe(1)); test("fails", () => expect([]).toEqual([1]));');
for (const pool of ['vmThreads', 'vmForks']) {
  const vitest = join(pathOf('vitest/package.json'), '../vitest.mjs');
  run(vitest, 'run', '--globals', '--pool', pool, '--reporter', 'json', '--outputFile', `${pool}.json`);
  const { default: report } = await import(join(cwd, `${pool}.json`), { with: { type: 'json' } });
  console.log(pool, report.numPassedTests, report.numFailedTests);
}
