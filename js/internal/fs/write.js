// Writing a whole file. internal/fs/forms explains the shape of these operations.

const { invalidArgType } = require('internal/errors/codes');
const { toBoolean, toDescriptor, toOptions, toPath } = require('internal/fs/arguments');
const { bytesOf, fsync, withFile, writeStep } = require('internal/fs/descriptors');
const { abortable, awaited, perform } = require('internal/fs/forms');

/** @typedef {import('internal/fs/forms').Operation} Operation */

/** The most bytes in one write. Each write copies its bytes, and an abort is noticed only between writes. */
const CHUNK_SIZE = 512 << 10;

/** @type {(defaultFlag: string, takesIterables: boolean) => Operation} */
function writer(defaultFlag, takesIterables) {
  return function* (file, data, options) {
    const { encoding, flag, flush, mode, signal } = toOptions(options);
    const shouldFlush = toBoolean(flush ?? undefined, 'flush');
    const bytes = takesIterables && isIterable(data) ? undefined : toBytes(data, encoding);
    const target = file === (file | 0) ? toDescriptor(file) : toPath(file);

    /** @type {Operation} */
    function* fill(fd) {
      if (bytes) yield* writeAll(fd, bytes, signal);
      else yield awaited(() => writeEach(fd, data, encoding, signal));
      yield* checkSignal(signal);
      if (shouldFlush) yield* fsync(fd);
    }
    // An aborted write must not truncate the file.
    yield* checkSignal(signal);
    yield* typeof target === 'number' ? fill(target) : withFile(target, flag || defaultFlag, mode, fill, signal);
  };
}

/** @type {Operation} */
function* checkSignal(signal) {
  if (signal?.aborted) yield abortable(signal, () => {});
}

/** @type {Operation} */
function* writeAll(fd, bytes, signal) {
  for (let start = 0; start < bytes.length;) {
    start += yield abortable(signal, writeStep(fd, [bytes.subarray(start, start + CHUNK_SIZE)], undefined));
  }
}

/** @type {(fd: number, chunks: AsyncIterable<unknown>, encoding: string, signal: unknown) => Promise<void>} */
async function writeEach(fd, chunks, encoding, signal) {
  for await (const chunk of chunks) await perform(writeAll(fd, toBytes(chunk, encoding), signal));
}

/** @type {(data: unknown, encoding: string) => Uint8Array} */
function toBytes(data, encoding) {
  if (ArrayBuffer.isView(data)) return bytesOf(data);
  if (typeof data === 'string') return require('internal/buffer/index').Buffer.from(data, encoding || 'utf8');
  throw invalidArgType('data', 'of type string or an instance of Buffer, TypedArray, or DataView', data);
}

/** @param {any} data */
function isIterable(data) {
  return (
    typeof data === 'object' &&
    !ArrayBuffer.isView(data) &&
    Boolean(data?.[Symbol.iterator] ?? data?.[Symbol.asyncIterator])
  );
}

module.exports = {
  appendAnything: writer('a', true),
  appendFile: writer('a', false),
  writeAnything: writer('w', true),
  writeFile: writer('w', false),
};
