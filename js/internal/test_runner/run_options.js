// Checks the options of `run`.

const { readTimeout } = require('internal/test_runner/calls');
const { readConcurrency } = require('internal/test_runner/declaration');
const { readPatterns } = require('internal/test_runner/selection');
const { invalidArgValue, unsupported } = require('internal/errors/codes');
const validators = require('internal/errors/validators');
const { optionValue } = require('internal/process/options');
const { resolve } = require('node/path');

const { validateArray, validateBoolean, validateInteger, validateObject, validateString } = validators;

const UNSUPPORTED = ['coverage', 'inspectPort', 'randomize', 'randomSeed', 'rerunFailuresFilePath', 'testTagFilters'];
const ISOLATIONS = ['isolate', 'process', 'none'];

/** Each running file holds an isolate and four descriptors. */
const MAX_CONCURRENCY = 256;

/** @type {Record<string, (value: any, name: string) => void>} */
const CHECKS = {
  argv: validateStrings,
  cwd: validateString,
  env: validateObject,
  execArgv: validateStrings,
  files: validateStrings,
  forceExit: validateBoolean,
  globPatterns: validateStrings,
  globalSetupPath: validateString,
  only: validateBoolean,
  setup: validators.validateFunction,
  shard: validateShard,
  signal: validators.validateAbortSignal,
  watch: validateBoolean,
};

/** @type {(options: Record<string, any>) => TestRunPlan} */
function readRunOptions(options) {
  validateObject(options, 'options');
  for (const [name, check] of Object.entries(CHECKS)) {
    if (options[name] != null) check(options[name], `options.${name}`);
  }
  const refused = UNSUPPORTED.find((name) => options[name] != null && options[name] !== false);
  if (refused) throw unsupported(`The option ${refused} of the test runner`);
  const { files, globPatterns, watch, shard, env, only, forceExit, globalSetupPath, signal } = options;
  let { isolation = 'isolate' } = options;
  if (!ISOLATIONS.includes(isolation)) {
    throw invalidArgValue('options.isolation', isolation, "must be one of: 'isolate', 'process', 'none'");
  }
  /** @type {(isWrong: unknown, name: string, other: string) => void} */
  const refuseIf = (isWrong, name, other) => {
    if (isWrong) throw invalidArgValue(`options.${name}`, options[name], `is not supported with ${other}`);
  };
  refuseIf(watch && forceExit, 'forceExit', 'watch mode');
  refuseIf(watch && shard, 'shard', 'watch mode');
  refuseIf(files?.length > 0 && globPatterns?.length > 0, 'globPatterns', "'options.files'");
  refuseIf(isolation === 'none' && env, 'env', "isolation='none'");
  refuseIf(isolation === 'none' && watch, 'watch', "isolation='none'");
  const execArgv = options.execArgv ?? [];
  // Only a new process reads options.
  const hasOwnOptions = execArgv.length > 0 || (env && env.NODE_OPTIONS !== process.env.NODE_OPTIONS);
  if (isolation === 'isolate' && hasOwnOptions) isolation = 'process';
  const timeout = readTimeout(options.timeout, Number(optionValue('--test-timeout')));
  const concurrency = readConcurrency(options.concurrency, 1, require('node/os').availableParallelism());
  return {
    argv: options.argv ?? [],
    concurrency: Math.min(concurrency, MAX_CONCURRENCY),
    cwd: resolve(options.cwd ?? '.'),
    env,
    envFiles: [],
    execArgv,
    files,
    forceExit,
    globPatterns,
    globalSetupPath,
    isolation,
    namePatterns: readPatterns(options.testNamePatterns, 'options.testNamePatterns'),
    only,
    shard: shard && { index: shard.index, total: shard.total },
    signal,
    skipPatterns: readPatterns(options.testSkipPatterns, 'options.testSkipPatterns'),
    timeout: timeout > 0 && timeout < Infinity ? Math.ceil(timeout) : undefined,
    watch,
  };
}

/** @type {(value: unknown[], name: string) => void} */
function validateStrings(value, name) {
  validateArray(value, name);
  value.forEach((item, index) => validateString(item, `${name}[${index}]`));
}

/** @type {(shard: any, name: string) => void} */
function validateShard(shard, name) {
  validateObject(shard, name);
  validateInteger(shard.total, `${name}.total`, 1);
  validateInteger(shard.index, `${name}.index`, 1, shard.total);
}

module.exports = { readRunOptions };
