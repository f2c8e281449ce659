// node:zlib: for each engine a stream class, a factory, and one-shot functions with and without a callback.

const { toBytes, toData } = require('internal/crypto/bytes');
const { invalidArgType } = require('internal/errors/codes');
const { isAnyArrayBuffer } = require('internal/language/types');
const { refuse } = require('internal/errors/unsupported');
const { validateFunction, validateInteger } = require('internal/errors/validators');
const { codes, constants } = require('internal/zlib/constants');
const { Engine } = require('internal/zlib/engine');
const { fitToInput } = require('internal/zlib/options');
const { whole, wholeSync } = require('internal/zlib/whole');

const binding = internalBinding('zlib');

/** @type {[name: string, format: string, encode: boolean][]} */
const ENGINES = [
  ['Deflate', 'deflate', true],
  ['Inflate', 'deflate', false],
  ['Gzip', 'gzip', true],
  ['Gunzip', 'gzip', false],
  ['DeflateRaw', 'deflate-raw', true],
  ['InflateRaw', 'deflate-raw', false],
  ['Unzip', 'unzip', false],
  ['BrotliCompress', 'brotli', true],
  ['BrotliDecompress', 'brotli', false],
  ['ZstdCompress', 'zstd', true],
  ['ZstdDecompress', 'zstd', false],
];

/** @type {(data: unknown, value?: number) => number} */
function crc32(data, value = 0) {
  const bytes = toData(data, 'data');
  validateInteger(value, 'value', 0, 2 ** 32 - 1);
  return binding.crc32(bytes, value);
}

/** @type {(name: string, format: string, encode: boolean) => object} */
function exportsFor(name, format, encode) {
  /** @type {any} */
  const Class = /** @type {(this: any, options: unknown) => unknown} */ (
    function (options) {
      return this instanceof Class ? Engine.call(this, format, encode, options) : new Class(options);
    }
  );
  Object.defineProperty(Class, 'name', { value: name });
  Object.setPrototypeOf(Class.prototype, Engine.prototype);

  const verb = name[0].toLowerCase() + name.slice(1);
  return {
    [name]: Class,
    [`create${name}`]: (/** @type {unknown} */ options) => new Class(options),

    /** @type {(buffer: unknown, options: any, callback: JobDone) => void} */
    [verb](buffer, options, callback) {
      if (typeof options === 'function') {
        callback = options;
        options = undefined;
      }
      const engine = new Class(options);
      validateFunction(callback, 'callback');
      whole(engine, soleInput(engine, buffer), engine._finishFlushFlag, (error, output) => {
        close(engine);
        return error ? callback(error) : callback(null, options?.info ? { buffer: output, engine } : output);
      });
    },

    /** @type {(buffer: unknown, options: any) => unknown} */
    [`${verb}Sync`](buffer, options) {
      const engine = new Class(options);
      try {
        const output = wholeSync(engine, soleInput(engine, buffer), engine._finishFlushFlag);
        return options?.info ? { buffer: output, engine } : output;
      } finally {
        close(engine);
      }
    },
  };
}

/** @type {(engine: any, buffer: unknown) => Uint8Array} Readies a new engine for an input that is all it will get. */
function soleInput(engine, buffer) {
  if (typeof buffer !== 'string' && !ArrayBuffer.isView(buffer) && !isAnyArrayBuffer(buffer)) {
    const expected = 'of type string or an instance of Buffer, TypedArray, DataView, or ArrayBuffer';
    throw invalidArgType('buffer', expected, buffer);
  }
  const input = toBytes(buffer, 'buffer');
  fitToInput(engine._handle.settings, input.length);
  return input;
}

/** @param {any} engine An engine that was never used as a stream. */
function close(engine) {
  engine._destroy(null, () => {});
}

const zlib = Object.assign({ crc32 }, ...ENGINES.map((engine) => exportsFor(...engine)));
Object.defineProperties(zlib, {
  constants: { value: constants, enumerable: true },
  codes: { value: codes, enumerable: true },
});

// Older code reads the constants from the module itself, and not from `zlib.constants`.
for (const [name, value] of Object.entries(constants)) {
  if (!name.startsWith('BROTLI')) Object.defineProperty(zlib, name, { value });
}

module.exports = refuse(zlib, 'zlib', [
  'ZipBuffer',
  'ZipEntry',
  'ZipFile',
  'createZipArchive',
  'createZipArchiveSync',
  'getMaxZipContentSize',
  'setMaxZipContentSize',
  'zipFiles',
]);
