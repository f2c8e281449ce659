import { spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';

const require = createRequire(import.meta.url);
const mocha = join(dirname(require.resolve('mocha/package.json')), require('mocha/package.json').bin.mocha);
const cwd = mkdtempSync(join(tmpdir(), 'mocha-'));
const check = `if (!process.env.MOCHA_WORKER_ID) throw new Error('not in a worker')`;
writeFileSync(join(cwd, 'a.spec.cjs'), `it('runs in a worker', () => { ${check} });`);
writeFileSync(join(cwd, 'b.spec.mjs'), `it('waits', (done) => void setTimeout(done, 5)); it.skip('is skipped');`);
writeFileSync(join(cwd, 'c.spec.cjs'), `it('fails', () => require('node:assert').equal(1, 2));`);
const args = [mocha, '--parallel', '--jobs', '2', '--timeout', '0', '--reporter', 'json', '*.spec.*'];
const { status, stdout } = spawnSync(process.execPath, args, { cwd, encoding: 'utf8' });
const { stats, failures } = JSON.parse(stdout);
console.log(status, stats.passes, stats.pending, stats.failures, failures[0].title);
rmSync(cwd, { recursive: true });
