// node:test. What only some tests use, such as mocks, snapshots and `run`, is loaded on first use.

const { callerLocation, currentOrigin } = require('internal/test_runner/calls');
const { currentParent } = require('internal/test_runner/current');
const { declare } = require('internal/test_runner/declaration');
const { Suite, Test, addChild } = require('internal/test_runner/test');
const { defineLazily } = require('internal/language/lazy');

/**
 * Makes `test` or `suite`, with its forms such as `test.skip`.
 * @type {(name: string, Class: typeof Test | typeof Suite) => Function}
 */
function declarer(name, Class) {
  /** @param {object} [overrides] */
  const form =
    (overrides) =>
    (/** @type {unknown[]} */ ...args) =>
      addChild(currentParent(), Class, declare(args, callerLocation(), overrides));
  const forms = ['expectFailure', 'only', 'skip', 'todo'].map((option) => [option, form({ [option]: true })]);
  return Object.assign(Object.defineProperty(form(), 'name', { value: name }), Object.fromEntries(forms));
}

/** @type {(kind: HookKind) => (body: Function, options?: object) => void} */
const hook = (kind) => (body, options) => currentParent().addHook(kind, callerLocation(), body, options);

const test = declarer('test', Test);
const suite = declarer('suite', Suite);

module.exports = Object.assign(test, {
  after: hook('after'),
  afterEach: hook('afterEach'),
  before: hook('before'),
  beforeEach: hook('beforeEach'),
  describe: suite,
  getTestContext: () => currentOrigin()?.node?.context,
  it: test,
  /** @param {object} [options] */
  run: (options) => require('internal/test_runner/run').run(options),
  suite,
  test,
  assert: {
    /** @type {(name: string, assertion: Function) => void} */
    register: (name, assertion) => require('internal/test_runner/assertions').register(name, assertion),
  },
  snapshot: {
    /** @param {Function[]} serializers */
    setDefaultSnapshotSerializers: (serializers) =>
      require('internal/test_runner/snapshots').setDefaultSnapshotSerializers(serializers),
    /** @param {(path: string | undefined) => unknown} resolve */
    setResolveSnapshotPath: (resolve) => require('internal/test_runner/snapshots').setResolveSnapshotPath(resolve),
  },
});
defineLazily(test, { 'internal/test_runner/mock/tracker': ['mock'] }, true);
