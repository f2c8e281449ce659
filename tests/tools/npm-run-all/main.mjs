import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { spawnSync } from 'cross-spawn';

const require = createRequire(import.meta.url);
const binOf = (name, bin) => join(dirname(require.resolve(`${name}/package.json`)), require(`${name}/package.json`).bin[bin]);
const cwd = mkdtempSync(join(tmpdir(), 'npm-run-all-'));
const scripts = { 'say:a': 'echo a', 'say:b': 'echo b', fail: 'exit 3' };
writeFileSync(join(cwd, 'package.json'), JSON.stringify({ scripts }));
const env = { ...process.env, npm_execpath: binOf('npm', 'npm'), npm_config_cache: cwd, npm_config_update_notifier: 'false' };
for (const args of [['--parallel', 'say:*'], ['fail']]) {
  const command = [binOf('npm-run-all2', 'npm-run-all'), '--silent', ...args];
  const { status, stdout } = spawnSync(process.execPath, command, { cwd, env, encoding: 'utf8' });
  console.log(status !== 0, stdout.split('\n').filter(Boolean).sort());
}
rmSync(cwd, { recursive: true });
