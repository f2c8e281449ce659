// Checks the arguments that file operations share, and turns them into what the natives take.

const { isUint8Array } = require('internal/buffer/checks');
const { isEncoding } = require('internal/buffer/encodings');
const { invalidArgType, invalidArgValue } = require('internal/errors/codes');
const { constants } = require('internal/fs/constants');
const { validateAbortSignal, validateBoolean, validateInteger, validateNumber } = require('internal/errors/validators');

const { O_APPEND, O_CREAT, O_EXCL, O_RDONLY, O_RDWR, O_SYNC, O_TRUNC, O_WRONLY } = constants;

/** @type {(value: any, name?: string) => FsPath} */
function toPath(value, name = 'path') {
  let path = value;
  if (typeof path !== 'string' && !isUint8Array(path)) {
    if (!require('web/url').isURL(path)) {
      throw invalidArgType(name, 'of type string or an instance of Buffer or URL', path);
    }
    path = require('internal/url/file').fileURLToPath(path);
  }
  if (path.includes(typeof path === 'string' ? '\0' : 0)) {
    throw invalidArgValue(name, path, 'must be a string, Uint8Array, or URL without null bytes');
  }
  return path;
}

/** @type {(options: any) => Record<string, any>} A string stands for `{ encoding }`. */
function toOptions(options) {
  if (options == null || typeof options === 'function') return {};
  if (typeof options === 'string') options = { encoding: options };
  if (typeof options !== 'object') throw invalidArgType('options', 'one of type string or object', options);
  const { encoding, signal } = options;
  validateAbortSignal(signal, 'options.signal');
  if (encoding && encoding !== 'buffer' && !isEncoding(encoding)) {
    throw invalidArgValue('encoding', encoding, 'is invalid encoding');
  }
  return options;
}

/** @type {(flags: any) => number} */
function toFlags(flags) {
  if (flags == null || flags === 'r') return O_RDONLY;
  if (typeof flags === 'number') {
    validateInteger(flags, 'flags', -(2 ** 31), 2 ** 31 - 1);
    return flags;
  }
  if (typeof flags !== 'string' || !/^(?:[rwa]|[ra]s|s[ra]|[wa]x|x[wa])\+?$/.test(flags)) {
    throw invalidArgValue('flags', flags);
  }
  /** @type {Record<string, number>} */
  const meanings = { w: O_CREAT | O_TRUNC, a: O_CREAT | O_APPEND, s: O_SYNC, x: O_EXCL };
  let access = flags.includes('r') ? O_RDONLY : O_WRONLY;
  if (flags.endsWith('+')) access = O_RDWR;
  return [...flags].reduce((bits, letter) => bits | (meanings[letter] ?? 0), access);
}

/** @type {(value: any) => number} */
function toDescriptor(value) {
  validateInteger(value, 'fd', 0, 2 ** 31 - 1);
  return value;
}

/** @type {(value: any, fallback?: number, name?: string) => number} */
function toMode(value, fallback, name = 'mode') {
  let mode = value ?? fallback;
  if (typeof mode === 'string') {
    if (!/^[0-7]+$/.test(mode)) {
      throw invalidArgValue(name, mode, 'must be a 32-bit unsigned integer or an octal string');
    }
    mode = Number.parseInt(mode, 8);
  }
  validateInteger(mode, name, 0, 2 ** 32 - 1);
  return mode;
}

/** @type {(value: any) => number} The bits that `access` and `copyFile` take. */
function toBits(value) {
  validateNumber(value ?? 0, 'mode', 0, 7);
  return Math.trunc(value ?? 0);
}

/** @type {(value: any, name?: string) => number} Seconds since 1970. A negative number stands for now. */
function toSeconds(value, name = 'time') {
  if (typeof value === 'string' && !Number.isNaN(Number(value))) return Number(value);
  if (Number.isFinite(value)) return value < 0 ? Date.now() / 1000 : value;
  if (require('internal/language/types').isDate(value)) return value.getTime() / 1000;
  throw invalidArgType(name, 'an instance of Date or an Time in seconds', value);
}

/** @type {(value: any, name: string, fallback?: boolean) => boolean} */
function toBoolean(value, name, fallback = false) {
  if (value === undefined) return fallback;
  validateBoolean(value, `options.${name}`);
  return value;
}

module.exports = { toBits, toBoolean, toDescriptor, toFlags, toMode, toOptions, toPath, toSeconds };
