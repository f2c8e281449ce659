// Finds all that some values lead to, and decides how each part is to reach another isolate.
//
// The nodes of captured values last as long as their values, so that a later task finds out what has not changed.

const { LibraryPlan } = require('internal/closures/configuration');
const functions = require('internal/closures/function_kinds');
const { CannotCopy, KINDS, kindOfData } = require('internal/closures/kinds');
const { findExport, isBundledPackage, libraryAt, updateLibraries } = require('internal/closures/libraries');
const { Node, walk } = require('internal/closures/node');
const { findReplaced } = require('internal/closures/patches');
const { REFERENCE } = require('internal/closures/references');
const { scriptOf, siteOf } = require('internal/closures/site');
const { Snapshot } = require('internal/closures/snapshot');
const { findLazyGlobal, findStandard, indexStandardObjects } = require('internal/closures/standard');
const { Table, isWorthATable } = require('internal/closures/table');
const { TABLE, TABLE_MEMBER, assignToTables } = require('internal/closures/table_kinds');
const { filenameOf } = require('internal/modules/records');
const { isProxy } = require('internal/language/types');

const { hostKey } = internalBinding('extras');

/** @typedef {InstanceType<typeof import('internal/closures/site').Site>} Site */
/** @typedef {InstanceType<typeof import('internal/closures/libraries').Library>} Library */

/**
 * Whose a copy is. A task must not change what is its caller's. It may change a package's state, as it could if the
 * package were loaded in its isolate, and then also all that the state leads to.
 * @typedef {'caller' | 'task' | 'package'} Owner
 */

/** In a result: a function, prototype or symbol that came from the caller. Its contents are its number there. */
const HOME = /** @type {import('internal/closures/kinds').Kind} */ ({ name: 'home' });

/** In the place of a value: the method that evaluating the class puts there. */
const OWN_MEMBER = /** @type {unknown[]} */ ([]);

const COLLECTIONS = [KINDS.Object, KINDS.Array, KINDS.Map, KINDS.Set];

let lastCollection = 0;

class OutgoingNode extends Node {
  /** @type {import('internal/closures/libraries').Export | undefined} */
  export;
  /** The last collection in which it, or anything that it leads to, was found to have changed. */
  changedAt = 0;
  /** @type {InstanceType<typeof import('internal/closures/parcel').Parcel> | undefined} */
  parcel;
  /** Its place in its parcel, or else in the message that is being written. */
  index = 0;
  /** @type {Owner} */
  owner = 'caller';
  /** @type {OutgoingNode | undefined} The table that it is sent as a member of. */
  container;
  /** @type {object[]} For a table: other collections that share its records. */
  joined = [];
  /** @type {Site | undefined} For a closure. */
  site;
  /** It is the function of the task. If that is also among its own variables, it has a second node. */
  isCalled = false;

  /**
   * @param {any} value
   * @param {boolean} isPrototype
   * @param {boolean} isHandedOver It is data in an argument or a result, which the receiver owns.
   */
  constructor(value, isPrototype, isHandedOver) {
    super(value);
    this.isPrototype = isPrototype;
    this.isHandedOver = isHandedOver;
  }

  /** Whether a copy that comes back in a result stands for the original. */
  get hasIdentity() {
    return this.kind !== REFERENCE && !this.isCalled && (this.isPrototype || typeof this.value !== 'object');
  }

  /**
   * Its snapshot as a list, with each object and symbol in it replaced.
   * @param {(part: any, isPrototype: boolean) => unknown} replace
   */
  describe(replace) {
    const { kind, snapshot, value } = this;
    /** @type {(list: any[]) => any[]} */
    const replaceAll = (list) =>
      list.some(needsNode) ? list.map((it) => (needsNode(it) ? replace(it, false) : it)) : list;
    if (kind.isCloned) return [kind.name, this.owner, [value]];
    if (snapshot === undefined || kind.keys === undefined) {
      return [kind.name, this.owner, replaceAll(this.contents), snapshot?.bytes];
    }
    const { keys, prototype } = snapshot;
    /** @type {(part: any, index: number) => unknown} */
    const replaceProperty = (part, index) => {
      if (!needsNode(part)) return part;
      if (functions.isOwnMember(value, kind, keys[index], part)) return OWN_MEMBER;
      return replace(part, keys[index] === 'prototype' && typeof value === 'function');
    };
    return [
      kind.name,
      this.owner,
      replaceAll(this.contents),
      snapshot.bytes,
      prototype === kind.usualPrototype ? undefined : prototype && replace(prototype, true),
      replaceAll(keys),
      snapshot.values.map(replaceProperty),
      snapshot.attributes,
      snapshot.setters?.map(replaceProperty),
      replaceAll(snapshot.privates),
      snapshot.integrity,
    ];
  }
}

/** @param {unknown} value */
function needsNode(value) {
  return typeof value === 'object' ? value !== null : typeof value === 'function' || typeof value === 'symbol';
}

