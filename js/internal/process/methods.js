// The methods of `process` that ask the operating system.

const { coded, outOfRange } = require('internal/errors');
const { validateArray, validateNumber, validateObject, validateString } = require('internal/validators');
const current = require('internal/worker/current');

const binding = internalBinding('process');
const loop = internalBinding('event_loop');

function cwd() {
  return binding.cwd();
}

/** @param {string} directory */
function chdir(directory) {
  if (!current.isMainThread) throw coded(TypeError, 'ERR_WORKER_UNSUPPORTED_OPERATION', 'process.chdir() is not supported in workers');
  validateString(directory, 'directory');
  binding.chdir(directory);
}

/** `rss` is the whole process's. The rest is this isolate's, and V8 does not count buffers apart from `external`. */
function memoryUsage() {
  const [heapTotal, heapUsed, external] = binding.heapUsage();
  return { rss: binding.rss(), heapTotal, heapUsed, external, arrayBuffers: external };
}
memoryUsage.rss = () => binding.rss();

/** @param {{ user: number, system: number }} [since] */
function cpuUsage(since = { user: 0, system: 0 }) {
  validateObject(since, 'prevValue');
  validateNumber(since.user, 'prevValue.user', 0);
  validateNumber(since.system, 'prevValue.system', 0);
  const [user, system] = binding.cpuUsage();
  return { user: user - since.user, system: system - since.system };
}

/** @param {[number, number]} [since] */
function hrtime(since = [0, 0]) {
  validateArray(since, 'time');
  if (since.length !== 2) throw outOfRange('time', '2', since.length);
  const nanoseconds = Math.round(loop.now() * 1e6) - since[0] * 1e9 - since[1];
  const seconds = Math.floor(nanoseconds / 1e9);
  return [seconds, nanoseconds - seconds * 1e9];
}
hrtime.bigint = () => BigInt(Math.round(loop.now() * 1e6));

function uptime() {
  return loop.now() / 1000;
}

module.exports = { chdir, cpuUsage, cwd, hrtime, memoryUsage, uptime };
