// Checks the arguments of `new Worker`.

const { coded, invalidArgType, invalidArgValue, outOfRange } = require('internal/errors/codes');
const {
  validateArray,
  validateBoolean,
  validateNumber,
  validateObject,
  validateString,
} = require('internal/errors/validators');
const current = require('internal/worker/current');
const { SHARE_ENV } = require('internal/worker/worker');

/** The option by which the web's `Worker` says what to run, in place of a filename. */
const WEB_SCRIPT = Symbol('WEB_SCRIPT');

/** The keys of `options.limits`, each with its minimum. Less memory would not hold an idle isolate. */
const LIMIT_MINIMUMS = new Map(
  Object.entries({ cpu: 1, wall: 1, memory: 4 * 2 ** 20, workers: 0, timers: 0, sockets: 0, files: 0 }),
);

/**
 * @param {unknown} filename
 * @param {any} options
 * @returns {{ start: WorkerStart, launch: WorkerLaunch, transferList: unknown, streams?: any[] }}
 */
function readOptions(filename, options) {
  validateObject(options, 'options');
  const {
    argv = [],
    env,
    execArgv,
    name = '',
    resourceLimits,
    trackUnmanagedFds = true,
    transferList,
    workerData,
  } = options;
  validateBoolean(trackUnmanagedFds, 'options.trackUnmanagedFds');
  validateArray(argv, 'options.argv');
  validateString(name, 'options.name');
  if (resourceLimits != null) validateObject(resourceLimits, 'options.resourceLimits');
  const limits = readLimits(options.limits);
  const { commandLine, preloads, isModule } = readCommandLine(execArgv ?? undefined, env);
  /** @type {WebScript | undefined} */
  const web = options[WEB_SCRIPT];
  const [kind, entry] = web ? [web.kind, web.entry] : readEntry(filename, options.eval);
  const stdio = connectStdio([options.stdin, options.stdout, options.stderr]);
  const script = kind === 'file' ? entry : '[worker eval]';
  const texts = { argv: [script, ...argv.map(String)], title: name || script, env: readEnv(env) };
  const textSize = [...texts.argv, texts.title, ...(texts.env ?? [])].reduce(
    (size, text) => size + text.length + 32,
    0,
  );
  return {
    start: {
      kind,
      entry,
      isModule: web ? web.isModule : isModule,
      href: web?.href,
      hasChannel: Boolean(variableOf(env, 'NODE_CHANNEL_FD')),
      workerData,
      threadName: name.trim(),
      environmentData: current.environmentData,
      commandLine,
      preloads,
      stdio: stdio?.ports,
      trackUnmanagedFds,
    },
    launch: { ...texts, textSize, shareEnv: env === SHARE_ENV, resourceLimits, limits },
    transferList: stdio ? [...(transferList ?? []), ...stdio.ports.filter(Boolean)] : transferList,
    streams: stdio?.streams,
  };
}

/** @param {unknown[]} wanted By descriptor, whether the options ask for that stream. */
function connectStdio(wanted) {
  const inherited = current.isMainThread ? [] : [0, 1, 2].map(require('internal/process/stdio').portToParent);
  const isNeeded = wanted.some(Boolean) || inherited[1] || inherited[2];
  return isNeeded ? require('internal/worker/stdio').connect(wanted, inherited) : undefined;
}

/**
 * @param {any} filename
 * @param {unknown} isSource
 * @returns {[WorkerStart['kind'], string]}
 */
function readEntry(filename, isSource) {
  if (isSource) {
    if (typeof filename !== 'string') {
      throw invalidArgValue('options.eval', isSource, "must be false when 'filename' is not a string");
    }
    return ['source', filename];
  }
  if (typeof filename === 'string') {
    if (/^\.{0,2}\//.test(filename)) return ['file', require('node/path').resolve(filename)];
    const scheme = /^(?:file:\/\/|data:)/.exec(filename);
    const hint = scheme ? ` Wrap ${scheme[0]} URLs with \`new URL\`.` : '';
    const rule = "The worker's filename must be an absolute path, or start with './' or '../'.";
    throw coded(TypeError, 'ERR_WORKER_PATH', `${rule}${hint} Received "${filename}"`);
  }
  if (!require('web/url').isURL(filename)) {
    throw invalidArgType('filename', 'of type string or an instance of URL', filename);
  }
  return filename.protocol === 'data:'
    ? ['url', filename.href]
    : ['file', require('internal/url/file').fileURLToPath(filename)];
}

/**
 * @param {any} given
 * @returns {object | undefined} A copy, in which no getter can change what has been checked.
 */
function readLimits(given) {
  if (given === undefined) return undefined;
  validateObject(given, 'options.limits');
  const limits = Object.create(null);
  for (const key in given) {
    const name = `options.limits.${key}`;
    const value = given[key];
    const least = LIMIT_MINIMUMS.get(key);
    if (least === undefined) {
      throw invalidArgValue('options.limits', key, `may have only the keys ${[...LIMIT_MINIMUMS.keys()].join(', ')}`);
    }
    if (value === undefined) continue;
    validateNumber(value, name);
    if (!(value >= least && Math.floor(value) === value)) {
      throw outOfRange(name, `an integer >= ${least}, or Infinity`, value);
    }
    limits[key] = value;
  }
  return limits;
}

/** @type {(execArgv: unknown, env: unknown) => Pick<WorkerStart, 'commandLine' | 'preloads' | 'isModule'>} */
function readCommandLine(execArgv, env) {
  if (execArgv === undefined && (Object(env) !== env || variableOf(env, 'NODE_OPTIONS') === undefined)) {
    return { commandLine: current.commandLine, preloads: current.preloads, isModule: undefined };
  }
  return require('internal/worker/exec_argv').readExecArgv(execArgv, `${variableOf(env, 'NODE_OPTIONS') ?? ''}`);
}

/**
 * @param {any} env
 * @returns {string[] | undefined} Names and values in turn.
 */
function readEnv(env) {
  if (env === undefined || env === null || env === SHARE_ENV) return undefined;
  if (typeof env !== 'object') {
    throw invalidArgType('options.env', 'of type object or one of undefined, null, or worker_threads.SHARE_ENV', env);
  }
  return Object.entries(env).flatMap(([name, value]) => [name, `${value}`]);
}

/** @type {(env: any, name: string) => unknown} A variable of the environment that the option `env` gives a worker. */
function variableOf(env, name) {
  return typeof env === 'object' && env !== null ? env[name] : internalBinding('env').get(name);
}

module.exports = { WEB_SCRIPT, readOptions };
