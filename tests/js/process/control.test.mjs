import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { constants } from 'node:fs';
import { totalmem } from 'node:os';
import { text } from 'node:stream/consumers';
import { deepEqual, equal, test, throws } from '../harness.mjs';

const run = (code, options) => spawnSync(process.execPath, ['-e', code], { encoding: 'utf8', ...options });

test('a child knows its name and its parent', () => {
  equal(run('console.log(`${process.argv0} ${process.ppid}`)', { argv0: 'named' }).stdout, `named ${process.pid}\n`);
});

test('binding gives the constants', () => {
  equal(process.binding('constants').fs.O_APPEND, constants.O_APPEND);
});

test('a fatal signal to the process itself acts at once', () => {
  const { signal, stdout } = run(`process.kill(process.pid); console.log('survived')`);
  deepEqual([signal, stdout], ['SIGTERM', '']);
  throws(() => process.kill(process.pid, 999), { message: 'kill EINVAL' });
});

test('a capture callback takes the place of uncaughtException', () => {
  const { status, stdout } = run(`process.on('uncaughtException', () => console.log('event'));
    process.setUncaughtExceptionCaptureCallback((error) => console.log(error.message));
    throw new Error('captured');`);
  deepEqual([status, stdout], [0, 'captured\n']);
});

test('exit goes through reallyExit, after the finalizers', () => {
  const { status, stdout } = run(`const kept = {}, dropped = {}, { reallyExit } = process;
    for (const object of [kept, dropped]) process.finalization.register(object, (_, event) => console.log(event));
    process.finalization.unregister(dropped);
    process.reallyExit = (code) => reallyExit(code + 1);
    process.exit(4);`);
  deepEqual([status, stdout], [5, 'exit\n']);
});

test('execve replaces the program and keeps the process', () => {
  const { pid, stdout } = run(`process.execve('/bin/sh', ['sh', '-c', 'echo $$ $A'], { A: 'a' })`);
  equal(stdout, `${pid} a\n`);
});

test('the user and groups can be changed', () => {
  throws(() => process.setuid('no such user'), { code: 'ERR_UNKNOWN_CREDENTIAL' });
  if (process.getuid() !== 0) return throws(() => process.setuid(0), { code: 'EPERM' });
  const { stdout } = run(`const { log } = console; log('start');
    process.setgroups([7]); process.setgid(8); process.setuid(9);
    log([process.getuid(), process.getegid(), ...process.getgroups().sort()].join());`);
  equal(stdout, 'start\n9,8,7,8\n');
});

test('a listener hears that the reader of standard output has left', async () => {
  const code = `process.stdout.on('error', (error) => console.error(error.code));
    process.stdin.on('end', () => process.stdout.write('x')).resume();`;
  const child = spawn(process.execPath, ['-e', code]);
  await once(child.stdout.destroy(), 'close');
  child.stdin.end();
  equal(await text(child.stderr), 'EPIPE\n');
});

test('paused standard input is left to a child', async () => {
  const code = `process.stdin.once('data', () => setImmediate(() => {
      process.stdin.pause();
      console.log('paused');
      setTimeout(() => child_process.spawn('cat', { stdio: 'inherit' }), 100);
    })).on('data', () => {});`;
  const child = spawn(process.execPath, ['-e', code]);
  child.stdin.write('first');
  await once(child.stdout, 'data');
  child.stdin.end('second');
  equal(await text(child.stdout), 'second');
});

test('ref and unref call the methods of their argument', () => {
  const timer = setTimeout(() => {}, 60_000);
  process.unref(timer);
  equal(timer.hasRef(), false);
  process.ref(timer);
  equal(timer.hasRef(), true);
  clearTimeout(timer);
});

test('the active resources are those that keep the loop alive', () => {
  const { stdout } = run(`setTimeout(() => {}, 1); setTimeout(() => {}, 1).unref(); setImmediate(() => {});
    fs.stat('.', () => {});
    const names = process.getActiveResourcesInfo();
    console.log(names.slice(1).join());`);
  equal(stdout, 'Timeout,Immediate\n');
});

test('time and memory are reported', () => {
  const before = process.threadCpuUsage();
  while (process.threadCpuUsage(before).user < 1000);
  equal(process.availableMemory() > 0 && process.availableMemory() <= totalmem(), true);
});
