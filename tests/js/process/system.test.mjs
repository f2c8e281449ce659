import { fstatSync } from 'node:fs';
import { builtinModules } from 'node:module';
import { text } from 'node:stream/consumers';
import { Worker } from 'node:worker_threads';
import { deepEqual, equal, test, throws } from '../harness.mjs';

test('a signal reaches its listener', async () => {
  const alive = setInterval(() => {}, 1000);
  for (const name of ['SIGUSR2', 'SIGTERM', 'SIGQUIT', 'SIGUSR2']) {
    const heard = new Promise((resolve) => process.once(name, resolve));
    process.kill(process.pid, name);
    equal(await heard, name);
  }
  clearInterval(alive);
  throws(() => process.kill(process.pid, 'SIGNOPE'), { code: 'ERR_UNKNOWN_SIGNAL' });
  throws(() => process.on('SIGKILL', () => {}), { code: 'EINVAL' });
});

test('setting TZ changes the local time', () => {
  const hourIn = (zone) => ((process.env.TZ = zone), new Date(0).getHours());
  deepEqual(['Asia/Tokyo', 'America/New_York', 'UTC'].map(hourIn), [9, 19, 0]);
});

test('umask reads what it set', () => {
  const before = process.umask('027');
  deepEqual([process.umask(), process.umask(before)], [0o27, 0o27]);
});

test('every builtin can be imported', async () => {
  for (const name of builtinModules.filter((name) => name !== 'node:ffi')) equal('default' in (await import(name)), true, name);
});

test('an unsupported builtin throws when it is used', async () => {
  if (!process.versions.isoproc) return;
  const { createTracing } = await import('node:trace_events');
  const { WASI } = await import('wasi');
  throws(() => createTracing({}), { code: 'ERR_UNSUPPORTED_OPERATION', message: 'node:trace_events.createTracing is not supported by isoproc' });
  throws(() => new (class extends WASI {})(), { message: /node:wasi.WASI/ });
});

test("a worker's descriptors close with it, unless they are untracked", async () => {
  const source = "require('node:worker_threads').parentPort.postMessage(require('node:fs').openSync('.'))";
  const openedBy = (options) => new Promise((resolve) => {
    const worker = new Worker(source, { eval: true, ...options }).once('message', (fd) => worker.once('exit', () => resolve(fd)));
  });
  equal(fstatSync(await openedBy({ trackUnmanagedFds: false })).isDirectory(), true);
  const closed = await openedBy({});
  throws(() => fstatSync(closed), { code: 'EBADF' });
});

test("a parent can be a worker's standard streams", async () => {
  const source = "console.error('to', 'stderr'); process.stdin.on('data', (chunk) => process.stdout.write(`${chunk}`.toUpperCase()))";
  const worker = new Worker(source, { eval: true, stdin: true, stdout: true, stderr: true });
  worker.stdin.write('é');
  worker.stdin.end('b');
  deepEqual(await Promise.all([text(worker.stdout), text(worker.stderr)]), ['ÉB', 'to stderr\n']);
});
