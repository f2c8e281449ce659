// Decides which nodes go into a parcel and which into the packet itself, and writes the descriptions for both.

const { encodeDescription } = require('internal/closures/description');
const { CLOSURE } = require('internal/closures/function_kinds');
const { KINDS } = require('internal/closures/kinds');
const { Parcel } = require('internal/closures/parcel');

const binding = internalBinding('closures');

/** @typedef {InstanceType<typeof import('internal/closures/outgoing_node').OutgoingNode>} OutgoingNode */
/** @typedef {import('internal/closures/description').Link} Link */

/** Nodes that weigh less get no parcel. One closure weighs this much, since its copy should stay optimised. */
const MIN_PARCEL_WEIGHT = 128;
/** A task's nodes are all taken out of their parcels once they are spread over this many. */
const MAX_PARCELS = 16;

/**
 * Puts the nodes that have not changed since an earlier packet, and are in no parcel yet, into a new parcel.
 * @param {OutgoingNode[]} nodes All the nodes of a packet.
 * @param {number} now The number of the packet's collector.
 * @returns {InstanceType<typeof Parcel>[]} The parcels that the packet needs.
 */
function assignParcels(nodes, now) {
  spreadChanges(nodes, now);
  /** @type {Set<InstanceType<typeof Parcel>>} */
  const parcels = new Set();
  /** @type {OutgoingNode[]} */
  const unchanged = [];
  for (const node of nodes) {
    if (node.parcel !== undefined) parcels.add(node.parcel);
    else if (node.changedAt < now) unchanged.push(node);
  }
  if (parcels.size >= MAX_PARCELS) {
    for (const node of nodes) {
      node.parcel = undefined;
      node.changedAt = now;
    }
    return [];
  }
  const weight = unchanged.reduce((sum, node) => sum + weightOf(node), 0);
  if (weight >= MIN_PARCEL_WEIGHT) {
    const [message, name] = binding.share(describeAll(unchanged));
    const parcel = new Parcel(message, name, weight);
    for (const node of unchanged) node.parcel = parcel;
    parcels.add(parcel);
  }
  return [...parcels];
}

/** @type {(nodes: OutgoingNode[], now: number) => void} Marks as changed each node that leads to a changed one. */
function spreadChanges(nodes, now) {
  const outdated = nodes.filter(
    (node) => node.changedAt < now && node.children.some((child) => child.changedAt > node.changedAt),
  );
  if (outdated.length === 0) return;
  /** @type {Map<OutgoingNode, OutgoingNode[]>} */
  const holders = new Map(nodes.map((node) => [node, []]));
  for (const node of nodes) for (const child of node.children) holders.get(child)?.push(node);
  for (const node of outdated) {
    if (node.changedAt === now) continue;
    node.changedAt = now;
    node.parcel = undefined;
    for (const holder of holders.get(node) ?? []) outdated.push(holder);
  }
}

/** @type {(node: OutgoingNode) => number} About how many values the node holds. Eight bytes count as one. */
function weightOf({ kind, contents, snapshot, table }) {
  if (table !== undefined) return table.slots.length;
  const bytes = snapshot?.bytes?.length ?? (kind === KINDS['long string'] ? contents[0].length : 0);
  const ownWeight = kind === CLOSURE ? MIN_PARCEL_WEIGHT : 1;
  const propertyCount = snapshot?.keys.length ?? 0;
  return ownWeight + contents.length + 2 * propertyCount + (bytes >> 3);
}

/** @type {(nodes: OutgoingNode[]) => unknown[][]} Numbers and describes nodes that are in no parcel yet. */
function describeAll(nodes) {
  for (let index = 0; index < nodes.length; index++) nodes[index].index = index;
  return nodes.map((node) => {
    let next = 0;
    // The children are in the order in which `describe` meets them.
    return encodeDescription(node.describe(() => linkTo(node.children[next++])));
  });
}

/** @type {(node: OutgoingNode) => Link} */
function linkTo({ index, parcel }) {
  return parcel === undefined ? [index] : [index, parcel.name];
}

module.exports = { assignParcels, describeAll, linkTo };