/** @type {WeakMap<object, OutgoingNode>} */
const capturedNodes = new WeakMap();
/** @type {Map<symbol, OutgoingNode>} Those of `Symbol.for`, which a WeakMap refuses. */
const registeredSymbols = new Map();
/** @type {Set<string>} The scripts in which a function has been met. */
const knownScripts = new Set();

/** @type {WeakMap<Site | object, Map<Library, InstanceType<typeof LibraryPlan>>>} */
let plansByTask = new WeakMap();

/** One search of the values that are to be sent. */
class Collection {
  number = ++lastCollection;
  /** @type {OutgoingNode[]} */
  nodes = [];
  /** @type {OutgoingNode | undefined} The node that is being read, which is to blame for an error. */
  current;

  /** @type {Map<unknown, OutgoingNode> | undefined} */
  #handedOver;
  #task;
  #target;
  #homes;

  /**
   * @param {import('internal/closures/pack').Order} order If it has no function, the classes and functions that a
   *   module exports are sent by name, since the receiver's code knows them from that module.
   */
  constructor({ site, target, homes }) {
    this.#task = site;
    this.#target = target;
    this.#homes = homes;
    if (!plansByTask.has(site ?? Collection)) noteLoadedModules();
    if (!plansByTask.has(site ?? Collection)) plansByTask.set(site ?? Collection, new Map());
  }

