// `process.dlopen`, which loads a native addon: see `src/bindings/addons/`.

const { FastBuffer } = require('internal/buffer/allocate');
const { validateInteger, validateObject, validateString } = require('internal/errors/validators');

const RTLD_LAZY = 1;

/** @type {(module: { exports: unknown }, filename: string, flags?: number) => void} */
function dlopen(module, filename, flags = RTLD_LAZY) {
  validateObject(module, 'module');
  validateString(filename, 'filename');
  validateInteger(flags, 'flags', 0, 2 ** 31 - 1);
  const path = require('node/path').resolve(filename);
  // Loading `Buffer` gives the prototype its methods.
  require('internal/buffer/index');
  const url = internalBinding('modules').fileURL(path);
  const exports = internalBinding('addons').load(path, flags, url, Object(module.exports), FastBuffer);
  if (exports !== module.exports) module.exports = exports;
}

/** @param {unknown} error What a thread-safe function threw, in an addon that expects the program to go on. */
function warnOfUncaught(error) {
  const detail = require('node/util').inspect(error);
  process.emitWarning('A callback of a native addon has thrown', {
    type: 'DeprecationWarning',
    code: 'DEP0168',
    detail,
  });
}

module.exports = { dlopen, warnOfUncaught };
