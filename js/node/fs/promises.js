// node:fs/promises: the promise forms of the operations in `internal/fs/operations`.

const { coded } = require('internal/errors/codes');
const { constants } = require('internal/fs/constants');
const { perform, promiseForm } = require('internal/fs/forms');
const { lazyFunction, pathOperations } = require('internal/fs/operations');

/** @type {Record<string, any>} */
const promises = { constants };

for (const [name, operation] of Object.entries(pathOperations)) promises[name] = promiseForm(name, operation);

// These operations accept a FileHandle in place of a path, and the two that write accept iterables too.
for (const [name, operation] of Object.entries({
  readFile: pathOperations.readFile,
  writeFile: lazyFunction('internal/fs/write', 'writeAnything'),
  appendFile: lazyFunction('internal/fs/write', 'appendAnything'),
})) {
  promises[name] = async (/** @type {any} */ file, /** @type {unknown[]} */ ...args) => {
    const isHandle = typeof file === 'object' && file instanceof require('internal/fs/file_handle').FileHandle;
    return await (isHandle ? file[name](...args) : perform(operation(file, ...args)));
  };
  Object.defineProperty(promises[name], 'name', { value: name });
}

module.exports = Object.assign(promises, {
  open: lazyFunction('internal/fs/file_handle', 'open'),
  glob: lazyFunction('internal/fs/glob', 'globIterator'),
  watch: lazyFunction('internal/fs/watch', 'watchIterator'),
  mkdtempDisposable: lazyFunction('internal/fs/tree', 'mkdtempDisposable'),
  async lchmod() {
    throw coded(Error, 'ERR_METHOD_NOT_IMPLEMENTED', 'The lchmod() method is not implemented');
  },
});
