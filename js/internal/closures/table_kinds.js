// How a table is sent, and how an object that is in a table keeps its identity when a task captures it too.

const { defineKind } = require('internal/closures/kinds');
const { Table } = require('internal/closures/table');

/** @typedef {InstanceType<typeof import('internal/closures/collect').OutgoingNode>} OutgoingNode */

/** @type {WeakMap<object, InstanceType<typeof Table>>} Those that have been received, by their collections. */
const received = new WeakMap();

/** Its contents are what `Table.encode` gives. The first is sent as it is. */
const TABLE = defineKind('table', {
  create([encoded], resolve) {
    const table = Table.decode(resolve(encoded));
    received.set(table.objects[0], table);
    return table.objects[0];
  },
  fill: (collection, [encoded, ...outside]) => received.get(collection)?.fill(encoded, outside),
});

/** Its contents are a table's collection, and an index into that table's objects. */
const TABLE_MEMBER = defineKind('table member', {
  create: ([collection, index], resolve) => received.get(resolve(collection))?.objects[index],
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
 * @returns {boolean} Whether any must be read again.
 */
function assignToTables(nodes) {
  const tables = nodes.filter((node) => node.table !== undefined);
  for (const [index, node] of tables.entries()) {
    const table = /** @type {InstanceType<typeof Table>} */ (node.table);
    const earlier = tables.slice(0, index).find((other) => other.table !== undefined && overlap(other.table, table));
    if (earlier === undefined) continue;
    if (!earlier.table?.indexes.has(node.value)) {
      earlier.joined = [...earlier.joined, node.value];
      earlier.changedAt = 0;
    } else {
      Object.assign(node, { container: earlier, changedAt: 0 });
    }
    return true;
  }
  let hasChanged = false;
  for (const node of nodes) {
    if (node.isHandedOver || node.table !== undefined || (tables.length === 0 && node.container === undefined)) {
      continue;
    }
    const container = tables.find(({ table }) => table?.indexes.has(node.value));
    if (container === node.container && container?.table?.indexes.get(node.value) === (container && node.contents[1])) {
      continue;
    }
    Object.assign(node, { container, changedAt: 0 });
    hasChanged = true;
  }
  return hasChanged;
}

module.exports = { TABLE, TABLE_MEMBER, assignToTables, received };
