// The operations that read a file or ask about one. internal/fs/forms explains their shape.

const { getEncoding } = require('internal/buffer/encodings');
const { invalidArgType, invalidArgValue, unsupported } = require('internal/errors');
const { toFlags, toOptions, toPath } = require('internal/fs/arguments');
const { constants } = require('internal/fs/constants');
const { abortable } = require('internal/fs/forms');
const { BigIntStats, Stats } = require('internal/fs/stats');
const { validateNumber } = require('internal/validators');

const binding = internalBinding('fs');
const bufferBinding = internalBinding('buffer');

/** @typedef {import('internal/fs/forms').Operation} Operation */

/** @type {Operation} */
function* readFile(file, options) {
  const { encoding, flag, signal, buffer } = toOptions(options);
  if (Number.isInteger(file) && file > 0) throw unsupported('Reading a file descriptor other than 0');
  const path = file === 0 ? undefined : toPath(file);
  const flags = toFlags(flag);
  if (buffer !== undefined && typeof buffer !== 'function' && !ArrayBuffer.isView(buffer)) {
    throw invalidArgType('options.buffer', 'of type function or an instance of Buffer, TypedArray, or DataView', buffer);
  }

  let bytes = yield abortable(signal, (done) => binding.readFile(path, flags, done));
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
  const fields = yield abortable(signal, (done) => binding.stat(path, follow, !!bigint, throwIfNoEntry === false, done));
  return fields && (bigint ? new BigIntStats(fields) : new Stats(fields));
}

/**
 * @param {unknown} file
 * @param {number} [mode]
 */
function* access(file, mode) {
  const path = toPath(file);
  mode ??= constants.F_OK;
  validateNumber(mode, 'mode', 0, constants.R_OK | constants.W_OK | constants.X_OK);
  yield (/** @type {FsDone} */ done) => binding.access(path, Math.trunc(mode), done);
}

/** @type {(file: unknown) => boolean} Never throws: no file has an invalid path. */
function existsSync(file) {
  try {
    return binding.exists(toPath(file), undefined);
  } catch {
    return false;
  }
}

module.exports = { access, existsSync, lstat, readFile, stat };
