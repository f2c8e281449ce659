// The methods of `process` that ask the operating system.

const { coded, invalidArgType, invalidArgValue, outOfRange } = require('internal/errors/codes');
const { validateArray, validateNumber, validateObject, validateString } = require('internal/errors/validators');
const { mainOnly, onlyInMain } = require('internal/worker/main_only');

const binding = internalBinding('process');
const loop = internalBinding('event_loop');

function cwd() {
  return binding.cwd();
}

/** @param {string} directory */
function chdir(directory) {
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
function cpuUsage(since) {
  return usageSince(binding.resourceUsage(), since);
}

let ownCpuTime = 0;

/**
 * An isolate moves between threads, so this is the time that the scheduler has charged to it, all as `user`.
 * @param {{ user: number, system: number }} [since]
 */
function threadCpuUsage(since) {
  // The scheduler's reading includes an estimate for the present turn, which it may later lower.
  ownCpuTime = Math.max(ownCpuTime, binding.ownCpuTime());
  return usageSince([ownCpuTime, 0], since);
}

/** @type {(now: number[], since?: Record<string, number>) => { user: number, system: number }} */
function usageSince([user, system], since) {
  if (!since) return { user, system };
  validateObject(since, 'prevValue');
  for (const key of ['user', 'system']) {
    const time = since[key];
    validateNumber(time, `prevValue.${key}`);
    if (time >= 0 && time <= Number.MAX_SAFE_INTEGER) continue;
    throw invalidArgValue(`prevValue.${key}`, time, undefined, RangeError);
  }
  return { user: user - since.user, system: system - since.system };
}

function availableMemory() {
  return binding.systemMemory()?.[0] ?? require('node/os').freemem();
}

/** The limit of a cgroup, or of a restricted program. Zero if there is none. */
function constrainedMemory() {
  const total = require('node/os').totalmem();
  const allowed = binding.systemMemory()?.[1];
  if (allowed === undefined) return total;
  return allowed < total ? allowed : 0;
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
function kill(pid, signal) {
  if (signal !== 0) signal ||= 'SIGTERM';
  if (pid === null || Number(pid) !== (pid | 0)) throw invalidArgType('pid', 'of type number', pid);
  const signals = internalBinding('signals');
  const number = typeof signal === 'number' && signal === (signal | 0) ? signal : signals.numberOf(`${signal}`);
  if (number === undefined) throw coded(TypeError, 'ERR_UNKNOWN_SIGNAL', `Unknown signal: ${signal}`);
  const errno = process._kill(pid | 0, number);
  if (!errno) return true;
  const code = require('node/util').getSystemErrorName(errno);
  throw Object.assign(new Error(`kill ${code}`), { errno, code, syscall: 'kill' });
}

/**
 * `process._kill`, which a test can replace to keep the code under test from sending signals. Returns zero, or the
 * negative number of the system's error.
 * @type {(pid: number, signal: number) => number}
 */
function sendSignal(pid, signal) {
  try {
    internalBinding('signals').kill(pid, signal);
    return 0;
  } catch (error) {
    if (error.errno === undefined) throw error;
    return error.errno;
  }
}

/** @param {any} refable */
function ref(refable) {
  callIfPresent(refable, 'ref');
}

/** @param {any} refable */
function unref(refable) {
  callIfPresent(refable, 'unref');
}

/** @type {(object: any, name: string) => void} */
function callIfPresent(object, name) {
  const method = object?.[Symbol.for(`nodejs.${name}`)] ?? object?.[name];
  if (typeof method === 'function') Reflect.apply(method, object, []);
}

/**
 * Writes to standard error, whatever a script has done to `process.stderr`.
 * @param {...unknown} values
 */
function rawDebug(...values) {
  internalBinding('stdio').write(2, `${require('node/util').format(...values)}\n`);
}

const abort = () => {
  binding.abort();
};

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

module.exports = {
  _kill: sendSignal,
  _rawDebug: rawDebug,
  ...mainOnly({ abort, chdir }),
  availableMemory,
  constrainedMemory,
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
  ref,
  resourceUsage,
  threadCpuUsage,
  umask,
  unref,
  uptime,
};
