// `t.assert`: the assertions of `node:assert`, those for snapshots and those that a script registers.

const { validateFunction, validateString } = require('internal/errors/validators');
const assert = require('node/assert');

const NOT_ASSERTIONS = ['Assert', 'AssertionError', 'strict'];

/** @type {Map<string, Function>} */
const registered = new Map();

/** @type {(name: string, assertion: Function) => void} */
function register(name, assertion) {
  validateString(name, 'name');
  validateFunction(assertion, 'fn');
  registered.set(name, assertion);
}

/**
 * @param {{ fullName: string, filePath?: string }} context Each assertion's `this`.
 * @param {TestRoot} root
 * @param {() => void} count Called for each assertion that is made.
 */
function assertionsFor(context, root, count) {
  /** @type {Record<string, Function>} */
  const all = {
    ...assert,
    snapshot: (/** @type {unknown} */ value, options = {}) => root.snapshots.check(context, value, options),
    fileSnapshot: (/** @type {unknown} */ value, /** @type {string} */ path, options = {}) =>
      root.snapshots.checkFile(value, path, options),
    ...Object.fromEntries(registered),
  };
  const counted = Object.create(null);
  for (const [name, assertion] of Object.entries(all)) {
    if (NOT_ASSERTIONS.includes(name) && !registered.has(name)) continue;
    counted[name] = (/** @type {unknown[]} */ ...args) => {
      count();
      return Reflect.apply(assertion, context, args);
    };
  }
  if (registered.has('ok')) return counted;
  // `assert.ok` quotes the source of its caller, which would be the wrapper above.
  counted.ok = function ok(/** @type {unknown[]} */ ...args) {
    count();
    if (!args[0]) throw require('internal/assert/failure').falsy(args, ok);
  };
  return counted;
}

module.exports = { assertionsFor, register };
