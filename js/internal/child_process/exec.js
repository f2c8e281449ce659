// `exec` and `execFile`, which collect a child's output for a callback.

const { Buffer } = require('internal/buffer/index');
const { validateMaxBuffer, validateText } = require('internal/child_process/options');
const { coded } = require('internal/errors/codes');
const { validateFunction, validateInteger, validateObject } = require('internal/errors/validators');
const { clearTimeout, setTimeout } = require('internal/timers/index');

const DEFAULT_MAX_BUFFER = 1024 * 1024;

/** What `execFile` passes on to `spawn`. As in Node, `stdio` and `detached` are not options of `execFile`. */
const SPAWN_OPTIONS = 'argv0 cwd env gid killSignal shell signal uid windowsHide windowsVerbatimArguments'.split(' ');

/** @type {(command: unknown, options?: any, callback?: any) => any} */
function exec(command, options, callback) {
  if (typeof options === 'function') return exec(command, undefined, options);
  // Packages that trace children replace this export, and expect `exec` to call it.
  return require('node/child_process').execFile(command, withShell(command, options), callback);
}

/** @type {(command: unknown, options: any) => Record<string, any>} */
function withShell(command, given) {
  validateText(command, 'command');
  const options = { __proto__: null, ...given };
  if (typeof options.shell !== 'string' || options.shell === '') options.shell = true;
  return options;
}

/**
 * Sorts the optional arguments of `execFile`.
 * @type {(...rest: any[]) => { args: unknown[], options: Record<string, any>, callback: Function | undefined }}
 */
function sortArguments(...rest) {
  const args = Array.isArray(rest[0]) || rest[0] == null ? rest.shift() : undefined;
  const options = typeof rest[0] === 'function' ? undefined : rest.shift();
  const callback = rest[0] ?? undefined;
  if (options != null) validateObject(options, 'options');
  if (callback !== undefined) validateFunction(callback, 'callback');
  return { args: args ?? [], options: { __proto__: null, ...options }, callback };
}

/** @type {(file: any, ...rest: unknown[]) => any} */
function execFile(file, ...rest) {
  const { args, options, callback } = sortArguments(...rest);
  const { timeout, killSignal } = options;
  if (timeout != null) validateInteger(timeout, 'timeout', 0);
  validateMaxBuffer(options.maxBuffer);
  const spawnOptions = Object.fromEntries(SPAWN_OPTIONS.map((name) => [name, options[name]]));
  const child = require('internal/child_process/spawn').spawn(file, args, spawnOptions);

  /** @type {any} */
  let failure;
  let isFinished = false;
  const closeOutput = () => [child.stdout, child.stderr].forEach((stream) => stream?.destroy());
  const stop = (/** @type {Error | undefined} */ reason) => {
    failure ??= reason;
    closeOutput();
    child.kill(killSignal ?? undefined);
  };
  const timer = timeout > 0 ? setTimeout(stop, timeout) : undefined;
  const outputs = ['stdout', 'stderr'].map((name) => collect(child[name], name, options, stop));

  /** @type {(code?: number | null, signal?: string | null) => void} */
  const finish = (code, signal) => {
    if (isFinished) return;
    isFinished = true;
    clearTimeout(timer);
    if (callback === undefined) return;
    const [stdout, stderr] = outputs.map((join) => join());
    const cmd = [file, ...args].join(' ');
    if (code !== 0) {
      failure ??= Object.assign(new Error(`Command failed: ${cmd}\n${stderr}`), { code, killed: child.killed, signal });
    }
    callback(failure === undefined ? null : Object.assign(failure, { cmd }), stdout, stderr);
  };
  child.on('close', finish);
  child.on('error', (/** @type {Error} */ error) => {
    failure = error;
    closeOutput();
    finish();
  });
  return child;
}

/**
 * Keeps what a stream gives, up to `maxBuffer` bytes. Returns a function that joins it.
 * @type {(stream: any, name: string, options: Record<string, any>, onFull: (error: Error) => void) => () => unknown}
 */
function collect(stream, name, options, onFull) {
  const encoding = 'encoding' in options ? options.encoding : 'utf8';
  const isText = Buffer.isEncoding(encoding);
  /** @type {any[]} */
  const chunks = [];
  let room = 'maxBuffer' in options ? (options.maxBuffer ?? Infinity) : DEFAULT_MAX_BUFFER;
  if (isText) stream?.setEncoding(encoding);
  stream?.on('data', (/** @type {any} */ chunk) => {
    if (room < 0) return;
    const size = Buffer.byteLength(chunk, stream.readableEncoding ?? undefined);
    chunks.push(size > room ? chunk.slice(0, room) : chunk);
    room -= size;
    if (room < 0) onFull(coded(RangeError, 'ERR_CHILD_PROCESS_STDIO_MAXBUFFER', `${name} maxBuffer length exceeded`));
  });
  return () => (isText || stream?.readableEncoding ? chunks.join('') : Buffer.concat(chunks));
}

for (const original of [exec, execFile]) {
  const promisified = (/** @type {unknown[]} */ ...args) => {
    const { promise, resolve, reject } = Promise.withResolvers();
    /** @type {(error: Error | null, stdout: unknown, stderr: unknown) => void} */
    const settle = (error, stdout, stderr) =>
      error === null ? resolve({ stdout, stderr }) : reject(Object.assign(error, { stdout, stderr }));
    return Object.assign(promise, { child: Reflect.apply(original, undefined, [...args, settle]) });
  };
  Object.defineProperty(promisified, 'name', { value: original.name });
  Object.defineProperty(original, Symbol.for('nodejs.util.promisify.custom'), { value: promisified });
}

module.exports = { DEFAULT_MAX_BUFFER, exec, execFile, sortArguments, withShell };
