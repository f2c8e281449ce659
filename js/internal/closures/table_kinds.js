// How a table is sent, and how an object that is in a table keeps its identity when a task captures it too.

const { defineKind } = require('internal/closures/kinds');
const { UNREAD } = require('internal/closures/node');
const { Table } = require('internal/closures/table');

/** @typedef {InstanceType<typeof import('internal/closures/outgoing_node').OutgoingNode>} OutgoingNode */

/**
 * The tables that this isolate has unpacked, by their collections.
 * @type {WeakMap<object, InstanceType<typeof Table>>}
 */
const receivedTables = new WeakMap();

/** A table's contents are what `Table.encode` gives: an `EncodedTable`, and then the values outside the table. */
const TABLE = defineKind('table', {
  create([encoded], resolve) {
    const table = Table.decode(resolve(encoded));
    receivedTables.set(table.objects[0], table);
    return table.objects[0];
  },
  fill: (collection, [encoded, ...outside]) => receivedTables.get(collection)?.fill(encoded, outside),
});

/** One object of a table. Its contents are the table's collection, and an index into the table's objects. */
const TABLE_MEMBER = defineKind('table member', {
  create: ([collection, index], resolve) => receivedTables.get(resolve(collection))?.objects[index],
});

/** @type {WeakMap<object, WeakSet<object>>} For a table: others that have no object in common with it. */
const disjoint = new WeakMap();

/** @type {(table: InstanceType<typeof Table>, other: InstanceType<typeof Table>) => boolean} */
function overlap(table, other) {
  if (disjoint.get(table)?.has(other)) return false;
  if (other.objects.some((object) => table.indexes.has(object))) return true;
  disjoint.set(table, (disjoint.get(table) ?? new WeakSet()).add(other));
  return false;
}

/**
 * Makes sure that no object is sent twice: tables that overlap are joined, and an object that is in one of the tables
 * is sent as its member.
 * @param {OutgoingNode[]} nodes All that are to be sent.
 * @returns {boolean} Whether any node must be read again.
 */
function assignToTables(nodes) {
  const tables = nodes.filter((node) => node.table !== undefined);
  return joinOverlappingPair(tables) || updateMembers(nodes, tables);
}

/** @type {(tables: OutgoingNode[]) => boolean} Joins the first two tables that overlap. Returns whether any do. */
function joinOverlappingPair(tables) {
  for (const [index, node] of tables.entries()) {
    const table = /** @type {InstanceType<typeof Table>} */ (node.table);
    const earlier = tables.slice(0, index).find((other) => other.table !== undefined && overlap(other.table, table));
    if (earlier === undefined) continue;
    if (earlier.table?.indexes.has(node.value)) {
      node.container = earlier;
      node.changedAt = UNREAD;
    } else {
      // Once the earlier table has been read again, it has this collection, which then becomes its member.
      earlier.joined = [...earlier.joined, node.value];
      earlier.changedAt = UNREAD;
    }
    return true;
  }
  return false;
}

/**
 * Sets each node's `container` to the table that has its value, if any. Returns whether any node must be read again.
 * @type {(nodes: OutgoingNode[], tables: OutgoingNode[]) => boolean}
 */
function updateMembers(nodes, tables) {
  let hasChanged = false;
  for (const node of nodes) {
    if (node.isHandedOver || node.table !== undefined) continue;
    if (tables.length === 0 && node.container === undefined) continue;
    const container = tables.find(({ table }) => table?.indexes.has(node.value));
    // A member's contents have its index, which may change when its table is read again.
    const hasMoved = container !== undefined && container.table?.indexes.get(node.value) !== node.contents[1];
    if (container === node.container && !hasMoved) continue;
    node.container = container;
    node.changedAt = UNREAD;
    hasChanged = true;
  }
  return hasChanged;
}

module.exports = { TABLE, TABLE_MEMBER, assignToTables, receivedTables };
