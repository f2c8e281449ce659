import { exec, execFile, execFileSync, execSync, spawnSync } from 'node:child_process';
import { promisify } from 'node:util';
import { deepEqual, equal, rejects, test, throws } from '../harness.mjs';

const run = promisify(exec);

test('exec collects both outputs', async () => {
  deepEqual(await run('printf é; printf b >&2'), { stdout: 'é', stderr: 'b' });
  deepEqual((await promisify(execFile)('printf', ['ab'], { encoding: 'buffer' })).stdout, Buffer.from('ab'));
});

test('exec says how a command failed', async () => {
  const cmd = 'echo why >&2; exit 2';
  await rejects(run(cmd), { code: 2, killed: false, signal: null, cmd, message: `Command failed: ${cmd}\nwhy\n` });
  await rejects(run('exec sleep 60', { timeout: 1 }), { code: null, killed: true, signal: 'SIGTERM' });
  await rejects(run('exec yes', { maxBuffer: 5 }), { code: 'ERR_CHILD_PROCESS_STDIO_MAXBUFFER', stdout: 'y\ny\ny' });
  await rejects(promisify(execFile)('no-such-program'), { code: 'ENOENT', stdout: '' });
});

test('spawnSync writes and reads at the same time', () => {
  const input = Buffer.alloc(10 << 20, 'abcdefg');
  const { status, stdout, error } = spawnSync('cat', { input, maxBuffer: Infinity });
  deepEqual([status, stdout.equals(input), error], [0, true, undefined]);
});

test('spawnSync gives the output of every pipe', () => {
  const options = { stdio: ['pipe', 'pipe', 'ignore', 'pipe'], encoding: 'utf8', input: 'é' };
  deepEqual(spawnSync('sh', ['-c', 'cat; printf three >&3'], options).output, [null, 'é', null, 'three']);
});

test('spawnSync stops a child at its limits', () => {
  const late = spawnSync('sleep', ['60'], { timeout: 1, killSignal: 'SIGKILL' });
  deepEqual([late.error.code, late.status, late.signal], ['ETIMEDOUT', null, 'SIGKILL']);
  equal(spawnSync('yes').error.code, 'ENOBUFS');
  const missing = spawnSync('no-such-program');
  deepEqual([missing.error.message, missing.status, missing.output], ['spawnSync no-such-program ENOENT', null, null]);
});

test('the synchronous exec forms return the output or throw', () => {
  equal(execFileSync('echo', ['$A'], { encoding: 'utf8' }), '$A\n');
  throws(() => execSync('printf a; exit 5'), { status: 5, stdout: Buffer.from('a') });
  throws(() => execSync('true', { stdio: ['ipc'] }), { code: 'ERR_IPC_SYNC_FORK' });
});
