import { readFileSync } from 'node:fs';
import os from 'node:os';
import { deepEqual, equal, test, throws } from '../harness.mjs';

test('names agree with the kernel', () => {
  for (const [name, file] of Object.entries({ type: 'ostype', release: 'osrelease', version: 'version', hostname: 'hostname' })) {
    equal(`${os[name]}`, readFileSync(`/proc/sys/kernel/${file}`, 'utf8').trim());
  }
  deepEqual([os.platform(), os.arch(), os.endianness(), os.EOL], ['linux', process.arch, 'LE', '\n']);
});

test('figures are plausible', () => {
  for (const figure of [os.freemem(), os.totalmem() - os.freemem(), os.uptime(), os.availableParallelism(), os.cpus()[0].times.user]) {
    equal(figure > 0, true);
  }
  deepEqual(os.loadavg().map(Number.isFinite), [true, true, true]);
});

test('the loopback interface', () => {
  const loopback = { address: '127.0.0.1', netmask: '255.0.0.0', family: 'IPv4', mac: '00:00:00:00:00:00', internal: true, cidr: '127.0.0.1/8' };
  deepEqual(os.networkInterfaces().lo[0], loopback);
});

test('directories follow the environment', () => {
  for (const [value, expected] of [['/a b/', '/a b'], ['/', '/']]) {
    Object.assign(process.env, { TMPDIR: value, HOME: value });
    deepEqual([os.tmpdir(), os.homedir()], [expected, value]);
  }
  delete process.env.HOME;
  equal(os.homedir(), `${os.userInfo({ encoding: 'buffer' }).homedir}`);
});

test('priority', () => {
  const lower = Math.min(os.getPriority() + 1, 19);
  os.setPriority(lower);
  equal(os.getPriority(process.pid), lower);
  throws(() => os.setPriority(20), { code: 'ERR_OUT_OF_RANGE' });
  throws(() => os.getPriority(-1), { code: 'ERR_SYSTEM_ERROR', name: 'SystemError', syscall: 'uv_os_getpriority' });
});

test('constants', () => {
  const { errno, priority, signals } = os.constants;
  deepEqual([errno.ENOENT, signals.SIGKILL, priority.PRIORITY_LOW], [2, 9, 19]);
});
