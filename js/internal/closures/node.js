// One value of a graph that is being sent to another isolate, or has come from one.

const { CLOSURE, TASK_FUNCTION, describeVariable } = require('internal/closures/function_kinds');
const { KINDS } = require('internal/closures/kinds');

/** @typedef {import('internal/closures/kinds').Kind} Kind */
/** @typedef {InstanceType<typeof import('internal/closures/snapshot').Snapshot>} Snapshot */

let lastWalk = 0;

class Node {
  /** @type {Kind} */
  kind = KINDS.Object;
  /** @type {Snapshot | undefined} */
  snapshot;
  /** @type {InstanceType<typeof import('internal/closures/table').Table> | undefined} In place of a snapshot. */
  table;
  /** @type {any[]} As its kind reads them. */
  contents = [];
  /** @type {this[]} The nodes of its parts. */
  children = [];
  /** The last walk to reach it, and the node that it came from. */
  walk = 0;
  /** @type {this | undefined} */
  parent;

  /** @param {any} value */
  constructor(value) {
    this.value = value;
  }
}

/**
 * Visits each node that can be reached from the roots, nearest first, and returns them.
 * @template {Node} T
 * @param {T[]} roots
 * @param {(node: T) => boolean} visit May change the node's children. Returns whether to go on to them.
 */
function walk(roots, visit) {
  const number = ++lastWalk;
  /** @type {T[]} */
  const reached = [];
  /** @type {(node: T, parent: T | undefined) => void} */
  const reach = (node, parent) => {
    if (node.walk === number) return;
    node.walk = number;
    node.parent = parent;
    reached.push(node);
  };
  for (const root of roots) reach(root, undefined);
  for (let index = 0; index < reached.length; index++) {
    const node = reached[index];
    if (!visit(node)) continue;
    for (const child of node.children) reach(child, node);
  }
  return reached;
}

/**
 * Says how the last walk reached a node, as in `'config.db', which connect uses,`.
 * @param {Node} node
 * @param {(root: Node) => string} nameRoot
 * @param {string} [path] From the node on.
 * @returns {string}
 */
function describePath(node, nameRoot, path = '') {
  const { parent } = node;
  if (parent === undefined) return path === '' ? nameRoot(node) : `'${nameRoot(node)}${path}'`;
  const variable =
    parent.kind === CLOSURE || parent.kind === TASK_FUNCTION
      ? describeVariable(parent.contents, node.value)
      : undefined;
  if (variable === undefined) return describePath(parent, nameRoot, stepTo(parent, node.value) + path);
  const name = `'${`${variable}${path}`.replace(/^\./, '')}'`;
  return parent.parent === undefined ? name : `${name}, which ${parent.value.name || 'a function that it calls'} uses,`;
}

/** @type {(holder: Node, value: unknown) => string} */
function stepTo({ snapshot, kind, contents }, value) {
  const { keys = [], values = [], privates = [], prototype = undefined } = snapshot ?? {};
  if (values.includes(value)) return stepByKey(keys[values.indexOf(value)]);
  if (privates.indexOf(value) % 3 === 2) return `.${privates[privates.indexOf(value) - 1]}`;
  if (kind === KINDS.Array && contents.includes(value)) return `[${contents.indexOf(value)}]`;
  if (prototype === value) return '.__proto__';
  return kind === KINDS.view ? '' : '[…]';
}

/** @param {PropertyKey} key */
function stepByKey(key) {
  return /^[\p{ID_Start}$_][\p{ID_Continue}$]*$/u.test(key.toString()) ? `.${key.toString()}` : `[${key.toString()}]`;
}

module.exports = { Node, describePath, stepByKey, walk };
