// Starts one test file, as a program of its own in this process, or as a process.

const { execArgv, flags, withoutOptions } = require('internal/process/options');
const { resolve } = require('node/path');
const { StringDecoder } = require('node/string_decoder');

const nested = internalBinding('nested');

/** The options that are for the runner, and not for the files. */
const RUNNER_OPTIONS = `--test --test-concurrency --test-global-setup --test-isolation --test-reporter --test-shard
  --test-reporter-destination --watch --watch-kill-signal --watch-path --watch-preserve-output`.split(/\s+/);

const CHANGES_PROCESS = /\benv(?:\.TZ\b|\[.TZ.\])|\bprocess\.(?:umask\([^)]|execve\(|set(?:e?[gu]id|groups)\()/;

/** @typedef {{ exitCode: number | null, signal: string | null, outOfMemory?: string, needsProcess?: string }} FileExit */
/** @typedef {{ exited: Promise<FileExit>, stop(): void }} RunningFile `exited` also waits for the end of the output. */
/** @typedef {(text: string) => void} Reader */

/**
 * @param {TestRunPlan} plan
 * @param {string} file
 * @param {number} workerId
 * @param {Reader[]} readers For standard output, standard error, and perhaps the list of the files that are loaded.
 * @returns {RunningFile}
 */
function launchFile(plan, file, workerId, readers) {
  const added = {
    NODE_TEST_CONTEXT: 'child-v8',
    NODE_TEST_WORKER_ID: `${workerId}`,
    ...(plan.isColored && { FORCE_COLOR: '1' }),
  };
  const chosen = [
    ...(plan.namePatterns ?? []).map((pattern) => `--test-name-pattern=${pattern}`),
    ...(plan.skipPatterns ?? []).map((pattern) => `--test-skip-pattern=${pattern}`),
    ...(plan.only ? ['--test-only'] : []),
    ...(plan.forceExit ? ['--test-force-exit'] : []),
    ...(plan.timeout ? [`--test-timeout=${plan.timeout}`] : []),
  ];
  const path = resolve(plan.cwd, file);
  const launch = plan.isolation === 'process' || changesProcess(path) ? launchProcess : launchIsolate;
  return launch(plan, path, added, chosen, readers);
}

/**
 * Whether a file's own text shows that it changes what a process has only one of.
 * @param {string} path
 */
function changesProcess(path) {
  try {
    return CHANGES_PROCESS.test(require('node/fs').readFileSync(path, 'latin1'));
  } catch {
    // The file's own isolate reports why it cannot be loaded.
    return false;
  }
}

/** @typedef {(plan: TestRunPlan, file: string, added: object, chosen: string[], readers: Reader[]) => RunningFile} Launch */

/** @type {Launch} */
function launchIsolate({ argv, cwd, env, envFiles }, file, added, chosen, readers) {
  const variables = Object.entries({ ...env, ...added }).filter(([, value]) => value !== undefined);
  const options = {
    file,
    argv: [file, ...argv],
    cwd,
    inheritsEnv: env === undefined,
    env: variables.flat().map(String),
    envFiles,
    execArgv: inheritedOptions(),
    flags: [...withoutOptions(flags, RUNNER_OPTIONS), ...chosen, '--test-child'],
    reportsLoads: readers.length > 2,
  };
  /** @type {PromiseWithResolvers<FileExit>} */
  const exit = Promise.withResolvers();
  let hasExited = false;
  const id = nested.start(options, (_, [exitCode, outOfMemory, needsProcess]) => {
    hasExited = true;
    exit.resolve({ exitCode, signal: null, outOfMemory, needsProcess });
  });
  const exited = Promise.all([exit.promise, ...readers.map((reader, stream) => readAll(id, stream, reader))]);
  return {
    exited: exited.then(([outcome]) => outcome).finally(() => nested.forget(id)),
    stop: () => void (hasExited || nested.stop(id)),
  };
}

/** @type {(id: number, stream: number, reader: Reader) => Promise<void>} */
function readAll(id, stream, reader) {
  const decoder = new /** @type {any} */ (StringDecoder)();
  return new Promise((resolve) => {
    /** @type {(error: Error | null, chunk: Uint8Array) => void} */
    const onChunk = (error, chunk) => {
      if (error || chunk.length === 0) return resolve();
      nested.read(id, stream, onChunk);
      reader(decoder.write(chunk));
    };
    nested.read(id, stream, onChunk);
  });
}

/** @type {Launch} */
function launchProcess(plan, file, added, chosen, readers) {
  const report = readers.length > 2 ? ['--watch-report=3'] : [];
  const args = [...inheritedOptions(), ...plan.execArgv, ...chosen, '--test-child', ...report, file, ...plan.argv];
  const child = require('node/child_process').spawn(process.execPath, args, {
    cwd: plan.cwd,
    env: { ...(plan.env ?? process.env), ...added },
    stdio: ['ignore', ...readers.map(() => 'pipe')],
  });
  readers.forEach((reader, index) => child.stdio[index + 1]?.setEncoding('utf8').on('data', reader));
  const exited = new Promise((resolve, reject) => {
    child
      .on('error', reject)
      .on('close', (/** @type {number} */ exitCode, /** @type {string} */ signal) => resolve({ exitCode, signal }));
  });
  return { exited, stop: () => child.kill('SIGKILL') };
}

/** The options that this program was started with, without the runner's own and without code to evaluate. */
function inheritedOptions() {
  const evaluates = execArgv.findIndex((word) => /^(?:-[ep]|--eval|--print)/.test(word));
  const length = /^(?:-[ep]|--eval|--print)$/.test(execArgv[evaluates]) ? 2 : 1;
  const words = evaluates === -1 ? execArgv : execArgv.toSpliced(evaluates, length);
  return withoutOptions(words, RUNNER_OPTIONS);
}

module.exports = { launchFile };
