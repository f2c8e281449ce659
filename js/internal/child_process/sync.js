// `spawnSync`, `execSync` and `execFileSync`.

const { Buffer, asBuffer } = require('internal/buffer/index');
const { describeEnding, spawnError, toCommand, toStdioList } = require('internal/child_process/command');
const { DEFAULT_MAX_BUFFER, sortArguments, withShell } = require('internal/child_process/exec');
const { signalNumber, toSpawnOptions, validateMaxBuffer } = require('internal/child_process/options');
const { coded, invalidArgType } = require('internal/errors/codes');

const binding = internalBinding('child_process');

/** @type {(file: unknown, args?: unknown, options?: unknown) => Record<string, any>} */
function spawnSync(file, args, given) {
  const options = toSpawnOptions(file, args, given);
  const { timeout, killSignal, input } = options;
  validateMaxBuffer(options.maxBuffer);
  const maxBuffer = 'maxBuffer' in options ? options.maxBuffer || Infinity : DEFAULT_MAX_BUFFER;
  const encoding = options.encoding && options.encoding !== 'buffer' ? options.encoding : undefined;
  const stdio = toStdioList(options.stdio || 'pipe');
  if (stdio.includes('ipc')) throw coded(Error, 'ERR_IPC_SYNC_FORK', 'A synchronous child cannot have a channel');
  if (input) stdio[0] = input;
  const inputs = stdio.map((entry, number) => toInput(entry, number === 0 && Boolean(input), encoding));
  const command = toCommand(
    options,
    stdio.map((entry, number) => (inputs[number] === undefined ? entry : 'pipe')),
  );

  let result;
  try {
    result = binding.spawnSync(command, inputs, timeout || undefined, maxBuffer, signalNumber(killSignal ?? 'SIGTERM'));
  } catch (cause) {
    if (cause.syscall === undefined) throw cause;
    const error = spawnError(cause, 'spawnSync', options);
    return { error, status: null, signal: null, output: null, pid: 0, stdout: undefined, stderr: undefined };
  }
  const [status, signal] = describeEnding(result.status, result.signal);
  const output = result.output.map((bytes, number) => {
    if (bytes === undefined || number === 0) return null;
    /** @type {any} */
    const buffer = asBuffer(bytes);
    return encoding === undefined ? buffer : buffer.toString(encoding);
  });
  const failure = result.error && { error: spawnError(result.error, 'spawnSync', options) };
  return { ...failure, status, signal, output, pid: result.pid, stdout: output[1], stderr: output[2] };
}

/**
 * The bytes to write to one of the child's descriptors, if there are any.
 * @type {(entry: unknown, isInputOption: boolean, encoding: string | undefined) => ArrayBufferView | undefined}
 */
function toInput(entry, isInputOption, encoding) {
  if (ArrayBuffer.isView(entry)) return entry;
  if (!isInputOption) return undefined;
  if (typeof entry === 'string') return Buffer.from(entry, encoding);
  throw invalidArgType('options.input', 'of type string or an instance of Buffer, TypedArray, or DataView', entry);
}

/** @type {(file: any, ...rest: unknown[]) => unknown} */
function execFileSync(file, ...rest) {
  const { args, options } = sortArguments(...rest);
  return outputOf(spawnSync(file, args, options), options, [options.argv0 || file, ...args].join(' '));
}

/** @type {(command: any, options?: unknown) => unknown} */
function execSync(command, given) {
  const options = withShell(command, given);
  return outputOf(spawnSync(command, options), options, command);
}

/**
 * Returns the child's standard output, or throws if the child has failed.
 * @type {(result: Record<string, any>, options: Record<string, any>, command: string) => unknown}
 */
function outputOf(result, options, command) {
  const hasComplaint = result.stderr?.length > 0;
  if (hasComplaint && !options.stdio) process.stderr.write(result.stderr);
  if (result.error === undefined && result.status === 0) return result.stdout;
  const error = result.error ?? new Error(`Command failed: ${command}${hasComplaint ? `\n${result.stderr}` : ''}`);
  throw Object.assign(error, result);
}

module.exports = { execFileSync, execSync, spawnSync };
