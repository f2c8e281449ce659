// The methods of `process` that ask the operating system.

const { coded, invalidArgType, outOfRange } = require('internal/errors/codes');
const { validateArray, validateNumber, validateObject, validateString } = require('internal/errors/validators');
const { refuse } = require('internal/errors/unsupported');
const current = require('internal/worker/current');

const binding = internalBinding('process');
const loop = internalBinding('event_loop');

/** @param {string} what An operation that would affect every isolate. */
function onlyInMain(what) {
  if (!current.isMainThread) {
    throw coded(TypeError, 'ERR_WORKER_UNSUPPORTED_OPERATION', `${what} is not supported in workers`);
  }
}

function cwd() {
  return binding.cwd();
}

/** @param {string} directory */
function chdir(directory) {
  onlyInMain('process.chdir()');
  validateString(directory, 'directory');
  binding.chdir(directory);
}

/**
 * `rss` is for the whole process, and the other figures are for this isolate. V8 does not count buffers apart from
 * `external`.
 */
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
  const [user, system] = binding.resourceUsage();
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

const USAGE = `userCPUTime systemCPUTime maxRSS sharedMemorySize unsharedDataSize unsharedStackSize minorPageFault
  majorPageFault swappedOut fsRead fsWrite ipcSent ipcReceived signalsCount voluntaryContextSwitches
  involuntaryContextSwitches`;

function resourceUsage() {
  const values = binding.resourceUsage();
  return Object.fromEntries(USAGE.split(/\s+/).map((name, index) => [name, values[index]]));
}

/** @param {number | string} [mask] */
function umask(mask) {
  if (mask === undefined) return binding.umask(undefined);
  onlyInMain('Setting process.umask()');
  return binding.umask(require('internal/fs/arguments').toMode(mask, undefined, 'mask'));
}

/**
 * @param {number} pid
 * @param {string | number} [signal]
 */
function kill(pid, signal = 'SIGTERM') {
  if (Number(pid) !== (pid | 0)) throw invalidArgType('pid', 'of type number', pid);
  const signals = internalBinding('signals');
  const number = typeof signal === 'number' && signal === (signal | 0) ? signal : signals.numberOf(`${signal}`);
  if (number === undefined) throw coded(TypeError, 'ERR_UNKNOWN_SIGNAL', `Unknown signal: ${signal}`);
  signals.kill(pid | 0, number);
  return true;
}

function abort() {
  onlyInMain('process.abort()');
  binding.abort();
}

/** @param {unknown} [path] */
function loadEnvFile(path = '.env') {
  const bytes = require('node/fs').readFileSync(path);
  if (!internalBinding('buffer').isUtf8(bytes)) {
    throw coded(TypeError, 'ERR_ENCODING_INVALID_ENCODED_DATA', `${path} is not UTF-8 text`);
  }
  const variables = require('internal/process/dotenv').parseEnv(bytes.toString());
  for (const [name, value] of Object.entries(variables)) {
    if (!Object.hasOwn(process.env, name)) process.env[name] = value;
  }
}

/** @param {number} index A position in what `binding.ids` returns. */
const idGetter = (index) => () => binding.ids()[index];
const getuid = idGetter(0);
const geteuid = idGetter(1);
const getgid = idGetter(2);
const getegid = idGetter(3);

module.exports = refuse(
  {
    abort,
    chdir,
    cpuUsage,
    cwd,
    getegid,
    geteuid,
    getgid,
    getuid,
    hrtime,
    kill,
    loadEnvFile,
    memoryUsage,
    resourceUsage,
    umask,
    uptime,
  },
  'process',
  ['dlopen', 'getActiveResourcesInfo', 'setUncaughtExceptionCaptureCallback', 'setgid', 'setuid'],
);
