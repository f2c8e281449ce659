// Checks the options of a zlib, Brotli or Zstandard engine.

const { toBytes } = require('internal/crypto/bytes');
const { coded, invalidArgType, outOfRange, unsupported } = require('internal/errors/codes');
const { validateBoolean, validateInteger, validateNumber } = require('internal/errors/validators');
const { kMaxLength } = require('node/buffer');

/** What a one-shot call may decompress to, unless `maxOutputLength` says otherwise. */
const DEFAULT_OUTPUT_LIMIT = 256 << 20;

/** zlib's numbers for the operations of Brotli and Zstandard: process, flush and finish. */
const FLUSHES = [0, 2, 4];

// Places in the result of `zlibNumbers`.
const WINDOW_BITS = 0;
const MEM_LEVEL = 2;

/** The part of its window through which a deflater does not refer back, in bytes. */
const LOOKAHEAD = 262;

// Brotli's parameter numbers.
const MODE = 0;
const NO_CONTEXT_MODELING = 4;
const SIZE_HINT = 5;

const ZSTD_WORKERS = 400;
/** The highest number of a parameter of Zstandard's encoder, and of its decoder. */
const LAST_ZSTD_PARAMETER = { encoder: 402, decoder: 100 };

/** @typedef {ReturnType<typeof readOptions>} Settings */

/**
 * @param {string} format
 * @param {boolean} encode
 * @param {Record<string, any>} options
 */
function readOptions(format, encode, options) {
  const { dictionary, rejectGarbageAfterEnd = false } = options;
  validateBoolean(rejectGarbageAfterEnd, 'options.rejectGarbageAfterEnd');
  if (dictionary !== undefined && !ArrayBuffer.isView(dictionary) && !(dictionary instanceof ArrayBuffer)) {
    throw invalidArgType(
      'options.dictionary',
      'an instance of Buffer, TypedArray, DataView, or ArrayBuffer',
      dictionary,
    );
  }
  const pledgedSize = format === 'zstd' && encode ? options.pledgedSrcSize : undefined;
  if (pledgedSize !== undefined) validateInteger(pledgedSize, 'options.pledgedSrcSize', 0);
  return {
    format,
    encode,
    rejectGarbageAfterEnd,
    chunkSize: Math.trunc(numberIn(options.chunkSize, 'options.chunkSize', 64, undefined, 16384)),
    flush: toFlush(format, options.flush, 'options.flush', 0),
    finishFlush: toFlush(format, options.finishFlush, 'options.finishFlush', 4),
    limit: numberIn(
      options.maxOutputLength,
      'options.maxOutputLength',
      1,
      kMaxLength,
      encode ? kMaxLength : Math.min(kMaxLength, DEFAULT_OUTPUT_LIMIT),
    ),
    pledgedSize,
    numbers: numbersOf(format, encode, options),
    dictionary: dictionary && new Uint8Array(toBytes(dictionary, 'options.dictionary')),
  };
}

/** @type {(format: string, encode: boolean, options: Record<string, any>) => number[]} */
function numbersOf(format, encode, options) {
  if (format === 'brotli') return brotliNumbers(encode, options.params ?? {});
  if (format === 'zstd') return zstdNumbers(encode, options.params ?? {});
  return zlibNumbers(format, encode, options);
}

/** @type {typeof numbersOf} */
function zlibNumbers(format, encode, { windowBits, level, memLevel, strategy }) {
  const fromHeader = !encode && format !== 'deflate-raw' && (windowBits === 0 || windowBits === null);
  return [
    fromHeader ? 0 : numberIn(windowBits, 'options.windowBits', encode && format === 'gzip' ? 9 : 8, 15, 15),
    numberIn(level, 'options.level', -1, 9, -1),
    numberIn(memLevel, 'options.memLevel', 1, 9, 8),
    numberIn(strategy, 'options.strategy', 0, 4, 0),
  ].map(Math.trunc);
}

