// Checks the options of a zlib or Brotli engine.

const { toBytes } = require('internal/crypto/bytes');
const { coded, invalidArgType, outOfRange, unsupported } = require('internal/errors/codes');
const { validateBoolean, validateNumber } = require('internal/errors/validators');

/** What a one-shot call may decompress to, unless `maxOutputLength` says otherwise. */
const DEFAULT_OUTPUT_LIMIT = 256 << 20;

/** zlib's numbers for Brotli's operations: process, flush and finish. */
const BROTLI_FLUSHES = [0, 2, 4];

// Places in the result of `zlibNumbers`.
const WINDOW_BITS = 0;
const MEM_LEVEL = 2;

/** The part of its window through which a deflater does not refer back, in bytes. */
const LOOKAHEAD = 262;

// Brotli's parameter numbers.
const MODE = 0;
const NO_CONTEXT_MODELING = 4;
const SIZE_HINT = 5;

/** @typedef {ReturnType<typeof readOptions>} Settings */

/**
 * @param {string} format
 * @param {boolean} encode
 * @param {Record<string, any>} options
 */
function readOptions(format, encode, options) {
  const isBrotli = format === 'brotli';
  const { dictionary, rejectGarbageAfterEnd = false } = options;
  validateBoolean(rejectGarbageAfterEnd, 'options.rejectGarbageAfterEnd');
  if (dictionary !== undefined && !ArrayBuffer.isView(dictionary) && !(dictionary instanceof ArrayBuffer)) {
    throw invalidArgType(
      'options.dictionary',
      'an instance of Buffer, TypedArray, DataView, or ArrayBuffer',
      dictionary,
    );
  }
  if (dictionary && isBrotli) throw unsupported('A Brotli dictionary');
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
      Number.MAX_SAFE_INTEGER,
      encode ? Infinity : DEFAULT_OUTPUT_LIMIT,
    ),
    numbers: isBrotli ? brotliNumbers(encode, options.params ?? {}) : zlibNumbers(format, encode, options),
    dictionary: dictionary && new Uint8Array(toBytes(dictionary, 'options.dictionary')),
  };
}

/** @type {(format: string, encode: boolean, options: Record<string, any>) => number[]} */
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
 * input. The output stays the same.
 * @type {(settings: Settings, length: number) => void}
 */
function fitToInput({ format, encode, dictionary, numbers }, length) {
  if (!encode || format === 'brotli' || dictionary) return;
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
    if (typeof value !== 'number' && typeof value !== 'boolean') {
      throw invalidArgType('options.params[key]', 'of type number', value);
    }
    const parameter = Number(key);
    const number = Number(value) >>> 0;
    const isTooHigh = (parameter === MODE && number > 2) || (parameter === NO_CONTEXT_MODELING && number > 1);
    if (encode && isTooHigh) throw coded(Error, 'ERR_ZLIB_INITIALIZATION_FAILED', 'Initialization failed');
    if (encode && parameter <= SIZE_HINT) return [parameter, number];
    // Every other parameter is off by default.
    if (number !== 0) throw unsupported(`The Brotli ${encode ? 'encoder' : 'decoder'} parameter ${key}`);
    return [];
  });
}

/** @type {(format: string, kind: unknown, name: string, fallback: number) => number} */
function toFlush(format, kind, name, fallback) {
  if (format !== 'brotli') return Math.trunc(numberIn(kind, name, 0, 5, fallback));
  const operation = Math.trunc(numberIn(kind, name, 0, 3, -1));
  if (operation === 3) throw unsupported('BROTLI_OPERATION_EMIT_METADATA');
  return BROTLI_FLUSHES[operation] ?? fallback;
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
