// Turns checked options into what the natives take, and the natives' results into what Node gives.

const { coded, invalidArgValue } = require('internal/errors/codes');
const { signalName } = require('internal/child_process/options');

/** Errors of the system that name no mistake of the caller's. `spawn` emits these, and throws any other. */
const EMITTED = new Set(['EACCES', 'EAGAIN', 'EMFILE', 'ENFILE', 'ENOENT']);

/**
 * The `stdio` option as a list of at least three entries.
 * @type {(stdio: unknown) => unknown[]}
 */
function toStdioList(stdio) {
  if (['ignore', 'inherit', 'overlapped', 'pipe'].includes(/** @type {any} */ (stdio))) return [stdio, stdio, stdio];
  if (!Array.isArray(stdio)) throw invalidArgValue('stdio', stdio);
  return Array.from({ length: Math.max(3, stdio.length) }, (_, number) => stdio[number]);
}

/** @type {(options: SpawnOptions, stdio: unknown[]) => NativeCommand} */
function toCommand({ file, args, envPairs, cwd, uid, gid, detached }, stdio) {
  return {
    file,
    args: args ?? [],
    env: envPairs ?? [],
    cwd: cwd || undefined,
    uid,
    gid,
    detached: Boolean(detached),
    stdio: stdio.map(toSource),
  };
}

/** @type {(entry: any, number: number) => NativeCommand['stdio'][number]} */
function toSource(entry, number) {
  entry ??= number < 3 ? 'pipe' : 'ignore';
  if (entry === 'ignore') return entry;
  if (entry === 'pipe' || entry === 'overlapped' || entry === 'ipc' || entry < 0) return 'pipe';
  if (entry === 'inherit') return number;
  if (typeof entry === 'number') return entry;
  if (typeof entry === 'string' || ArrayBuffer.isView(entry)) {
    const shown = require('internal/inspect/index').inspect(entry);
    throw coded(TypeError, 'ERR_INVALID_SYNC_FORK_INPUT', `A child's stdio cannot be text or bytes: ${shown}`);
  }
  const source = typeof entry.fd === 'number' ? entry.fd : require('internal/net/descriptor').nativeOf(entry);
  if (source === undefined) throw invalidArgValue('stdio', entry);
  return source;
}

/**
 * Makes an error with a message like `spawn ls ENOENT`.
 * @type {(error: any, call: string, options: SpawnOptions) => Error}
 */
function spawnError({ errno, code }, call, { file, args = [] }) {
  const syscall = `${call} ${file}`;
  return Object.assign(new Error(`${syscall} ${code}`), { errno, code, syscall, path: file, spawnargs: args.slice(1) });
}

/**
 * Returns the exit code and the signal's name, one of which is null. A real-time signal has no name, so it becomes
 * the code that a shell would report.
 * @type {(code: number | undefined, signal: number | undefined) => [number | null, string | null]}
 */
function describeEnding(code, signal) {
  if (signal === undefined) return [code ?? null, null];
  const name = signalName(signal);
  return name === undefined ? [128 + signal, null] : [null, name];
}

module.exports = { EMITTED, describeEnding, spawnError, toCommand, toStdioList };
