// Makes the values of a packet again, and finds out later whether a task has changed those that it captured.

const { CLASS_PROTOTYPE, COPIED_FUNCTION } = require('internal/closures/function_kinds');
const { KINDS, builtinClassOf } = require('internal/closures/kinds');
const { Node, describePath, stepByKey, walk } = require('internal/closures/node');
const { Snapshot, toDescriptor } = require('internal/closures/snapshot');
const { TABLE, received } = require('internal/closures/table_kinds');

// It defines a kind.
require('internal/closures/references');

const binding = internalBinding('closures');

/** @typedef {import('internal/closures/pack').Link} Link */
/** @typedef {import('internal/closures/pack').Packet} Packet */
/** @typedef {{ descriptions: any[][], nodes: IncomingNode[] }} NodeList A node is made when something first refers to it. */

/** The isolate forgets all parcels when it has more than this many, or when they outweigh a task's by too much. */
const MAX_PARCELS = 256;
const SPARE_WEIGHT = 1 << 18;
const WEIGHT_FACTOR = 4;

/** @type {Map<string, NodeList>} By name. Their nodes refer to one another, so they are forgotten only together. */
const parcels = new Map();
let totalWeight = 0;

function forgetParcels() {
  parcels.clear();
  totalWeight = 0;
}

class IncomingNode extends Node {
  /** @type {import('internal/closures/collect').Owner} */
  owner = 'caller';
}

class Unpacker {
  /** @type {[IncomingNode, any[], NodeList][]} The nodes that have been made here, and are still empty. */
  #unfilled = [];
  #own;
  #homes;

  /** @param {Packet} packet @param {unknown[]} [homes] For a result: what its task's packet gave as such. */
  constructor(packet, homes = []) {
    /** @type {NodeList} */
    this.#own = { descriptions: packet.nodes, nodes: [] };
    this.#homes = homes;
    const weight = packet.parcels.reduce((sum, parcel) => sum + parcel.weight, 0);
    const isFull = parcels.size > MAX_PARCELS || totalWeight > WEIGHT_FACTOR * weight + SPARE_WEIGHT;
    if (isFull && packet.parcels.some(({ name }) => !parcels.has(name))) forgetParcels();
    for (const { name, message, weight: added } of packet.parcels) {
      if (parcels.has(name)) continue;
      parcels.set(name, { descriptions: binding.readShared(message), nodes: [] });
      totalWeight += added;
    }
  }

  /** @type {(link: Link, list?: NodeList) => IncomingNode} It stays empty until `finish`. */
  node([index, name], from = this.#own) {
    const list = name === undefined ? from : /** @type {NodeList} */ (parcels.get(name));
    if (list.nodes[index] !== undefined) return list.nodes[index];
    const description = list.descriptions[index];
    const [kindName, owner, contents, bytes] = description;
    const node = new IncomingNode(undefined);
    if (kindName === 'home') {
      node.value = this.#homes[contents[0]];
    } else {
      node.kind = KINDS[kindName];
      node.owner = owner;
      node.value = node.kind.create(contents, (part) => (isLink(part) ? this.node(part, list).value : part), bytes);
      if (!node.kind.isCloned) this.#unfilled.push([node, description, list]);
    }
    list.descriptions[index] = [];
    return (list.nodes[index] = node);
  }

