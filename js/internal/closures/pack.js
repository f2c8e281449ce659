// Writes values, with their classes and closures, as a packet that the structured clone can take to another isolate.
//
// What is new or has changed is in the packet itself. What has been the same for two tasks goes into a parcel, which
// is serialised once, and which each isolate of the pool reads once.

const { Collection } = require('internal/closures/collect');
const { CLOSURE } = require('internal/closures/function_kinds');
const { CannotCopy, invalidTask } = require('internal/closures/kinds');
const { describePath } = require('internal/closures/node');
const { Parcel } = require('internal/closures/parcel');
const { REFERENCE } = require('internal/closures/references');

const binding = internalBinding('closures');

/** @typedef {InstanceType<typeof import('internal/closures/collect').OutgoingNode>} OutgoingNode */
/** @typedef {InstanceType<typeof import('internal/closures/site').Site>} Site */
/** @typedef {InstanceType<typeof import('internal/closures/patches').Patch>} Patch */
/** @typedef {import('internal/closures/libraries').Import} Import */

/** @typedef {[index: number, parcel?: string]} Link To a node in the same list, or in the parcel of this name. */

/**
 * @typedef {object} Packet
 * @property {any[][]} nodes
 * @property {InstanceType<typeof Parcel>[]} parcels
 * @property {Link} [values] To a list: a task's arguments, or its result alone.
 * @property {Link} [fn]
 * @property {Link[]} patches
 * @property {Link[]} homes The values that stand for the caller's if they come back in the result.
 */

/**
 * @typedef {object} Order
 * @property {unknown[]} values
 * @property {Function} [fn]
 * @property {Site} [site] Of `fn`, or of the function that it is bound to.
 * @property {Patch[]} [patches] All that there are.
 * @property {string} [target] For `go.module`: the module's URL.
 * @property {Map<unknown, number>} [homes] For a result.
 */

/** Less than this is not worth a parcel. A function counts for as much, since its copy should stay optimised. */
const LEAST_WEIGHT = 128;
/** What a task needs is packed afresh if it is spread over more parcels than this. */
const MAX_PARCELS = 16;

/**
 * @param {Order} order
 * @returns {{ packet: Packet, imports: Import[], homes: unknown[] }} The imports must be loaded before it is unpacked.
 */
function pack(order) {
  for (;;) {
    const collection = new Collection(order);
    /** @type {Map<OutgoingNode, Patch>} */
    const patches = new Map();
    try {
      return write(collection, order, patches);
    } catch (error) {
      if (!(error instanceof CannotCopy)) throw error;
      if (!findAnotherWay(collection, patches)) throw refusal(error, collection, order, patches);
    }
  }
}

/** @type {(collection: InstanceType<typeof Collection>, order: Order, patches: Map<OutgoingNode, Patch>) => ReturnType<typeof pack>} */
function write(collection, order, patches) {
  const values = order.values.length > 0 ? collection.handedOver(order.values) : undefined;
  const fn = order.fn && collection.called(order.fn);
  /** @type {Import[]} */
  const imports = [];
  // The functions of a patch may use other patches.
  for (let count = -1; count !== patches.size;) {
    count = patches.size;
    const closures = collection.search([fn, values, ...patches.keys()].filter((node) => node !== undefined));
    const loaded = collection.nodes.filter((node) => node.kind === REFERENCE && node.export !== undefined);
    for (const { export: found } of loaded) {
      if (found) imports.push(...collection.planFor(found.module.library).imports, found.module.load);
    }
    for (const patch of order.patches ?? []) {
      const isNamed = closures.some(([closure, site]) => patch.isUsedBy(site, closure));
      const isForLibraries = loaded.length > 0 && patch.isFunction && !patch.library?.isPackage && !patch.isLeftOut;
      if (!isNamed && !isForLibraries) continue;
      const polyfills = patch.polyfills();
      imports.push(...polyfills);
      if (polyfills.length === 0) patches.set(collection.captured(patch.record), Object.assign(patch, { isNamed }));
    }
  }

  const { nodes } = collection;
  spreadChanges(nodes, collection.number);
  const parcels = seal(nodes, collection.number);
  const homes = order.homes === undefined ? nodes.filter((node) => node.hasIdentity) : [];
  const packet = {
    nodes: describeAll(nodes.filter((node) => node.parcel === undefined)),
    parcels,
    values: values && linkTo(values),
    fn: fn && linkTo(fn),
    patches: [...patches.keys()].map(linkTo),
    homes: homes.map(linkTo),
  };
  const unique = new Map(imports.map((load) => [load.join(), load]));
  return { packet, imports: [...unique.values()], homes: homes.map((node) => node.value) };
}

