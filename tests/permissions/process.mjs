import { execSync, fork, spawn, spawnSync } from 'node:child_process';
import net from 'node:net';
import os from 'node:os';
import { text } from 'node:stream/consumers';
import { run } from 'node:test';
import tty from 'node:tty';
import v8 from 'node:v8';
import { go, runtime } from 'isoproc';
import { DENIED, expect } from './outcome.mjs';

async function runTestFile(isolation) {
  const events = await run({ files: [import.meta.filename], isolation }).toArray();
  throw events.find(({ type }) => type === 'test:fail').data.details.error.cause;
}

expect([
  [() => process.kill(process.pid, 0), DENIED],
  [() => process.on('SIGUSR2', () => {}), DENIED],
  [() => process.abort(), DENIED],
  [() => spawn('true'), DENIED],
  [() => spawnSync('true'), DENIED],
  [() => execSync('true'), DENIED],
  [() => fork(import.meta.filename), DENIED],
  [() => go(() => Promise.try(spawnSync, 'true').catch((error) => error.code)), DENIED],
  [() => runTestFile('isolate'), DENIED],
  [() => runTestFile('process'), DENIED],
  [() => process.execve('/bin/false'), DENIED],
  [() => new net.Socket({ fd: 1 }), DENIED],
  [() => process.setuid(process.getuid()), DENIED],
  [() => process.setegid('root'), DENIED],
  [() => process.setgroups([]), DENIED],
  [() => process.initgroups('root', 0), DENIED],
  [() => process.chdir('/'), DENIED],
  [() => process.dlopen({ exports: {} }, `${import.meta.dirname}/addon.node`), DENIED],
  [() => process.umask(process.umask()), DENIED],
  [() => (process.env.TZ = 'Asia/Tokyo'), DENIED],
  [() => runtime.maxProcs(runtime.maxProcs()), DENIED],
  [() => runtime.stats(), DENIED],
  [() => v8.setFlagsFromString('--stack-size=2000'), DENIED],
  [() => v8.getHeapSnapshot(), 'ERR_UNSUPPORTED_OPERATION'],
  [() => os.getPriority(), DENIED],
  [() => os.setPriority(0), DENIED],
  [() => go(() => Promise.try(process.kill, process.pid, 0).catch((error) => error.code)), DENIED],

  [() => ({ ...process.env }), {}],
  [() => go(() => Object.keys(process.env)), []],
  [() => process.cwd(), import.meta.dirname],
  [() => process.execPath, '/isoproc'],
  [() => [process.argv0, process.constrainedMemory(), process.getgroups().length], ['isoproc', 2 ** 30, 1]],
  [() => text(process.stdin), ''],
  [() => [0, 1, 2].some(tty.isatty), false],
  [() => process.memoryUsage().rss < 2 * process.memoryUsage().heapTotal + process.memoryUsage().external, true],
  [() => [process.cpuUsage().user > 0, process.cpuUsage().system, process.resourceUsage().minorPageFault], [true, 0, 0]],
  [() => os.cpus().length, os.availableParallelism()],
  [() => os.cpus()[0], { model: 'unknown', speed: 0, times: { user: 0, nice: 0, sys: 0, idle: 0, irq: 0 } }],
  [() => [os.totalmem(), os.freemem() > 0, os.uptime() <= process.uptime()], [2 ** 30, true, true]],
  [() => [os.hostname(), os.release(), os.loadavg(), os.networkInterfaces()], ['localhost', '0.0.0', [0, 0, 0], {}]],
  [() => [os.userInfo().username, os.homedir()], ['isoproc', process.cwd()]],
]);