  /** @param {boolean} watches Whether to take the snapshots that `findChange` needs. */
  finish(watches) {
    try {
      for (const [node, description, list] of this.#unfilled) this.#fill(node, description, list);
      if (watches) for (const [node] of this.#unfilled) takeSnapshot(node);
    } catch (error) {
      forgetParcels();
      throw error;
    }
  }

  /** @type {(node: IncomingNode, description: any[], list: NodeList) => void} */
  #fill(node, description, list) {
    const [, , contents, , prototype, keys, values, attributes, setters, privates, integrity] = description;
    const { kind, value } = node;
    /** @param {any} part */
    const resolve = (part) => {
      if (!isLink(part)) return part;
      const child = this.node(part, list);
      node.children.push(child);
      return child.value;
    };
    for (let index = 0; index < contents.length; index++) {
      if (isLink(contents[index])) contents[index] = resolve(contents[index]);
    }
    node.contents = contents;
    kind.fill?.(value, contents);
    if (kind.keys === undefined) return;

    const ownKeys = keys.map(resolve);
    if (kind === KINDS.Object && attributes === undefined && !ownKeys.includes('__proto__')) {
      for (let index = 0; index < ownKeys.length; index++) value[ownKeys[index]] = resolve(values[index]);
    } else {
      for (const key of kind.keys(value)) if (!ownKeys.includes(key)) delete value[key];
      ownKeys.forEach((/** @type {PropertyKey} */ key, /** @type {number} */ index) => {
        const present = Object.getOwnPropertyDescriptor(value, key);
        const part = isOwnMember(values[index]) ? (present?.value ?? present?.get) : resolve(values[index]);
        const setter = isOwnMember(setters?.[index]) ? present?.set : resolve(setters?.[index]);
        Object.defineProperty(value, key, toDescriptor(attributes?.[index], part, setter));
      });
    }
    if (prototype !== undefined) Object.setPrototypeOf(value, resolve(prototype));
    for (let index = 0; index < privates.length; index += 3) {
      binding.setPrivateField(resolve(privates[index]), privates[index + 1], value, resolve(privates[index + 2]));
    }
    if (integrity !== undefined) /** @type {any} */ (Object)[integrity](value);
  }
}

/** @type {(part: unknown) => part is Link} Any other part is a primitive. */
function isLink(part) {
  return typeof part === 'object' && part !== null;
}

/** @param {unknown} part */
function isOwnMember(part) {
  return Array.isArray(part) && part.length === 0;
}

/** @param {IncomingNode} node */
function takeSnapshot(node) {
  const { kind, value } = node;
  if (node.owner === 'caller' && kind === TABLE) node.table = received.get(value);
  if (node.owner !== 'caller' || (kind.keys === undefined && kind.bytes === undefined)) return;
  node.snapshot = new Snapshot(value, watchedKind(node));
  if (kind === KINDS.Array) node.contents = node.snapshot.contents;
}

const STATS_DATES = ['atime', 'mtime', 'ctime', 'birthtime'];

/** A `Stats` makes each of its dates a property when that is first read, which is no change. */
const WATCHED_STATS = {
  ...KINDS.Object,
  // The heir gets the property that reading makes.
  contents: (/** @type {object} */ stats) => STATS_DATES.map((key) => Number(Object.create(stats)[key])),
  keys: (/** @type {object} */ stats) => Reflect.ownKeys(stats).filter((key) => !STATS_DATES.includes(key.toString())),
};

/** @param {IncomingNode} node */
function watchedKind({ kind, value }) {
  if (typeof value === 'function') return COPIED_FUNCTION;
  if (kind === CLASS_PROTOTYPE) return KINDS.Object;
  return kind === KINDS.Object && builtinClassOf(Object.getPrototypeOf(value)).endsWith('Stats') ? WATCHED_STATS : kind;
}

/**
 * @param {IncomingNode[]} roots
 * @param {(root: any) => string} nameRoot
 * @returns {string | undefined} Names a captured value that is no longer as it came. Later tasks then get a new copy.
 */
function findChange(roots, nameRoot) {
  /** @type {IncomingNode | undefined} */
  let changed;
  walk(roots, (node) => {
    const { snapshot } = node;
    // Every search with a global or sticky expression moves it on, and no caller waits for that.
    if (node.kind === KINDS.RegExp && snapshot !== undefined) Reflect.set(node.value, 'lastIndex', snapshot.values[0]);
    if ((node.table ?? snapshot)?.isCurrent() === false) changed ??= node;
    return node.owner !== 'package' && changed === undefined;
  });
  if (changed === undefined) return undefined;
  forgetParcels();
  return describePath(changed, nameRoot, changedProperty(changed));
}

/** @param {IncomingNode} node */
function changedProperty({ snapshot, value, kind }) {
  if (snapshot === undefined || kind.keys === undefined) return '';
  const present = (/** @type {PropertyKey} */ key) => Object.getOwnPropertyDescriptor(value, key) ?? {};
  const key =
    snapshot.keys.find((it, index) => !Object.is(present(it).get ?? present(it).value, snapshot.values[index])) ??
    kind.keys(value).find((it) => !snapshot.keys.includes(it));
  return key === undefined ? '' : stepByKey(key);
}

module.exports = { IncomingNode, Unpacker, findChange };
