// Makes the events about tests. `test:enqueue`, `test:dequeue`, `test:complete` and `test:log` are emitted as things
// happen. The others follow the order in which tests were started, so an outcome waits for those of earlier tests.

/** @param {TestNode} node */
function identify(node) {
  const { name, nesting, id, parent, tags, location } = node;
  return { __proto__: null, name, nesting, testId: id, parentId: parent?.id, tags: [...tags], ...location };
}

/** @param {TestNode} node */
function describeOutcome(node) {
  const { skip, todo, expectedFailure, parent } = node;
  const classname = parent?.parent && pathOf(parent);
  const details = {
    __proto__: null,
    duration_ms: node.duration,
    type: node.type,
    ...(!node.passed && { error: node.error }),
    ...(classname && { classname }),
  };
  /** @type {Record<string, any>} */
  const data = Object.assign(identify(node), { testNumber: node.number, details });
  if (skip !== undefined) data.skip = skip;
  else if (todo !== undefined) data.todo = todo;
  else if (expectedFailure !== undefined) data.expectFailure = expectedFailure.label ?? true;
  return data;
}

/** @type {(node: TestNode) => string} */
function pathOf(node) {
  return node.parent?.parent === undefined ? node.name : `${pathOf(node.parent)}.${node.name}`;
}

/** @type {(node: TestNode, type: 'test:enqueue' | 'test:dequeue' | 'test:complete') => void} */
function announce(node, type) {
  if (type !== 'test:complete') return node.root.emit(type, Object.assign(identify(node), { type: node.type }));
  const data = describeOutcome(node);
  data.details.passed = node.passed;
  node.root.emit(type, data);
}

/** @type {(node: TestNode, message: string, data: unknown) => void} */
function announceLog({ root, name, nesting, id, parent, location }, message, data) {
  root.emit('test:log', {
    __proto__: null,
    name,
    nesting,
    testId: id,
    parentId: parent?.id,
    message,
    data,
    ...location,
  });
}

/**
 * Reports the children of `node` up to the first that has not finished, and what can be reported inside that one.
 * @param {TestNode} node
 */
function reportInOrder(node) {
  while (node.reported < node.children.length) {
    const child = node.children[node.reported];
    child.reportChildren();
    if (!child.isFinished) return;
    node.reported++;
    child.report();
  }
}

/**
 * Emits `test:start` for the node, and first for its ancestors that have had none.
 * @param {TestNode} node
 */
function open(node) {
  if (node.isOpened || node.parent === undefined) return;
  node.isOpened = true;
  open(node.parent);
  node.root.emit('test:start', identify(node));
}

/** @param {TestNode} node */
function announceOutcome(node) {
  const { root, nesting, location, children } = node;
  open(node);
  if (children.length > 0) {
    root.emit('test:plan', { __proto__: null, nesting: nesting + 1, count: children.length, ...location });
  }
  const data = describeOutcome(node);
  if (data.details.classname) data.classname = data.details.classname;
  root.emitOutcome(node.passed ? 'test:pass' : 'test:fail', data);
  for (const message of node.diagnostics) announceDiagnostic(node, message);
}

/** @type {(node: TestNode, message: unknown) => void} */
function announceDiagnostic({ root, nesting, location }, message) {
  root.emit('test:diagnostic', { __proto__: null, nesting, message, level: 'info', ...location });
}

module.exports = { announce, announceDiagnostic, announceLog, announceOutcome, reportInOrder };
