// The operations that read a file or its metadata. internal/fs/forms explains the shape of these operations.

const { getEncoding } = require('internal/buffer/encodings');
const { coded, invalidArgType, invalidArgValue } = require('internal/errors/codes');
const { toBits, toDescriptor, toFlags, toOptions, toPath } = require('internal/fs/arguments');
const { abortable } = require('internal/fs/forms');
const { StatFs, toStats } = require('internal/fs/stats');
const { validateObject, validateString } = require('internal/errors/validators');

const binding = internalBinding('fs');
const bufferBinding = internalBinding('buffer');

/** @typedef {import('internal/fs/forms').Operation} Operation */

/** @type {Operation} */
function* readFile(file, options) {
  const { encoding, flag, signal, buffer } = toOptions(options);
  const source = file === (file | 0) ? toDescriptor(file) : toPath(file);
  const flags = toFlags(flag);
  if (buffer !== undefined && typeof buffer !== 'function' && !ArrayBuffer.isView(buffer)) {
    throw invalidArgType(
      'options.buffer',
      'of type function or an instance of Buffer, TypedArray, or DataView',
      buffer,
    );
  }

  let bytes = yield abortable(signal, (done) =>
    typeof source === 'number' ? binding.readRest(source, done) : binding.readFile(source, flags, done),
  );
  if (buffer) bytes = moveInto(typeof buffer === 'function' ? buffer(bytes.length) : buffer, bytes);
  if (encoding) return bufferBinding.decode(bytes, getEncoding(encoding), 0, bytes.length);
  return require('internal/buffer/index').asBuffer(bytes);
}

/** @type {(target: unknown, bytes: Uint8Array) => Uint8Array} */
function moveInto(target, bytes) {
  if (!ArrayBuffer.isView(target)) {
    throw invalidArgType('options.buffer()', 'an instance of Buffer, TypedArray, or DataView', target);
  }
  if (target.byteLength < bytes.length) {
    const reason = `is smaller than the file size of ${bytes.length} bytes`;
    throw invalidArgValue('options.buffer.byteLength', target.byteLength, reason);
  }
  const used = new Uint8Array(target.buffer, target.byteOffset, bytes.length);
  used.set(bytes);
  return used;
}

/** @type {Operation} */
function stat(path, options) {
  return statistics(toPath(path), true, options ?? {});
}

/** @type {Operation} */
function lstat(path, options) {
  return statistics(toPath(path), false, options ?? {});
}

/** @type {Operation} */
function* statistics(path, follow, { bigint, throwIfNoEntry, signal }) {
  const fields = yield abortable(signal, (done) =>
    binding.stat(path, follow, !!bigint, throwIfNoEntry === false, done),
  );
  return fields && toStats(fields);
}

/** @type {Operation} */
function* fstat(descriptor, options) {
  const fd = toDescriptor(descriptor);
  const { bigint, signal } = options ?? {};
  return toStats(yield abortable(signal, (done) => binding.fstat(fd, !!bigint, done)));
}

/** @type {Operation} */
function* statfs(file, options) {
  const path = toPath(file);
  const fields = yield (done) => binding.statfs(path, done);
  return new StatFs(fields.map(options?.bigint ? BigInt : Number));
}

/** @type {Operation} */
function* access(file, mode) {
  const path = toPath(file);
  const bits = toBits(mode);
  yield (done) => binding.access(path, bits, done);
}

/** @type {Operation} Never fails: an invalid path gives false. */
function* exists(file) {
  try {
    const path = toPath(file);
    return yield (done) => binding.exists(path, done);
  } catch {
    return false;
  }
}

/** @type {Operation} The Blob holds a copy of the file, as it is now. */
function* openAsBlob(file, options = {}) {
  validateObject(options, 'options');
  const type = options.type || '';
  validateString(type, 'options.type');
  const path = toPath(file);
  try {
    return new (require('web/blob').Blob)([yield* readFile(path)], { type });
  } catch (cause) {
    const error = coded(TypeError, 'ERR_INVALID_ARG_VALUE', `Unable to open file as blob: ${cause.message}`);
    throw Object.assign(error, { cause });
  }
}

module.exports = { access, exists, fstat, lstat, openAsBlob, readFile, stat, statfs };
