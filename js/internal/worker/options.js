// Checks the arguments of `new Worker`.

const { coded, invalidArgType, unsupported } = require('internal/errors');
const { validateArray, validateObject, validateString } = require('internal/validators');
const current = require('internal/worker/current');
const { SHARE_ENV } = require('internal/worker/worker');

/**
 * @param {unknown} filename
 * @param {any} options
 * @returns {{ start: WorkerStart, launch: WorkerLaunch, transferList: unknown }} For the worker's script, and for the engine.
 */
function readOptions(filename, options) {
  validateObject(options, 'options');
  const { argv = [], env, execArgv = [], name = '', resourceLimits, transferList, workerData } = options;
  validateArray(argv, 'options.argv');
  validateArray(execArgv, 'options.execArgv');
  validateString(name, 'options.name');
  if (resourceLimits != null) validateObject(resourceLimits, 'options.resourceLimits');
  if (execArgv.length > 0) {
    throw coded(Error, 'ERR_WORKER_INVALID_EXEC_ARGV', `isoproc's workers take no execArgv flags: ${execArgv.join(', ')}`);
  }
  for (const stream of ['stdin', 'stdout', 'stderr']) {
    if (options[stream]) throw unsupported(`The Worker option ${stream}`);
  }

  const [kind, entry] = readEntry(filename, options.eval);
  const script = kind === 'file' ? entry : '[worker eval]';
  return {
    start: { kind, entry, workerData, threadName: name.trim(), environmentData: current.environmentData },
    launch: { argv: [script, ...argv.map(String)], title: name || script, env: readEnv(env), shareEnv: env === SHARE_ENV, resourceLimits },
    transferList,
  };
}

/**
 * @param {any} filename
 * @param {unknown} isSource
 * @returns {[WorkerStart['kind'], string]}
 */
function readEntry(filename, isSource) {
  if (isSource) {
    validateString(filename, 'filename');
    return ['source', filename];
  }
  if (typeof filename === 'string') {
    if (/^\.{0,2}\//.test(filename)) return ['file', require('node/path').resolve(filename)];
    const hint = /^(?:file|data):/.test(filename) ? ' Wrap a URL with `new URL`.' : '';
    const message = `The worker's filename must be an absolute path, or start with './' or '../'.${hint} Received "${filename}"`;
    throw coded(TypeError, 'ERR_WORKER_PATH', message);
  }
  if (!require('web/url').isURL(filename)) throw invalidArgType('filename', 'of type string or an instance of URL', filename);
  return filename.protocol === 'data:' ? ['url', filename.href] : ['file', require('internal/url/file').fileURLToPath(filename)];
}

/**
 * @param {any} env
 * @returns {string[] | undefined} Names and values in turn.
 */
function readEnv(env) {
  if (env === undefined || env === null || env === SHARE_ENV) return undefined;
  if (typeof env !== 'object') throw invalidArgType('options.env', 'of type object or one of undefined, null, or worker_threads.SHARE_ENV', env);
  return Object.entries(env).flatMap(([name, value]) => [name, `${value}`]);
}

module.exports = { readOptions };
