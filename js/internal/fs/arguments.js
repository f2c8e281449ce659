// Checks the arguments that file operations share, and turns them into what the natives take.

const { isUint8Array } = require('internal/buffer/checks');
const { isEncoding } = require('internal/buffer/encodings');
const { invalidArgType, invalidArgValue } = require('internal/errors');
const { constants } = require('internal/fs/constants');
const { validateInteger } = require('internal/validators');

const { O_APPEND, O_CREAT, O_EXCL, O_RDONLY, O_RDWR, O_SYNC, O_TRUNC, O_WRONLY } = constants;

/** @type {(value: any, name?: string) => FsPath} */
function toPath(value, name = 'path') {
  let path = value;
  if (typeof path !== 'string' && !isUint8Array(path)) {
    if (!require('web/url').isURL(path)) throw invalidArgType(name, 'of type string or an instance of Buffer or URL', path);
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
  const { encoding } = options;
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
  const access = flags.endsWith('+') ? O_RDWR : flags.includes('r') ? O_RDONLY : O_WRONLY;
  return [...flags].reduce((bits, letter) => bits | (meanings[letter] ?? 0), access);
}

module.exports = { toFlags, toOptions, toPath };
