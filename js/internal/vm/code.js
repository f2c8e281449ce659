// What scripts, functions and modules of `node:vm` share: their options, and compiling and running under those.

const { invalidArgType } = require('internal/errors/codes');
const { validateBoolean, validateInteger, validateObject, validateString } = require('internal/errors/validators');
const { isNativeError } = require('internal/language/types');

const builtins = internalBinding('builtins');

/** @type {(text: string, filename: string, importKey: symbol, options: any) => VmCode & { importKey: symbol }} */
function toCode(text, filename, importKey, options) {
  const { lineOffset = 0, columnOffset = 0, cachedData, produceCachedData = false } = options;
  validateString(filename, 'options.filename');
  validateInteger(lineOffset, 'options.lineOffset', -(2 ** 31), 2 ** 31 - 1);
  validateInteger(columnOffset, 'options.columnOffset', -(2 ** 31), 2 ** 31 - 1);
  if (cachedData !== undefined && !ArrayBuffer.isView(cachedData)) {
    throw invalidArgType('options.cachedData', 'an instance of Buffer, TypedArray, or DataView', cachedData);
  }
  validateBoolean(produceCachedData, 'options.produceCachedData');
  return { text, filename, lineOffset, columnOffset, importKey, cachedData, produceCachedData };
}

/**
 * A syntax error gets its place at the top of its stack.
 * @type {<T>(code: VmCode, callCompiler: () => T) => T}
 */
function compiling(code, callCompiler) {
  try {
    return callCompiler();
  } catch (error) {
    showPlace(code, error, internalBinding('event_loop').placeOf(error));
    throw error;
  }
}

/** @type {(code: VmCode, error: any, place: Place) => void} */
function showPlace({ filename, lineOffset, columnOffset }, error, place) {
  if (!isNativeError(error)) return;
  // V8 adds the offset to the columns of the first line, although the text of that line lacks it.
  const shift = place.file === filename && place.line === lineOffset + 1 ? columnOffset : 0;
  const shown = { ...place, start: place.start - shift, end: place.end - shift };
  require('internal/errors/report').prependPlace(error, shown);
}

/** @type {(options: any) => VmLimits} */
function toLimits(options) {
  validateObject(options, 'options');
  const { timeout, breakOnSigint = false } = options;
  if (timeout !== undefined) validateInteger(timeout, 'options.timeout', 1, 2 ** 32 - 1);
  validateBoolean(breakOnSigint, 'options.breakOnSigint');
  return { timeout, breakOnSigint };
}

/**
 * Makes a call that its limits may cut short, perhaps while it is loading a builtin.
 * @type {<T>(run: () => T) => T}
 */
function running(run) {
  const depth = builtins.loadingDepth();
  try {
    return run();
  } finally {
    builtins.forgetUnfinished(depth);
  }
}

/** @param {Uint8Array} bytes */
function toBuffer({ buffer, byteOffset, length }) {
  return require('node/buffer').Buffer.from(buffer, byteOffset, length);
}

module.exports = { compiling, running, showPlace, toBuffer, toCode, toLimits };
