// Makes the values of a packet again, and keeps the values of its parcels for later packets.
//
// Values may refer to one another in cycles, so each is first created empty, and is filled afterwards.

const { watchForChanges } = require('internal/closures/changes');
const { decodeDescription, isLink, isOwnMemberMark } = require('internal/closures/description');
const { KINDS } = require('internal/closures/kinds');
const { Node } = require('internal/closures/node');
const { HOME } = require('internal/closures/references');
const { toDescriptor } = require('internal/closures/snapshot');

// These modules add their kinds to `KINDS`.
require('internal/closures/function_kinds');
require('internal/closures/table_kinds');

const binding = internalBinding('closures');

/** @typedef {import('internal/closures/description').Description} Description */
/** @typedef {import('internal/closures/description').Link} Link */
/** @typedef {import('internal/closures/pack').Packet} Packet */
/** @typedef {InstanceType<typeof Node>} IncomingNode */

/**
 * @typedef {object} NodeList The nodes of a packet or of a parcel.
 * @property {unknown[][]} descriptions Encoded. Each is dropped once its node has been made.
 * @property {IncomingNode[]} nodes Each is made when something first refers to it.
 */

// A packet that brings a new parcel makes the isolate forget all the others if there are more than `MAX_PARCELS`, or if
// they weigh more than `WEIGHT_FACTOR` times the packet's parcels, plus `SPARE_WEIGHT`.
const MAX_PARCELS = 256;
const SPARE_WEIGHT = 1 << 18;
const WEIGHT_FACTOR = 4;

/** @type {Map<string, NodeList>} By name. Parcels link to one another, so they are forgotten only all at once. */
const parcels = new Map();
let totalWeight = 0;

function forgetParcels() {
  parcels.clear();
  totalWeight = 0;
}

/** @param {Packet['parcels']} needed Those that this isolate does not have yet are read. */
function readParcels(needed) {
  const neededWeight = needed.reduce((sum, parcel) => sum + parcel.weight, 0);
  const isFull = parcels.size > MAX_PARCELS || totalWeight > WEIGHT_FACTOR * neededWeight + SPARE_WEIGHT;
  if (isFull && needed.some(({ name }) => !parcels.has(name))) forgetParcels();
  for (const { name, message, weight } of needed) {
    if (parcels.has(name)) continue;
    parcels.set(name, { descriptions: binding.readShared(message), nodes: [] });
    totalWeight += weight;
  }
}

/** Unpacks one packet. Call `node` for each link that is wanted, and then `finish`. */
class Unpacker {
  /** @type {{ node: IncomingNode, description: Description, list: NodeList }[]} The nodes that `finish` has to fill. */
  #created = [];
  /** @type {NodeList} */
  #packetNodes;
  #homes;

  /**
   * @param {Packet} packet
   * @param {unknown[]} [homes] For a result: the `homes` that `pack` returned for its task.
   */
  constructor(packet, homes = []) {
    this.#packetNodes = { descriptions: packet.nodes, nodes: [] };
    this.#homes = homes;
    readParcels(packet.parcels);
  }

  /**
   * Gives the node that a link points to. The value of a new node stays empty until `finish`.
   * @param {Link} link
   * @param {NodeList} from The list in which the link was found.
   * @returns {IncomingNode}
   */
  node([index, parcelName], from = this.#packetNodes) {
    const list = parcelName === undefined ? from : /** @type {NodeList} */ (parcels.get(parcelName));
    if (list.nodes[index] !== undefined) return list.nodes[index];
    const description = decodeDescription(list.descriptions[index]);
    const { contents, bytes } = description;
    const node = new Node(undefined);
    if (description.kind === HOME.name) {
      node.value = this.#homes[contents[0]];
    } else {
      /** @param {unknown} part */
      const resolve = (part) => (isLink(part) ? this.node(part, list).value : part);
      node.kind = KINDS[description.kind];
      node.owner = description.owner;
      node.value = node.kind.create(contents, resolve, /** @type {Uint8Array} */ (bytes));
      if (!node.kind.isCloned) this.#created.push({ node, description, list });
    }
    list.descriptions[index] = [];
    list.nodes[index] = node;
    return node;
  }

  /** @param {{ watch: boolean }} options `watch` takes the snapshots that `findChange` needs. */
  finish({ watch }) {
    try {
      // Filling a node creates its children, which join the end of the list.
      for (const { node, description, list } of this.#created) this.#fill(node, description, list);
      if (watch) for (const { node } of this.#created) watchForChanges(node);
    } catch (error) {
      // Later packets must not get half-filled values.
      forgetParcels();
      throw error;
    }
  }

  /** @type {(node: IncomingNode, description: Description, list: NodeList) => void} */
  #fill(node, description, list) {
    const { contents, prototype, privates = [], integrity } = description;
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

    setProperties(node, description, resolve);
    if (prototype !== undefined) Object.setPrototypeOf(value, resolve(prototype));
    for (let index = 0; index < privates.length; index += 3) {
      binding.setPrivateField(resolve(privates[index]), privates[index + 1], value, resolve(privates[index + 2]));
    }
    if (integrity !== undefined) /** @type {any} */ (Object)[integrity](value);
  }
}

/** @type {(node: IncomingNode, description: Description, resolve: (part: unknown) => any) => void} */
function setProperties({ kind, value: object }, description, resolve) {
  const { values = [], attributes, setters } = description;
  const keys = description.keys?.map(resolve) ?? [];
  const canAssign = kind === KINDS.Object && attributes === undefined && !keys.includes('__proto__');
  if (canAssign) {
    for (let index = 0; index < keys.length; index++) object[keys[index]] = resolve(values[index]);
    return;
  }
  // Creating a function, a class or an error gives it properties that the original may have lost.
  for (const key of kind.keys?.(object) ?? []) if (!keys.includes(key)) delete object[key];
  keys.forEach((key, index) => {
    const present = Object.getOwnPropertyDescriptor(object, key);
    const valueOrGetter = isOwnMemberMark(values[index]) ? (present?.value ?? present?.get) : resolve(values[index]);
    const setter = isOwnMemberMark(setters?.[index]) ? present?.set : resolve(setters?.[index]);
    Object.defineProperty(object, key, toDescriptor(attributes?.[index], valueOrGetter, setter));
  });
}

module.exports = { Unpacker, forgetParcels };