/**
 * Shrinks a deflater's tables to what its whole input can fill, since clearing them costs more than compressing a short
 * input. The output stays the same. A Zstandard encoder does that itself once it knows the length, which it records.
 * @type {(settings: Settings, length: number) => void}
 */
function fitToInput(settings, length) {
  const { format, encode, dictionary, numbers } = settings;
  if (format === 'zstd' && encode) settings.pledgedSize ??= length;
  if (!encode || format === 'brotli' || format === 'zstd' || dictionary) return;
  const bits = 32 - Math.clz32(Math.min(length, 1 << 16) + LOOKAHEAD);
  // Only zlib's own framing records the size of the window.
  if (format !== 'deflate') numbers[WINDOW_BITS] = Math.min(numbers[WINDOW_BITS], bits);
  // A block holds up to 2 ** (memLevel + 6) symbols.
  numbers[MEM_LEVEL] = Math.min(numbers[MEM_LEVEL], bits - 6);
}

/** @type {(encode: boolean, params: Record<string, unknown>) => number[]} */
function brotliNumbers(encode, params) {
  return Object.entries(params).flatMap(([key, value]) => {
    if (!/^[0-8]$/.test(key)) {
      throw coded(RangeError, 'ERR_BROTLI_INVALID_PARAM', `${key} is not a valid Brotli parameter`);
    }
    const parameter = Number(key);
    const number = toParameterValue(value) >>> 0;
    const isTooHigh = (parameter === MODE && number > 2) || (parameter === NO_CONTEXT_MODELING && number > 1);
    if (encode && isTooHigh) throw coded(Error, 'ERR_ZLIB_INITIALIZATION_FAILED', 'Initialization failed');
    if (encode && parameter <= SIZE_HINT) return [parameter, number];
    // Every other parameter is off by default.
    if (number !== 0) throw unsupported(`The Brotli ${encode ? 'encoder' : 'decoder'} parameter ${key}`);
    return [];
  });
}

/** @type {typeof brotliNumbers} The library checks the values. */
function zstdNumbers(encode, params) {
  return Object.entries(params).flatMap(([key, value]) => {
    if (!/^(0|[1-9]\d*)$/.test(key) || Number(key) > LAST_ZSTD_PARAMETER[encode ? 'encoder' : 'decoder']) {
      throw coded(RangeError, 'ERR_ZSTD_INVALID_PARAM', `${key} is not a valid zstd parameter`);
    }
    const number = toParameterValue(value) | 0;
    if (Number(key) === ZSTD_WORKERS && number !== 0) throw unsupported('ZSTD_c_nbWorkers');
    return [Number(key), number];
  });
}

/** @param {unknown} value */
function toParameterValue(value) {
  if (typeof value === 'number' || typeof value === 'boolean') return Number(value);
  throw invalidArgType('options.params[key]', 'of type number', value);
}

/** @type {(format: string, kind: unknown, name: string, fallback: number) => number} */
function toFlush(format, kind, name, fallback) {
  if (format !== 'brotli' && format !== 'zstd') return Math.trunc(numberIn(kind, name, 0, 5, fallback));
  const operation = Math.trunc(numberIn(kind, name, 0, format === 'brotli' ? 3 : 2, -1));
  if (operation === 3) throw unsupported('BROTLI_OPERATION_EMIT_METADATA');
  return FLUSHES[operation] ?? fallback;
}

/** @type {(value: any, name: string, min: number, max: number | undefined, fallback: number) => number} */
function numberIn(value, name, min, max, fallback) {
  if (value === undefined || Number.isNaN(value)) return fallback;
  validateNumber(value, name);
  if (!Number.isFinite(value)) throw outOfRange(name, 'a finite number', value);
  if (value < min || value > (max ?? value)) {
    throw outOfRange(name, max === undefined ? `>= ${min}` : `>= ${min} and <= ${max}`, value);
  }
  return value;
}

module.exports = { DEFAULT_OUTPUT_LIMIT, fitToInput, numberIn, readOptions, toFlush };
