// Where each file operation is defined. Importing node:fs reads every export, so each is a stand-in
// that loads its module on first use.

const pathOperations = lazyFunctions({
  attributes: ['chmod', 'chown', 'lchown', 'lutimes', 'truncate', 'utimes'],
  copy: ['cp'],
  dir: ['opendir'],
  glob: ['glob'],
  names: ['readdir', 'readlink', 'realpath'],
  read: ['access', 'lstat', 'readFile', 'stat', 'statfs'],
  tree: ['copyFile', 'link', 'mkdir', 'mkdtemp', 'rename', 'rm', 'rmdir', 'symlink', 'unlink'],
  write: ['appendFile', 'writeFile'],
});

const descriptorOperations = lazyFunctions({
  attributes: ['fchmod', 'fchown', 'ftruncate', 'futimes'],
  descriptors: ['close', 'fdatasync', 'fsync', 'open', 'read', 'readv', 'write', 'writev'],
  read: ['fstat'],
});

/** @type {(namesByFile: Record<string, string[]>) => Record<string, import('internal/fs/forms').Operation>} */
function lazyFunctions(namesByFile) {
  const entries = Object.entries(namesByFile);
  return Object.fromEntries(
    entries.flatMap(([file, names]) => names.map((name) => [name, lazyFunction(`internal/fs/${file}`, name)])),
  );
}

/** @type {(id: string, name: string) => (...args: any[]) => any} */
function lazyFunction(id, name) {
  /** @type {Function | undefined} */
  let loaded;
  return (...args) => {
    const operation = loaded ?? require(id)[name];
    loaded = operation;
    return operation(...args);
  };
}

/**
 * A stand-in for a class that is loaded on first use. Scripts call, extend and patch these classes, and only a proxy
 * can put off making a `prototype`.
 * @type {(id: string, name: string) => any}
 */
function lazyClass(id, name) {
  /** @type {any} */
  let loaded;
  const load = () => {
    if (loaded) return loaded;
    loaded = require(id)[name];
    loaded.prototype.constructor = standIn;
    return loaded;
  };
  const traps = /** @type {const} */ (['apply', 'construct', 'get', 'getPrototypeOf', 'has']);
  const forward =
    (/** @type {Function} */ reflect) =>
    (/** @type {unknown} */ _, /** @type {unknown[]} */ ...args) =>
      reflect(load(), ...args);
  const target = Object.defineProperty(function () {}, 'name', { value: name });
  const handler = Object.fromEntries(traps.map((trap) => [trap, forward(Reflect[trap])]));
  // With the stand-in as its receiver, an assignment would land on the empty target.
  handler.set = (_, key, value) => Reflect.set(load(), /** @type {PropertyKey} */ (key), value);
  const standIn = new Proxy(target, handler);
  return standIn;
}

module.exports = { descriptorOperations, lazyClass, lazyFunction, pathOperations };
