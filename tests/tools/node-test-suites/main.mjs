// These packages ship their own tests, which are written with node:test.
import { spawnSync } from 'node:child_process';
import { createRequire } from 'node:module';
import { dirname } from 'node:path';

for (const name of ['@fastify/error', 'process-warning']) {
  const cwd = dirname(createRequire(import.meta.url).resolve(name));
  const args = ['--test', '--test-reporter=tap', 'test/*.test.js'];
  const { stdout, status } = spawnSync(process.execPath, args, { cwd, encoding: 'utf8' });
  console.log(name, status, stdout.match(/^# (?:tests|pass|fail) \d+/gm).join(' '));
}
