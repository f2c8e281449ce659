// `spawn` and `fork`.

const { ChildProcess } = require('internal/child_process/child');
const { toStdioList } = require('internal/child_process/command');
const { toPathText, toSpawnOptions, validateText } = require('internal/child_process/options');
const { coded } = require('internal/errors/codes');
const { validateAbortSignal, validateArray, validateObject } = require('internal/errors/validators');
const { nextTick } = require('internal/loop/ticks');
const { clearTimeout, setTimeout } = require('internal/timers/index');

/** @type {(file: unknown, args?: unknown, options?: unknown) => any} */
function spawn(file, args, given) {
  const options = toSpawnOptions(file, args, given);
  const { timeout, signal, killSignal } = options;
  validateAbortSignal(signal, 'options.signal');
  const child = new ChildProcess();
  child.spawn(options);
  if (child.pid === undefined) return child;

  if (timeout) {
    const timer = setTimeout(() => child.kill(killSignal ?? undefined), timeout);
    child.once('exit', () => clearTimeout(timer));
  }
  if (signal !== undefined) {
    const { abortError, addAbortListener } = require('internal/events/abort');
    const abort = () => child.kill(killSignal ?? undefined) && child.emit('error', abortError(signal));
    if (signal.aborted) nextTick(abort);
    else child.once('exit', addAbortListener(signal, abort)[Symbol.dispose]);
  }
  return child;
}

/** @type {(modulePath: unknown, args?: any, options?: any) => any} */
function fork(modulePath, args, options) {
  let path = toPathText(modulePath, 'modulePath');
  if (typeof args === 'object' && args !== null && !Array.isArray(args)) {
    options = args;
    args = undefined;
  }
  if (args != null) validateArray(args, 'args');
  if (options != null) validateObject(options, 'options');
  options = { __proto__: null, ...options, shell: false };
  const execPath = options.execPath || process.execPath;
  validateText(execPath, 'options.execPath');
  const execArgv = options.execArgv || process.execArgv;
  validateArray(execArgv, 'options.execArgv');
  // A bare word could be taken for one of isoproc's commands, such as `serve`.
  if (/^[a-z]+$/.test(path)) path = `./${path}`;

  if (!Array.isArray(options.stdio)) {
    const standard = typeof options.stdio === 'string' ? options.stdio : options.silent ? 'pipe' : 'inherit';
    options.stdio = [...toStdioList(standard), 'ipc'];
  } else if (!options.stdio.includes('ipc')) {
    throw coded(Error, 'ERR_CHILD_PROCESS_IPC_REQUIRED', "options.stdio must have an 'ipc' entry for fork");
  }
  const runtimeArgs = execArgv === process.execArgv ? withoutEval(execArgv) : execArgv;
  return spawn(execPath, [...runtimeArgs, path, ...(args ?? [])], options);
}

/**
 * Leaves out the options that give this process its code, which would run again in place of the module.
 * @param {string[]} execArgv
 */
function withoutEval(execArgv) {
  const takesCode = (/** @type {string} */ word) => /^(?:-e|-p|-pe|--eval|--print|--input-type)$/.test(word);
  const holdsCode = (/** @type {string} */ word) => /^--(?:eval|print|input-type)=/.test(word);
  return execArgv.filter((word, index) => !takesCode(word) && !holdsCode(word) && !takesCode(execArgv[index - 1]));
}

module.exports = { fork, spawn };
