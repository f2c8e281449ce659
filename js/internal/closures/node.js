// A node stands for one object, function or symbol in a graph that is sent between isolates.

const { KINDS } = require('internal/closures/kinds');

/** @typedef {import('internal/closures/kinds').Kind} Kind */
/** @typedef {InstanceType<typeof import('internal/closures/snapshot').Snapshot>} Snapshot */

/**
 * Who owns a copy. A task must not change a copy that the `caller` owns. The `task` owns its arguments. A task may
 * change the state of a `package`, and all that the state leads to, as it could if its isolate had loaded the package.
 * @typedef {'caller' | 'task' | 'package'} Owner
 */

/** The `changedAt` of an outgoing node whose value has to be read before it is sent. Collectors are numbered from 1. */
const UNREAD = 0;

let walkCount = 0;

class Node {
  /** @type {Kind} */
  kind = KINDS.Object;
  /** @type {Snapshot | undefined} */
  snapshot;
  /**
   * A table has this and no snapshot.
   * @type {InstanceType<typeof import('internal/closures/table').Table> | undefined}
   */
  table;
  /** @type {any[]} What the kind's `contents` gave for the value. */
  contents = [];
  /** @type {this[]} The nodes of the objects, functions and symbols that the value holds. */
  children = [];
  /** @type {Owner} */
  owner = 'caller';
  /** The number of the last walk that reached this node. */
  lastWalk = 0;
  /** @type {this | undefined} The node from which the last walk reached this one. */
  parent;

  /** @param {any} value */
  constructor(value) {
    this.value = value;
  }
}

/**
 * Visits each node that can be reached from the roots, nearest first, and returns those nodes.
 * @template {Node} T
 * @param {T[]} roots
 * @param {(node: T) => boolean} visit May change the node's children. Returns whether to visit the children.
 */
function walk(roots, visit) {
  const number = ++walkCount;
  /** @type {T[]} */
  const reached = [];
  /** @type {(node: T, parent: T | undefined) => void} */
  const reach = (node, parent) => {
    if (node.lastWalk === number) return;
    node.lastWalk = number;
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

/** @type {<T extends Node>(node: T | undefined) => T[]} The path of the last walk, from the node up to its root. */
function ancestorsOf(node) {
  const ancestors = [];
  for (let next = node; next !== undefined; next = next.parent) ancestors.push(next);
  return ancestors;
}

module.exports = { Node, UNREAD, ancestorsOf, walk };
