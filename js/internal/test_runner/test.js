// A test, whose function runs when its turn comes, and a suite, whose function runs at once to declare its children.

const { callBody, runAs } = require('internal/test_runner/calls');
const { SuiteContext, TestContext } = require('internal/test_runner/context');
const { asFailure, testFailure } = require('internal/test_runner/failure');
const { runHooks } = require('internal/test_runner/hook');
const { TestNode } = require('internal/test_runner/test_node');

class Test extends TestNode {
  #body;
  /** @type {InstanceType<typeof TestContext>} */
  #context = new TestContext(this);
  /** @type {InstanceType<typeof import('internal/test_runner/plan').Plan> | undefined} */
  plan;
  /** @type {{ reset(): void } | undefined} */
  mocks;

  /** @param {TestNode} parent @param {TestDeclaration} declaration */
  constructor(parent, declaration) {
    super('test', parent, declaration);
    const { options, body } = declaration;
    this.#body = options.skip ? undefined : body;
    if (options.plan) this.#context.plan(options.plan);
  }

  /** @returns {object} */
  get context() {
    return this.#context;
  }

  async execute() {
    const parent = /** @type {TestNode} */ (this.parent);
    const isSkipped = this.skip !== undefined;
    let endTimeout;
    try {
      // With no hooks to wait for, a subtest's function is called before `t.test` returns.
      if (parent.hooks.before.length > 0) await runHooks(parent.hooks.before, parent.context);
      const beforeEach = isSkipped ? [] : parent.hooksForEach('beforeEach');
      if (beforeEach.length > 0) await runHooks(beforeEach, this.context);
      endTimeout = this.startOwnTimeout();
      const origin = { node: this, fail: (/** @type {Error} */ error) => this.cancel(error) };
      await this.untilStopped(this.#body && !this.isStopped && callBody(origin, this.#body, this.context));
      if (this.children.length > 0) await this.untilStopped(this.childrenFinished());
      if (this.plan && this.#body && !this.isStopped) await this.untilStopped(this.plan.check());
      this.pass();
    } catch (error) {
      this.fail(asFailure(error));
    }
    endTimeout?.();
    this.plan?.stopWaiting();
    await cleanUp(this, isSkipped ? [] : parent.hooksForEach('afterEach'));
    await cleanUp(this, this.hooks.after);
  }

  /** @param {Error} [reason] */
  finish(reason) {
    try {
      this.mocks?.reset();
    } catch (error) {
      this.fail(asFailure(error));
    }
    super.finish(reason);
  }
}

class Suite extends TestNode {
  /** @type {object} */
  #context = new SuiteContext(this);
  /** @type {TestNode[]} */
  #declared = [];
  #isBuilt = false;

  /** @param {TestNode} parent @param {TestDeclaration} declaration */
  constructor(parent, declaration) {
    super('suite', parent, declaration);
    /** Resolves when the suite's function has ended, and those of the suites inside. */
    this.built = this.#build(declaration.options.skip ? undefined : declaration.body);
  }

  /** @param {Function | undefined} body */
  async #build(body) {
    const origin = { node: this, fail: (/** @type {Error} */ error) => this.cancel(error) };
    try {
      await this.untilStopped(runAs(origin, () => body?.call(this.#context, this.#context)));
    } catch (error) {
      this.fail(asFailure(error));
    }
    this.#isBuilt = true;
    for (const child of this.#declared) {
      if (child instanceof Suite) await child.built;
    }
  }

  get context() {
    return this.#context;
  }

  get takesChildren() {
    return !this.#isBuilt;
  }

  /** @param {TestNode} child */
  adopt(child) {
    this.#declared.push(child);
    return Promise.resolve();
  }

  async execute() {
    const parent = /** @type {TestNode} */ (this.parent);
    let endTimeout;
    try {
      await this.built;
      await runHooks(parent.hooks.before, parent.context);
      await runHooks(this.hooks.before, this.context);
      endTimeout = this.startOwnTimeout();
      if (this.error === null) this.#startChildren();
      await this.untilStopped(this.childrenFinished());
      this.pass();
    } catch (error) {
      this.fail(asFailure(error));
    }
    endTimeout?.();
    await cleanUp(this, this.hooks.after);
  }

  #startChildren() {
    for (const child of this.#declared.splice(0)) this.startChild(child);
  }

  /** @param {Error} [reason] */
  finish(reason) {
    // Children that never got to start are queued now, to be reported as cancelled.
    this.stop();
    if (this.error?.failureType !== 'testAborted') this.#startChildren();
    super.finish(reason);
  }
}

/** @type {(node: TestNode, hooks: TestHook[]) => Promise<void> | undefined} */
function cleanUp(node, hooks) {
  return hooks.length === 0 ? undefined : runHooks(hooks, node.context).catch((error) => node.fail(error));
}

/**
 * Declares a test or a suite inside `parent`.
 * @type {(parent: TestNode, Class: typeof Test | typeof Suite, declaration: TestDeclaration) => Promise<unknown>}
 */
function addChild(parent, Class, declaration) {
  if (parent.takesChildren) return parent.adopt(new Class(parent, declaration));
  const late = new Class(parent.root, declaration);
  late.fail(testFailure('test could not be started because its parent finished', 'parentAlreadyFinished'));
  return parent.root.adopt(late);
}

module.exports = { Suite, Test, addChild };
