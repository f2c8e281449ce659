// Opening and closing a file, and moving bytes through its descriptor. internal/fs/forms explains the shape of these
// operations.

const { findEncoding, Encoding } = require('internal/buffer/encodings');
const { invalidArgType, invalidArgValue, outOfRange } = require('internal/errors/codes');
const { toDescriptor, toFlags, toMode, toPath } = require('internal/fs/arguments');
const { validateInteger, validateObject } = require('internal/errors/validators');
const current = require('internal/worker/current');

const binding = internalBinding('fs');

/** @typedef {import('internal/fs/forms').Operation} Operation */

const DEFAULT_READ_SIZE = 16384;
const MAX_LENGTH = 2 ** 31 - 1;
const VIEW = 'an instance of Buffer, TypedArray, or DataView';

/**
 * Fails the latest `open`, if that call had to wait at the limit on open files.
 * @type {((error: Error) => void) | undefined}
 */
let cancelLatest;

/** @type {Operation} */
function* open(file, flags, mode) {
  const fd = yield* openFile(file, flags, mode, current.trackUnmanagedFds);
  unmanagedFds()?.noteOpened(fd);
  return fd;
}

/** @type {Operation} */
function* close(descriptor) {
  unmanagedFds()?.noteClosed(toDescriptor(descriptor));
  yield* closeFile(descriptor);
}

/** The record of a worker's descriptors, if this isolate keeps one. */
function unmanagedFds() {
  const isTracking = current.trackUnmanagedFds && !current.isMainThread && !current.isRunner;
  return isTracking ? require('internal/worker/unmanaged_fds') : undefined;
}

/** @type {Operation} A `tracked` file is closed when this isolate ends. */
function* openFile(file, flags, mode, tracked = true) {
  const path = toPath(file);
  const bits = toFlags(flags);
  const permissions = toMode(mode, 0o666);
  return yield (done) => {
    if (!done) return binding.open(path, bits, permissions, tracked, done);
    let isWaiting = true;
    /** @type {FsDone} */
    const finish = (error, fd) => {
      isWaiting = false;
      done(error, fd);
    };
    const op = binding.open(path, bits, permissions, tracked, finish);
    if (op === undefined) return undefined;
    cancelLatest = (error) => {
      if (!isWaiting) return;
      isWaiting = false;
      internalBinding('event_loop').cancelOp(op);
      require('internal/loop/ticks').nextTick(done, error);
    };
    return undefined;
  };
}

/**
 * Calls `start`, which opens a file by any function, a script's own included. If the open has to wait at the limit on
 * open files, returns a function that ends the wait with an error.
 * @type {(start: () => void) => ((error: Error) => void) | undefined}
 */
function cancellableOpen(start) {
  cancelLatest = undefined;
  start();
  const cancel = /** @type {((error: Error) => void) | undefined} */ (cancelLatest);
  cancelLatest = undefined;
  return cancel;
}

/** @type {Operation} Opens a file. The signal can end only a wait at the limit on open files, not the system call. */
function* openAbortably(path, flags, mode, signal) {
  const { value: step } = openFile(path, flags, mode).next();
  /** @type {Disposable | undefined} */
  let listener;
  try {
    return yield (done) => {
      if (!done || !signal) return step(done);
      const { abortError, addAbortListener } = require('internal/events/abort');
      const cancel = cancellableOpen(() => step(done));
      listener = cancel && addAbortListener(signal, () => cancel(abortError(signal)));
      return undefined;
    };
  } finally {
    listener?.[Symbol.dispose]();
  }
}

/** @type {(native: 'close' | 'fdatasync' | 'fsync') => Operation} */
function withDescriptor(native) {
  return function* (descriptor) {
    const fd = toDescriptor(descriptor);
    yield (done) => binding[native](fd, done);
  };
}

const closeFile = withDescriptor('close');
const fdatasync = withDescriptor('fdatasync');
const fsync = withDescriptor('fsync');

/** @type {Operation} Opens a file for as long as `use`, another operation, runs. */
function* withFile(path, flags, mode, use, signal) {
  const fd = yield* openAbortably(path, flags, mode, signal);
  try {
    return yield* use(fd);
  } finally {
    yield* closeFile(fd);
  }
}

/** @type {Operation} Takes `(buffer, offset, length, position)`, `(buffer, options)` or `(options)`. */
function* read(descriptor, ...args) {
  const fd = toDescriptor(descriptor);
  const { buffer, offset, length, position } = readArguments(args);
  if (length === 0) return { bytesRead: 0, buffer };
  if (buffer.byteLength === 0) throw invalidArgValue('buffer', buffer, 'is empty and cannot be written');
  if (length < 0) throw outOfRange('length', '>= 0', length);
  if (offset + length > buffer.byteLength) throw outOfRange('length', `<= ${buffer.byteLength - offset}`, length);
  return { bytesRead: yield* readInto(fd, [bytesOf(buffer, offset, length)], position), buffer };
}

/** @param {any[]} args */
function readArguments(args) {
  let [buffer, offset, length, position] = args;
  if (buffer === null || (args.length <= 1 && !ArrayBuffer.isView(buffer))) {
    if (buffer != null) validateObject(buffer, 'options');
    ({
      buffer = require('internal/buffer/index').Buffer.alloc(DEFAULT_READ_SIZE),
      offset,
      length,
      position,
    } = buffer ?? {});
  } else if (args.length === 2 || (typeof offset === 'object' && offset !== null)) {
    if (offset != null) validateObject(offset, 'options');
    ({ offset, length, position } = offset ?? {});
  }
  if (!ArrayBuffer.isView(buffer)) throw invalidArgType('buffer', VIEW, buffer);
  offset ??= 0;
  validateInteger(offset, 'offset', 0);
  length = length == null ? Math.min(buffer.byteLength - offset, MAX_LENGTH) : length | 0;

  position ??= -1;
  if (typeof position === 'number') {
    validateInteger(position, 'position', -1);
  } else if (typeof position !== 'bigint') {
    throw invalidArgType('position', 'of type bigint or integer', position);
  } else if (position < -1n || position + BigInt(length) >= 2n ** 63n) {
    throw outOfRange('position', `>= -1 && <= ${2n ** 63n - 1n - BigInt(length)}`, position);
  }
  return { buffer, offset, length, position: toPosition(position) };
}

