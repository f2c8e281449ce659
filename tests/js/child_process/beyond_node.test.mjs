import { execFileSync, execSync, fork, spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { Worker } from 'node:worker_threads';
import { go, runtime } from 'isoproc';
import { deepEqual, equal, rejects, test } from '../harness.mjs';
import { scratch } from './helpers.mjs';

const folder = scratch();

async function until(condition) {
  while (!condition()) await setTimeout(5);
}

test('tasks can run children', async () => {
  equal(await go(() => execFileSync('echo', ['task'], { encoding: 'utf8' })), 'task\n');
  deepEqual(await go(() => once(spawn('sh', ['-c', 'exit 4']), 'exit')), [4, null]);
});

test('waiting children take no threads', async () => {
  const children = Array.from({ length: 100 }, () => spawn('cat', { stdio: ['pipe', 'ignore', 'ignore'] }));
  await setTimeout(20);
  equal(runtime.stats().threads < runtime.maxProcs() + 50, true);
  await Promise.all(children.map((child) => once(child.stdin.end() && child, 'exit')));
});

test('a worker in a synchronous call can be terminated, and its child ends too', async () => {
  const file = join(folder, 'pid');
  const code = `require('child_process').execSync('echo $$ > "$FILE"; exec sleep 600')`;
  const worker = new Worker(code, { eval: true, env: { ...process.env, FILE: file } });
  await until(() => existsSync(file) && readFileSync(file, 'utf8').endsWith('\n'));
  await worker.terminate();
  await until(() => !existsSync(`/proc/${readFileSync(file, 'utf8').trim()}`));
});

test('a child that outlives its worker leaves no zombie', async () => {
  const code = `const child = require('child_process').spawn('sleep', ['600'], { stdio: 'ignore' });
    child.unref();
    require('worker_threads').parentPort.postMessage(child.pid);`;
  const worker = new Worker(code, { eval: true });
  const [[pid]] = await Promise.all([once(worker, 'message'), once(worker, 'exit')]);
  process.kill(pid);
  await until(() => !existsSync(`/proc/${pid}`));
});

test('a child gets the CPUs and the limit on files that the process started with', () => {
  const probe = 'ulimit -Sn; grep Cpus_allowed_list /proc/self/status';
  const env = { ...process.env, PROBE: probe, RUNTIME: process.execPath };
  const code = `child_process.execSync(process.env.PROBE, { stdio: "inherit" })`;
  const outputs = [probe, `"$RUNTIME" --pin -e '${code}'`].map((command) => `${execSync(`ulimit -Sn 200; ${command}`, { env })}`);
  equal(outputs[1], outputs[0]);
});

test('a peer that breaks the format is an error, and closes the channel', async () => {
  const child = spawn('sh', ['-c', 'echo nonsense >&3; cat <&3'], { stdio: ['ignore', 'ignore', 'ignore', 'ipc'] });
  await rejects(once(child, 'message'), { name: 'SyntaxError' });
  equal(child.connected, false);
});

test('a module gets what was sent before it loaded, and may have the name of a command', async () => {
  writeFileSync(join(folder, 'serve'), `process.on('message', (code) => (process.exitCode = code))`);
  const child = fork('serve', { cwd: folder });
  child.send(6);
  child.disconnect();
  deepEqual(await once(child, 'close'), [6, null]);
});

test("an exit code survives a parent's ignoring of SIGCHLD", () => {
  const code = `process.exit(child_process.spawnSync('sh', ['-c', 'exit 9']).status)`;
  equal(spawnSync('bash', ['-c', 'trap "" CHLD; exec "$@"', '-', process.execPath, '-e', code]).status, 9);
});
