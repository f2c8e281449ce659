import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, openSync, readFileSync, realpathSync, writeFileSync } from 'node:fs';
import { Socket } from 'node:net';
import { join } from 'node:path';
import { buffer, text } from 'node:stream/consumers';
import { deepEqual, equal, rejects, test, throws } from '../harness.mjs';
import { outputOf, scratch } from './helpers.mjs';

const folder = scratch();
const sh = (script, options) => spawn('sh', ['-c', script], options);

test('events come in order, with the exit code', async () => {
  const child = sh('echo out; echo err >&2; exit 3');
  const events = [];
  for (const name of ['spawn', 'exit', 'close']) child.on(name, (...args) => events.push([name, ...args]));
  equal(child.stdout instanceof Socket, true);
  deepEqual(await Promise.all([outputOf(child), text(child.stderr)]), ['out\n', 'err\n']);
  deepEqual(events, [['spawn'], ['exit', 3, null], ['close', 3, null]]);
  equal(child.kill(), false);
});

test('arguments reach the program as they are', async () => {
  equal(await outputOf(spawn('printf', ['[%s]', '', 'a b', '$HOME;', 'é'])), '[][a b][$HOME;][é]');
  equal(await outputOf(sh('echo $0', { argv0: 'renamed' })), 'renamed\n');
  equal(await outputOf(spawn('echo $((6 * 7))', { shell: true })), '42\n');
  throws(() => spawn('echo', ['a\0b']), { code: 'ERR_INVALID_ARG_VALUE' });
});

test("the folder, the variables and the search path are the child's", async () => {
  writeFileSync(join(folder, 'plain'), 'echo "$PWD $A ${B-unset} $1"', { mode: 0o755 });
  const child = spawn('plain', ['x'], { cwd: folder, env: { PATH: `/missing:${folder}`, A: 1, B: undefined } });
  equal(await outputOf(child), `${realpathSync(folder)} 1 unset x\n`);
});

test('an environment may inherit from process.env', async () => {
  const env = Object.assign(Object.create(process.env), { ONLY_THERE: 'yes' });
  equal(await outputOf(sh('echo "$ONLY_THERE $PATH"', { env })), `yes ${process.env.PATH}\n`);
  equal(process.env.ONLY_THERE, undefined);
});

test('a program that cannot run is an error event', async () => {
  writeFileSync(join(folder, 'data'), '');
  const missing = spawn('no-such-program', ['a']);
  const closed = new Promise((resolve) => missing.on('close', resolve));
  const expected = { code: 'ENOENT', message: 'spawn no-such-program ENOENT', path: 'no-such-program', spawnargs: ['a'] };
  await rejects(once(missing, 'spawn'), expected);
  deepEqual([missing.pid, await closed], [undefined, -2]);
  await rejects(once(spawn(join(folder, 'data')), 'spawn'), { code: 'EACCES' });
  await rejects(once(spawn('true', { cwd: join(folder, 'missing') }), 'spawn'), { code: 'ENOENT' });
});

test('ten megabytes go through a chain of children', async () => {
  const bytes = Buffer.alloc(10 << 20, 'abcdefg');
  const first = spawn('cat');
  const second = spawn('cat', { stdio: [first.stdout, 'pipe', 'inherit'] });
  first.stdin.end(bytes);
  equal((await buffer(second.stdout)).equals(bytes), true);
});

test('a child can have files and more pipes, and has nothing else', async () => {
  const file = openSync(join(folder, 'log'), 'w');
  const child = sh('read line <&4; echo $line; ls /proc/$$/fd >&4', { stdio: ['ignore', file, 'ignore', 'ignore', 'pipe'] });
  closeSync(file);
  child.stdio[4].write('hello\n');
  // The shell keeps its own descriptors from 10 upwards.
  deepEqual((await text(child.stdio[4])).match(/^\d$/gm).filter((fd) => fd !== '1'), ['0', '2', '4']);
  equal(readFileSync(join(folder, 'log'), 'utf8'), 'hello\n');
});

test('a script can use the descriptors that it was given', async () => {
  const code = `fs.writeSync(3, 'file'); new net.Socket({ fd: 4, readable: false }).end('socket')`;
  const child = spawn(process.execPath, ['-e', code], { stdio: ['ignore', 'inherit', 'inherit', 'pipe', 'pipe'] });
  deepEqual(await Promise.all(child.stdio.slice(3).map(text)), ['file', 'socket']);
});

test('no signal is blocked or ignored in a child', async () => {
  const masks = await outputOf(spawn('grep', ['-E', '^Sig(Blk|Ign)', '/proc/self/status']));
  deepEqual(masks.match(/[\da-f]{16}/g).map((mask) => parseInt(mask.slice(8), 16) & 0x7fffffff), [0, 0]);
});

test('a detached child leads a session', async () => {
  const child = spawn('cat', ['/proc/self/stat'], { detached: true });
  equal(Number((await outputOf(child)).split(' ')[5]), child.pid);
});

test('kill, timeout and abort send their signals', async () => {
  const killed = spawn('sleep', ['60']);
  throws(() => killed.kill('SIGNOPE'), { code: 'ERR_UNKNOWN_SIGNAL' });
  equal(killed.kill('SIGINT'), true);
  deepEqual(await once(killed, 'exit'), [null, 'SIGINT']);
  deepEqual(await once(spawn('sleep', ['60'], { timeout: 1, killSignal: 9 }), 'exit'), [null, 'SIGKILL']);

  const aborted = spawn('sleep', ['60'], { signal: AbortSignal.abort('enough') });
  await rejects(once(aborted, 'exit'), { name: 'AbortError', cause: 'enough' });
  deepEqual(await once(aborted, 'exit'), [null, 'SIGTERM']);
});

test('an unreferenced child does not keep its parent alive', async () => {
  const code = `const child = child_process.spawn('sleep', ['60'], { stdio: 'ignore' }); child.unref(); console.log(String(child.pid))`;
  const pid = Number(await outputOf(spawn(process.execPath, ['-e', code])));
  equal(pid > 1 && process.kill(pid), true);
});

test('uid and gid are enforced', async () => {
  if (process.getuid() !== 0) return throws(() => spawn('true', { uid: 0 }), { code: 'EPERM' });
  equal(await outputOf(sh('id -u; id -G', { uid: 1234, gid: 2345, cwd: '/' })), '1234\n2345\n');
  equal(process.getuid(), 0);
});