/** @type {Operation} */
function* readv(descriptor, buffers, position) {
  const fd = toDescriptor(descriptor);
  const targets = toChunks(buffers);
  return { bytesRead: yield* readInto(fd, targets, toPosition(position)), buffers };
}

/** @type {(fd: number, targets: Uint8Array[], position: FsPosition) => import('internal/fs/forms').Steps} */
function* readInto(fd, targets, position) {
  const length = Math.min(lengthOf(targets), MAX_LENGTH);
  const result = yield (done) =>
    done || targets.length !== 1
      ? binding.read(fd, length, position, done)
      : binding.readInto(fd, targets[0], position);
  if (typeof result === 'number') return result;
  // The native `copy` stops at the end of a target that was shrunk or detached during the read.
  const { copy } = internalBinding('buffer');
  return targets.reduce((copied, target) => copied + copy(result, copied, result.length, target, 0), 0);
}

/**
 * Takes `(buffer, offset, length, position)`, `(buffer, options)` or `(string, position, encoding)`.
 * @type {Operation}
 */
function* write(descriptor, buffer, ...args) {
  const fd = toDescriptor(descriptor);
  const [bytes, position] = ArrayBuffer.isView(buffer)
    ? sliceToWrite(buffer, args)
    : [encodeToWrite(buffer, args[1]), args[0]];
  return { bytesWritten: yield writeStep(fd, [bytes], toPosition(position)), buffer };
}

/** @type {(buffer: ArrayBufferView, args: any[]) => [Uint8Array, unknown]} */
function sliceToWrite(buffer, [offset, length, position]) {
  if (typeof offset === 'object' && offset !== null) ({ offset, length, position } = offset);
  offset ??= 0;
  validateInteger(offset, 'offset', 0);
  const rest = buffer.byteLength - offset;
  if (rest < 0) throw outOfRange('offset', `<= ${buffer.byteLength}`, offset);
  if (typeof length !== 'number') length = rest;
  if (length > rest) throw outOfRange('length', `<= ${rest}`, length);
  if (length < 0) throw outOfRange('length', '>= 0', length);
  validateInteger(length, 'length', 0, MAX_LENGTH);
  return [bytesOf(buffer, offset, length), position];
}

/** @type {(text: unknown, encoding: any) => Uint8Array} */
function encodeToWrite(text, encoding) {
  if (typeof text !== 'string') throw invalidArgType('buffer', `of type string or ${VIEW}`, text);
  const known = findEncoding(encoding);
  if (known === Encoding.hex && text.length % 2 !== 0) {
    throw invalidArgValue('encoding', encoding, `is invalid for data of length ${text.length}`);
  }
  return require('internal/buffer/index').Buffer.from(text, known === undefined ? 'utf8' : encoding);
}

/** @type {Operation} */
function* writev(descriptor, buffers, position) {
  const fd = toDescriptor(descriptor);
  const chunks = toChunks(buffers);
  return { bytesWritten: chunks.length === 0 ? 0 : yield writeStep(fd, chunks, toPosition(position)), buffers };
}

/** @type {(fd: number, chunks: Uint8Array[], position: FsPosition) => import('internal/fs/forms').Step} */
function writeStep(fd, chunks, position) {
  if ((fd !== 1 && fd !== 2) || position !== undefined) return (done) => binding.write(fd, chunks, position, done);
  // Standard output is shared with other isolates, and keeps its order with `console.log`.
  return (done) => {
    let failure = null;
    try {
      for (const chunk of chunks) internalBinding('stdio').write(fd, chunk);
    } catch (error) {
      if (!done) throw error;
      failure = error;
    }
    if (done) require('internal/timers/immediate').setImmediate(done, failure, lengthOf(chunks));
    return lengthOf(chunks);
  };
}

/**
 * A value that is not a valid offset gives undefined, which stands for the file's current position.
 * @type {(value: any) => FsPosition}
 */
function toPosition(value) {
  return (Number.isSafeInteger(value) || typeof value === 'bigint') && value >= 0 ? value : undefined;
}

/** @type {(buffers: any) => Uint8Array[]} */
function toChunks(buffers) {
  const views = Array.isArray(buffers) && Array.from(buffers);
  if (!views || !views.every(ArrayBuffer.isView)) throw invalidArgType('buffers', 'an ArrayBufferView[]', buffers);
  return views.map((view) => bytesOf(view));
}

/** @type {(view: ArrayBufferView, offset?: number, length?: number) => Uint8Array} */
function bytesOf(view, offset = 0, length = view.byteLength) {
  return length === 0 ? new Uint8Array() : new Uint8Array(view.buffer, view.byteOffset + offset, length);
}

/** @param {Uint8Array[]} chunks */
function lengthOf(chunks) {
  return chunks.reduce((length, chunk) => length + chunk.length, 0);
}

module.exports = {
  bytesOf,
  cancellableOpen,
  close,
  closeFile,
  fdatasync,
  fsync,
  open,
  openFile,
  read,
  readv,
  withFile,
  write,
  writeStep,
  writev,
};