/** @type {(nodes: OutgoingNode[], now: number) => void} A node's copy is out of date once any of its parts' is. */
function spreadChanges(nodes, now) {
  const outdated = nodes.filter(
    (node) => node.changedAt < now && node.children.some((it) => it.changedAt > node.changedAt),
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

/** @type {(nodes: OutgoingNode[], now: number) => InstanceType<typeof Parcel>[]} Gives the parcels that they are in. */
function seal(nodes, now) {
  /** @type {Set<InstanceType<typeof Parcel>>} */
  const parcels = new Set();
  /** @type {OutgoingNode[]} */
  const unchanged = [];
  for (const node of nodes) {
    if (node.parcel !== undefined) parcels.add(node.parcel);
    else if (node.changedAt < now) unchanged.push(node);
  }
  if (parcels.size >= MAX_PARCELS) {
    for (const node of nodes) Object.assign(node, { parcel: undefined, changedAt: now });
    return [];
  }
  const weight = unchanged.reduce((sum, node) => sum + weightOf(node), 0);
  if (weight >= LEAST_WEIGHT) {
    const parcel = new Parcel(...binding.share(describeAll(unchanged)), weight);
    for (const node of unchanged) node.parcel = parcel;
    parcels.add(parcel);
  }
  return [...parcels];
}

/** @param {OutgoingNode} node */
function weightOf({ kind, contents, snapshot, table }) {
  if (table !== undefined) return table.slots.length;
  const bytes = snapshot?.bytes?.length ?? (kind.name === 'long string' ? contents[0].length : 0);
  return (kind === CLOSURE ? LEAST_WEIGHT : 1) + contents.length + 2 * (snapshot?.keys.length ?? 0) + (bytes >> 3);
}

/** @param {OutgoingNode[]} nodes None is in a parcel. */
function describeAll(nodes) {
  nodes.forEach((node, index) => (node.index = index));
  return nodes.map((node) => {
    let next = 0;
    // The children are in the order in which `describe` meets them.
    return node.describe(() => linkTo(node.children[next++]));
  });
}

/** @type {(node: OutgoingNode) => Link} */
function linkTo({ index, parcel }) {
  return parcel === undefined ? [index] : [index, parcel.name];
}

/** @type {(node: OutgoingNode | undefined) => OutgoingNode[]} From the node up to its root. */
function ancestorsOf(node) {
  const ancestors = [];
  for (let next = node; next !== undefined; next = next.parent) ancestors.push(next);
  return ancestors;
}

/**
 * After a part could not be copied: has the library that it belongs to loaded instead, or drops a needless patch.
 * @type {(collection: InstanceType<typeof Collection>, patches: Map<OutgoingNode, Patch>) => boolean}
 */
function findAnotherWay(collection, patches) {
  for (const node of ancestorsOf(collection.current)) {
    const library = node.export?.module.library;
    if (library !== undefined && !library.resistsCopying && collection.planFor(library).mayBeLoaded) {
      return (library.resistsCopying = true);
    }
    const patch = patches.get(node);
    if (patch !== undefined && !patch.isNamed) return (patch.isLeftOut = true);
  }
  return false;
}

/** @type {(error: Error, collection: InstanceType<typeof Collection>, order: Order, patches: Map<OutgoingNode, Patch>) => Error} */
function refusal(error, collection, order, patches) {
  const ancestors = ancestorsOf(collection.current);
  const isResult = order.homes !== undefined;
  /** @param {any} root */
  const nameRoot = (root) => (root.value === order.fn ? 'its function' : (patches.get(root)?.name ?? 'arguments'));
  const subject = describePath(ancestors[0], nameRoot).replace('.descriptor.value', '');
  if (isResult) {
    const problem = `${subject.replace('arguments[0]', 'result')} ${error.message}`;
    return invalidTask(
      `The task's result cannot be sent back: ${problem}. Return only the data that the caller needs.`,
    );
  }
  const libraries = ancestors.flatMap((node) => node.export?.module.library ?? []);
  const obstacle = libraries.map((library) => collection.planFor(library).obstacle).find(Boolean);
  const patch = patches.get(ancestors[ancestors.length - 1]);
  let advice = 'Create it inside the task, or copy what the task needs from it into a constant, and use that.';
  if (/^(?:uses|has)/.test(error.message)) {
    advice = 'Read what the task needs into a constant outside it, and use that.';
  }
  if (/^is a Promise/.test(error.message)) advice = 'Await it first, and use its value.';
  if (patch !== undefined) {
    advice = `It is reached through the patched ${patch.name}. Undo that patch before calling go.`;
  }
  if (obstacle !== undefined) {
    advice =
      `Nor can ${obstacle.library.name} be loaded again, since ${obstacle.module.filename}:${obstacle.line} may have ` +
      `configured it. Make that call inside the task too, or move it to the top level of a module of its own.`;
  }
  return invalidTask(`This function cannot run as a task: ${subject} ${error.message}. ${advice}`);
}

module.exports = { pack };