  /** @type {(value: any, isPrototype?: boolean) => OutgoingNode} */
  captured(value, isPrototype = false) {
    // A result's nodes are of no use to a later task.
    if (this.#homes !== undefined) return this.#temporary(value, isPrototype, false);
    const isRegistered = typeof value === 'symbol' && Symbol.keyFor(value) !== undefined;
    /** @type {WeakMap<any, OutgoingNode>} */
    const nodes = isRegistered ? registeredSymbols : capturedNodes;
    let node = nodes.get(value);
    if (node === undefined) nodes.set(value, (node = new OutgoingNode(value, isPrototype, false)));
    node.isPrototype ||= isPrototype;
    return node;
  }

  /** @param {Function} fn The function of the task. */
  called(fn) {
    return Object.assign(new OutgoingNode(fn, false, false), { isCalled: true });
  }

  /** @type {(value: any, isPrototype?: boolean) => OutgoingNode} For an argument or a result. */
  handedOver(value, isPrototype = false) {
    if (isPrototype || typeof value !== 'object') return this.captured(value, isPrototype);
    return this.#temporary(value, false, true);
  }

  /** @type {(value: any, isPrototype: boolean, isHandedOver: boolean) => OutgoingNode} */
  #temporary(value, isPrototype, isHandedOver) {
    let node = (this.#handedOver ??= new Map()).get(value);
    if (node === undefined) this.#handedOver.set(value, (node = new OutgoingNode(value, isPrototype, isHandedOver)));
    return node;
  }

  /** @param {Library} library */
  planFor(library) {
    const key = this.#task ?? Collection;
    if (!plansByTask.has(key)) plansByTask.set(key, new Map());
    const plans = /** @type {Map<Library, InstanceType<typeof LibraryPlan>>} */ (plansByTask.get(key));
    if (!plans.has(library)) plans.set(library, new LibraryPlan(library, this.#task));
    return /** @type {InstanceType<typeof LibraryPlan>} */ (plans.get(library));
  }

  /** @param {OutgoingNode[]} roots */
  search(roots) {
    /** @type {[Function, Site][]} */
    let closures;
    do {
      closures = [];
      this.nodes = walk(roots, (node) => {
        this.current = node;
        if (!this.#isCurrent(node)) this.#read(node);
        if (node.site !== undefined) closures.push([node.value, node.site]);
        // A member is no reason to send its table.
        return node.container === undefined;
      });
    } while (functions.shareCells(closures) || assignToTables(this.nodes));
    this.current = undefined;
    return closures;
  }

  /** @param {OutgoingNode} node */
  #isCurrent(node) {
    if (node.changedAt === 0) return false;
    if (node.export !== undefined && this.#isLoaded(node) !== (node.kind === REFERENCE)) return false;
    // Sending an object such as a channel or a signal has effects, so each task needs its own copy.
    if (node.kind.isCloned) return node.value[hostKey] === undefined;
    return (node.table ?? node.snapshot)?.isCurrent() ?? true;
  }

  /** @param {OutgoingNode} node */
  #isLoaded(node) {
    if (node.export === undefined) return false;
    const { module } = node.export;
    if (this.#task !== undefined) return this.planFor(module.library).isLoaded;
    const isCode = node.isPrototype || typeof node.value !== 'object';
    return isCode && (!module.isMain || module.load[1] === this.#target);
  }

  /** @param {OutgoingNode} node */
  #read(node) {
    // If reading fails, the next collection must not take the node for current.
    node.changedAt = 0;
    node.parcel = node.snapshot = node.table = node.site = undefined;
    const byName = this.#nameOf(node);
    if (byName === undefined) this.#readContents(node);
    else [node.kind, node.contents] = byName;
    /** @type {any[]} */
    const children = (node.children = []);
    node.describe((part, isPrototype) =>
      children.push(node.isHandedOver ? this.handedOver(part, isPrototype) : this.captured(part, isPrototype)),
    );
    node.changedAt = this.number;
  }

  /** @param {OutgoingNode} node */
  #readContents(node) {
    const { value } = node;
    node.kind = kindOf(node);
    if (node.kind === functions.CLOSURE) node.site = siteOf(value);
    if (node.site !== undefined && node.isCalled) node.kind = functions.TASK_FUNCTION;
    node.owner = this.#ownerOf(node);
    if (COLLECTIONS.includes(node.kind) && !node.isHandedOver && !node.isPrototype && isWorthATable(value)) {
      node.kind = TABLE;
      const roots = [value, ...node.joined];
      node.table = Table.of(roots, (object) => roots.includes(object) || !isSentByName(object));
      node.contents = node.table.encode();
      // Nothing in the encoded form needs a node, and it never changes.
      Object.assign(this.captured(node.contents[0]), { kind: KINDS.cloned, changedAt: this.number });
    } else {
      node.snapshot = new Snapshot(value, node.kind);
      node.contents = node.snapshot.contents;
      if (node.kind === KINDS.Object) this.#checkSymbols(node);
    }
  }

  /** @type {(node: OutgoingNode) => Owner} For a node that is copied. */
  #ownerOf({ isHandedOver, export: found, site }) {
    if (isHandedOver) return 'task';
    if (found?.module.library.isPackage) return 'package';
    if (site === undefined) return 'caller';
    const library = libraryAt(filenameOf(site.script));
    // What a loaded package has made for the caller, such as a memoised function, has state that is the caller's.
    const isOfPackage = library.isPackage ? !this.planFor(library).isLoaded : isBundledPackage(site.script, site.line);
    return isOfPackage ? 'package' : 'caller';
  }

  /** @type {(node: OutgoingNode) => [import('internal/closures/kinds').Kind, unknown[]] | undefined} */
  #nameOf(node) {
    const { value } = node;
    if (node.container !== undefined) {
      return [TABLE_MEMBER, [node.container.value, node.container.table?.indexes.get(value)]];
    }
    if (this.#homes?.has(value)) return [HOME, [this.#homes.get(value)]];
    const code = node.isPrototype ? Object.getOwnPropertyDescriptor(value, 'constructor')?.value : value;
    const script = typeof code === 'function' ? scriptOf(code) : undefined;
    // Code that is met for the first time may belong to modules that have just been loaded.
    if (script !== undefined && !knownScripts.has(script)) noteLoadedModules();
    if (script !== undefined) knownScripts.add(script);
    const standard = script === undefined ? (findStandard(value) ?? findLazyGlobal(value, code)) : undefined;
    if (standard !== undefined) return [REFERENCE, [0, 'standard', ...standard]];
    node.export = node.isHandedOver ? undefined : findExport(value);
    if (node.export !== undefined && this.#isLoaded(node)) {
      const methodCount = node.isPrototype ? Reflect.ownKeys(value).length : 0;
      return [REFERENCE, [methodCount, ...node.export.module.load, ...node.export.path]];
    }
    if (typeof value === 'function' && isProxy(value)) throw new CannotCopy('is a Proxy');
    if (typeof value !== 'function' || functions.kindOfFunction(value) !== undefined) return undefined;
    indexStandardObjects();
    const path = findStandard(value) ?? findReplaced(value);
    if (path === undefined) throw new CannotCopy('is a builtin or WebAssembly function that belongs to this isolate');
    return [REFERENCE, [0, 'standard', ...path]];
  }

  /** @param {OutgoingNode} node A class that is loaded again has new symbols, and would not find its instance's state. */
  #checkSymbols({ snapshot }) {
    const prototype = snapshot?.attributes && snapshot.prototype;
    const owner = prototype && findExport(prototype)?.module.library;
    if (!owner || (this.#task !== undefined && !this.planFor(owner).isLoaded)) return;
    const isPrivate = (/** @type {any} */ key) =>
      typeof key === 'symbol' && Symbol.keyFor(key) === undefined && !findStandard(key) && !findExport(key);
    if (snapshot?.keys.some(isPrivate)) {
      throw new CannotCopy(`keeps state under a symbol that only ${owner.name} knows`);
    }
  }
}

/** @param {object} object */
function isSentByName(object) {
  return findStandard(object) !== undefined || findExport(object)?.module.library.isPackage === true;
}

/** @param {OutgoingNode} node */
function kindOf({ value, isPrototype, isHandedOver }) {
  if (typeof value === 'function') {
    return /** @type {import('internal/closures/kinds').Kind} */ (functions.kindOfFunction(value));
  }
  if (typeof value === 'object' && functions.classWithPrototype(value) !== undefined) return functions.CLASS_PROTOTYPE;
  return kindOfData(value, isPrototype, isHandedOver);
}

function noteLoadedModules() {
  if (updateLibraries()) plansByTask = new WeakMap();
}

module.exports = { Collection, OutgoingNode };
