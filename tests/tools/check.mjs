// Runs popular packages on isoproc: node check.mjs BINARY [NAME ...]
//
// Each folder here has a main.mjs, the packages that it needs, and an expected.txt with what Node prints and its exit
// code. The packages are installed in a copy of the folder, which is kept in the cache.

import { execFileSync, spawnSync } from 'node:child_process';
import { cpSync, existsSync, readFileSync, readdirSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join, resolve } from 'node:path';

const [binary, ...only] = process.argv.slice(2);
const cache = join(homedir(), '.cache/isoproc-tools');
const env = { ...process.env, NO_COLOR: '1', PATH: `${dirname(process.execPath)}:${process.env.PATH}` };
const read = (...parts) => readFileSync(join(...parts), 'utf8');

function install(name) {
  const copy = join(cache, name);
  cpSync(join(import.meta.dirname, name), copy, { recursive: true });
  const installed = join(copy, 'node_modules/.installed.json');
  if (!existsSync(installed) || read(installed) !== read(copy, 'package.json')) {
    execFileSync('npm', ['install', '--ignore-scripts', '--no-audit', '--no-fund', '--loglevel=error'], { cwd: copy, env });
    writeFileSync(installed, read(copy, 'package.json'));
  }
  return copy;
}

const folders = readdirSync(import.meta.dirname).filter((name) => existsSync(join(import.meta.dirname, name, 'main.mjs')));
for (const name of only.length > 0 ? only : folders) {
  const cwd = install(name);
  const { stdout, stderr, status } = spawnSync(resolve(binary), ['main.mjs'], { cwd, env, encoding: 'utf8', timeout: 180_000 });
  const passes = `${stdout}exit ${status}\n` === read(cwd, 'expected.txt');
  console.log(passes ? `ok    ${name}` : `FAIL  ${name}: exit ${status}\n${stdout}${stderr}`);
  if (!passes) process.exitCode = 1;
}
