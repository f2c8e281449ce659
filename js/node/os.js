// node:os: facts about the machine and the user, and process priorities.

const { validateInteger } = require('internal/errors/validators');

const binding = internalBinding('os');

/** The kernel reports times in hundredths of a second, whatever its own tick. */
const MILLISECONDS_PER_TICK = 10;

const constants = withoutPrototype({
  UV_UDP_REUSEADDR: 4,
  dlopen: withoutPrototype({ RTLD_LAZY: 1, RTLD_NOW: 2, RTLD_GLOBAL: 256, RTLD_LOCAL: 0, RTLD_DEEPBIND: 8 }),
  errno: withoutPrototype(Object.fromEntries(binding.errnoConstants())),
  signals: Object.freeze(withoutPrototype(Object.fromEntries(binding.signalConstants()))),
  priority: withoutPrototype({
    PRIORITY_LOW: 19,
    PRIORITY_BELOW_NORMAL: 10,
    PRIORITY_NORMAL: 0,
    PRIORITY_ABOVE_NORMAL: -7,
    PRIORITY_HIGH: -14,
    PRIORITY_HIGHEST: -20,
  }),
});

/** As in Node, each of these functions also converts to its result, so that `${os.hostname}` works. */
const convertibleFunctions = {
  arch: () => process.arch,
  /** The number of Ps, which is how many isolates can run at once. */
  availableParallelism: () => internalBinding('scheduler').maxProcs(undefined),
  endianness: () => (new Uint8Array(Uint16Array.of(1).buffer)[0] === 1 ? 'LE' : 'BE'),
  freemem: () => memory('MemAvailable'),
  homedir: () => process.env.HOME ?? userInfo().homedir,
  hostname: () => binding.uname()[1],
  machine: () => binding.uname()[4],
  platform: () => process.platform,
  release: () => binding.uname()[2],
  tmpdir: () => (process.env.TMPDIR || process.env.TMP || process.env.TEMP || '/tmp').replace(/(?<=.)\/$/, ''),
  totalmem: () => memory('MemTotal'),
  type: () => binding.uname()[0],
  uptime: () => Number.parseFloat(binding.report('uptime')),
  version: () => binding.uname()[3],
};
for (const fact of Object.values(convertibleFunctions)) Object.assign(fact, { [Symbol.toPrimitive]: () => fact() });

/** @param {string} field */
function memory(field) {
  return Number(binding.report('meminfo').match(`${field}: *(\\d+)`)?.[1] ?? 0) * 1024;
}

function loadavg() {
  return binding.report('loadavg').split(' ', 3).map(Number);
}

function cpus() {
  const models = Array.from(binding.report('cpuinfo').matchAll(/^model name\s*: (.*)/gm), (match) => match[1]);
  return Array.from(binding.report('stat').matchAll(/^cpu(\d+) (.*)/gm), ([, number, ticks], index) => {
    const [user, nice, sys, idle, , irq] = ticks.split(' ').map((count) => Number(count) * MILLISECONDS_PER_TICK);
    return {
      model: models[index] ?? 'unknown',
      speed: binding.cpuSpeed(Number(number)),
      times: { user, nice, sys, idle, irq },
    };
  });
}

function networkInterfaces() {
  const groups = Map.groupBy(
    systemCall(() => binding.interfaces()),
    ([name]) => name,
  );
  return Object.fromEntries(Array.from(groups, ([name, entries]) => [name, entries.map(([, address]) => address)]));
}

/** @param {{ encoding?: string }} [options] */
function userInfo(options) {
  const { Encoding, findEncoding } = require('internal/buffer/encodings');
  const encoding = options?.encoding;
  const [uid, gid, fields] = systemCall(() => binding.user());
  const [username, homedir, shell] = fields.map((bytes) => {
    if (bytes === undefined) return null;
    if (encoding === 'buffer') return require('internal/buffer/index').asBuffer(bytes);
    return internalBinding('buffer').decode(bytes, findEncoding(encoding) ?? Encoding.utf8, 0, bytes.length);
  });
  return withoutPrototype({ uid, gid, username, homedir, shell });
}

function getPriority(pid = 0) {
  validateInteger(pid, 'pid', -(2 ** 31), 2 ** 31 - 1);
  return systemCall(() => binding.getPriority(pid));
}

/** @type {(pid: number, priority?: number) => void} */
function setPriority(pid, priority) {
  if (priority === undefined) {
    priority = pid;
    pid = 0;
  }
  validateInteger(pid, 'pid', -(2 ** 31), 2 ** 31 - 1);
  validateInteger(priority, 'priority', -20, 19);
  systemCall(() => binding.setPriority(pid, priority));
}

/** @type {<T>(call: () => T) => T} */
function systemCall(call) {
  try {
    return call();
  } catch (error) {
    const { code, errno, syscall } = error;
    if (syscall === undefined) throw error;
    const message = error.message.slice(`${code}: `.length, -`, ${syscall}`.length);
    const summary = `A system error occurred: ${syscall} returned ${code} (${message})`;
    throw require('internal/errors/system').systemError('ERR_SYSTEM_ERROR', summary, { errno, code, message, syscall });
  }
}

/** @type {<T extends object>(entries: T) => T} */
function withoutPrototype(entries) {
  return Object.setPrototypeOf(entries, null);
}

const os = {
  ...convertibleFunctions,
  cpus,
  getPriority,
  loadavg,
  networkInterfaces,
  setPriority,
  userInfo,
  constants,
  EOL: '\n',
  devNull: '/dev/null',
};

module.exports = Object.defineProperties(os, {
  constants: { writable: false },
  EOL: { writable: false },
  devNull: { writable: false },
});
