// node:buffer: `Buffer` from `internal/buffer/`, and the module's own functions and constants.

const { MAX_LENGTH, fromString } = require('internal/buffer/allocate');
const { atob, btoa } = require('internal/buffer/base64');
const { isTypedArray, validateBytes } = require('internal/buffer/checks');
const { Encoding, findEncoding } = require('internal/buffer/encodings');
const { Buffer } = require('internal/buffer/index');
const { invalidArgType } = require('internal/errors/codes');
const { defineLazily } = require('internal/language/lazy');
const { validateNumber } = require('internal/errors/validators');

const binding = internalBinding('buffer');

const MAX_STRING_LENGTH = binding.maxStringLength();
let inspectMaxBytes = 50;

/** @type {(source: Uint8Array, fromEncoding: unknown, toEncoding: unknown) => Uint8Array} */
function transcode(source, fromEncoding, toEncoding) {
  validateBytes(source, 'source');
  if (source.length === 0) return Buffer.alloc(0);
  const from = getCharacterEncoding(fromEncoding);
  const to = getCharacterEncoding(toEncoding);
  let text = binding.decode(source, from === Encoding.ascii ? Encoding.latin1 : from, 0, source.length);
  const isMalformed =
    from === Encoding.utf8
      ? to === Encoding.ucs2 && !binding.isUtf8(source)
      : to === Encoding.utf8 && !text.isWellFormed();
  if (isMalformed) throw transcodeError('U_INVALID_CHAR_FOUND', 10);
  if (from === Encoding.ascii && to !== Encoding.ucs2) text = text.replace(/\P{ASCII}/gu, '\ufffd');
  if (to === Encoding.ascii) text = text.replace(/\P{ASCII}/gu, '?');
  if (to === Encoding.latin1) text = text.replace(/[\u0100-\u{10ffff}]/gu, '?');
  return fromString(text.toWellFormed(), to);
}

/** @param {unknown} name */
function getCharacterEncoding(name) {
  const encoding = findEncoding(name || 'utf8');
  if (encoding === undefined || encoding >= Encoding.base64) throw transcodeError('U_ILLEGAL_ARGUMENT_ERROR', 1);
  return encoding;
}

/**
 * Makes an error with one of ICU's codes, as Node does.
 * @type {(code: string, errno: number) => Error}
 */
function transcodeError(code, errno) {
  return Object.assign(new Error(`Unable to transcode Buffer [${code}]`), { code, errno });
}

/** @param {unknown} input */
function isUtf8(input) {
  return binding.isUtf8(toView(input));
}

/** @param {unknown} input */
function isAscii(input) {
  return binding.isAscii(toView(input));
}

/** @type {(input: any) => ArrayBufferView} */
function toView(input) {
  if (isTypedArray(input)) return input;
  if (binding.isArrayBuffer(input)) return input.byteLength === 0 ? new Uint8Array(0) : new Uint8Array(input);
  throw invalidArgType('input', 'an instance of ArrayBuffer, Buffer, or TypedArray', input);
}

module.exports = {
  Buffer,
  transcode,
  isUtf8,
  isAscii,
  kMaxLength: MAX_LENGTH,
  kStringMaxLength: MAX_STRING_LENGTH,
  btoa,
  atob,
  constants: Object.freeze({ MAX_LENGTH, MAX_STRING_LENGTH }),
  get INSPECT_MAX_BYTES() {
    return inspectMaxBytes;
  },
  set INSPECT_MAX_BYTES(value) {
    validateNumber(value, 'INSPECT_MAX_BYTES', 0);
    inspectMaxBytes = value;
  },
};
defineLazily(module.exports, { 'web/blob': ['Blob', 'File', 'resolveObjectURL'] }, true);
