import { spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';

const cli = join(dirname(createRequire(import.meta.url).resolve('npm/package.json')), 'bin/npm-cli.js');
const root = mkdtempSync(join(tmpdir(), 'npm-'));
const env = { ...process.env, npm_config_cache: join(root, 'cache'), npm_config_update_notifier: 'false' };
function npm(folder, ...args) {
  const options = { cwd: join(root, folder), env, encoding: 'utf8', stdio: ['ignore', 'pipe', 'inherit'] };
  const { status, stdout } = spawnSync(process.execPath, [cli, '--silent', '--offline', ...args], options);
  console.log(status, JSON.stringify(stdout));
}

const scripts = { prehello: 'echo before', hello: 'echo $npm_package_name', fail: 'exit 7' };
for (const name of ['app', 'library']) {
  mkdirSync(join(root, name));
  writeFileSync(join(root, name, 'package.json'), JSON.stringify({ name, version: '1.0.0', scripts }));
}
npm('app', 'run', 'hello', '--', 'two words');
npm('app', 'run', 'fail');
npm('library', 'pack');
npm('app', 'install', '--no-audit', '--no-fund', '../library/library-1.0.0.tgz');
console.log(existsSync(join(root, 'app/node_modules/library/package.json')));
rmSync(root, { recursive: true });
