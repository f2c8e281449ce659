// Finds all the values that a packet has to carry, and decides whether each is copied or sent by name.
//
// A captured value keeps its node for as long as the value lives, so that a later task can tell what has not changed.

const { isBundledPackage } = require('internal/closures/bundles');
const { shareCells } = require('internal/closures/cells');
const functions = require('internal/closures/function_kinds');
const { CannotCopy, KINDS, kindOfData } = require('internal/closures/kinds');
const { findExport, libraryAt, updateLibraries } = require('internal/closures/libraries');
const { LibraryPlan } = require('internal/closures/library_plan');
const { UNREAD, walk } = require('internal/closures/node');
const { OutgoingNode } = require('internal/closures/outgoing_node');
const { findReplaced } = require('internal/closures/patches');
const { HOME, REFERENCE, exportReference, standardReference } = require('internal/closures/references');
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
/** @typedef {InstanceType<typeof OutgoingNode>} Outgoing */
/** @typedef {InstanceType<typeof LibraryPlan>} Plan */
/** @typedef {import('internal/closures/kinds').Kind} Kind */

/** The kinds that are sent as a table when they hold many objects. */
const COLLECTIONS = [KINDS.Object, KINDS.Array, KINDS.Map, KINDS.Set];

let collectorCount = 0;

/** @type {WeakMap<object, Outgoing>} */
const capturedNodes = new WeakMap();
/** @type {Map<symbol, Outgoing>} The nodes of the symbols from `Symbol.for`, which a WeakMap refuses. */
const registeredSymbols = new Map();
/** @type {Set<string>} The scripts in which a function has been met. */
const knownScripts = new Set();

/** The key in `plansByTask` for the packets that have no function: results, and the arguments of `go.module`. */
const NO_TASK = {};
/** @type {WeakMap<Site | object, Map<Library, Plan>>} By the site of a task's function. */
let plansByTask = new WeakMap();

/** Finds and reads the nodes of one packet. */
class Collector {
  number = ++collectorCount;
  /** @type {Outgoing[]} What the last `search` reached. */
  nodes = [];
  /** @type {Outgoing | undefined} The node that is being read, which is to blame for an error. */
  current;

  /** @type {Map<unknown, Outgoing> | undefined} The nodes that no later packet will use. */
  #temporaryNodes;
  #taskSite;
  #target;
  #homes;

  /** @param {import('internal/closures/pack').PackRequest} request */
  constructor({ site, target, homes }) {
    this.#taskSite = site;
    this.#target = target;
    this.#homes = homes;
    const key = site ?? NO_TASK;
    if (!plansByTask.has(key)) {
      noteLoadedModules();
      plansByTask.set(key, new Map());
    }
  }

  /** @type {(value: any, isPrototype?: boolean) => Outgoing} The node of a value that stays the sender's. */
  captured(value, isPrototype = false) {
    const isForResult = this.#homes !== undefined;
    if (isForResult) return this.#temporary(value, isPrototype, false);
    const isRegistered = typeof value === 'symbol' && Symbol.keyFor(value) !== undefined;
    /** @type {WeakMap<any, Outgoing>} */
    const nodes = isRegistered ? registeredSymbols : capturedNodes;
    let node = nodes.get(value);
    if (node === undefined) {
      node = new OutgoingNode(value, isPrototype, false);
      nodes.set(value, node);
    }
    node.isPrototype ||= isPrototype;
    return node;
  }

  /** @type {(fn: Function) => Outgoing} The node of the function that the task calls. */
  taskFunction(fn) {
    const node = new OutgoingNode(fn, false, false);
    node.isTaskFunction = true;
    return node;
  }

  /** @type {(value: any, isPrototype?: boolean) => Outgoing} The node of a part of an argument or a result. */
  handedOver(value, isPrototype = false) {
    if (isPrototype || typeof value !== 'object') return this.captured(value, isPrototype);
    return this.#temporary(value, false, true);
  }

  /** @type {(value: any, isPrototype: boolean, isHandedOver: boolean) => Outgoing} */
  #temporary(value, isPrototype, isHandedOver) {
    this.#temporaryNodes ??= new Map();
    let node = this.#temporaryNodes.get(value);
    if (node === undefined) {
      node = new OutgoingNode(value, isPrototype, isHandedOver);
      this.#temporaryNodes.set(value, node);
    }
    return node;
  }

  /** @param {Library} library */
  planFor(library) {
    const key = this.#taskSite ?? NO_TASK;
    if (!plansByTask.has(key)) plansByTask.set(key, new Map());
    const plans = /** @type {Map<Library, Plan>} */ (plansByTask.get(key));
    if (!plans.has(library)) plans.set(library, new LibraryPlan(library, this.#taskSite));
    return /** @type {Plan} */ (plans.get(library));
  }

  /**
   * Sets `nodes` to all that the roots lead to, and reads each value that is new or has changed.
   * @param {Outgoing[]} roots
   * @returns {[Function, Site][]} The closures among the nodes.
   */
  search(roots) {
    /** @type {[Function, Site][]} */
    let closures;
    do {
      closures = [];
      this.nodes = walk(roots, (node) => {
        this.current = node;
        if (!this.#isCurrent(node)) this.#read(node);
        if (node.site !== undefined) closures.push([node.value, node.site]);
        // The child of a table's member is its table, which is sent only if something else leads to it.
        return node.container === undefined;
      });
    } while (shareCells(closures) || assignToTables(this.nodes));
    this.current = undefined;
    return closures;
  }

  /** @type {(node: Outgoing) => boolean} Whether what an earlier search read into the node can be sent as it is. */
  #isCurrent(node) {
    if (node.changedAt === UNREAD) return false;
    const wasSentByName = node.kind === REFERENCE;
    if (node.export !== undefined && this.#isLoadedByReceiver(node) !== wasSentByName) return false;
    // Sending an object such as a channel or a signal has effects, so each task needs its own copy.
    if (node.kind.isCloned) return node.value[hostKey] === undefined;
    return node.isCurrent();
  }

  /** @type {(node: Outgoing) => boolean} Whether the receiver gets the value from the module that exports it. */
  #isLoadedByReceiver(node) {
    if (node.export === undefined) return false;
    const { module } = node.export;
    if (this.#taskSite !== undefined) return this.planFor(module.library).isLoaded;
    // In a packet with no function, exported code goes by name, since the receiver's code knows it from that module.
    return node.isCode && (!module.isMain || module.id === this.#target);
  }

  /** @param {Outgoing} node */
  #read(node) {
    // If reading fails, the next collector must not take the node for current.
    node.changedAt = UNREAD;
    node.parcel = undefined;
    node.snapshot = undefined;
    node.table = undefined;
    node.site = undefined;
    const name = this.#findName(node);
    if (name === undefined) {
      this.#readContents(node);
    } else {
      node.kind = name.kind;
      node.contents = name.contents;
    }
    node.findOwnMembers();
    node.children = [];
    node.describe((part, isPrototype) => {
      node.children.push(node.isHandedOver ? this.handedOver(part, isPrototype) : this.captured(part, isPrototype));
    });
    node.changedAt = this.number;
  }

  /** @param {Outgoing} node */
  #readContents(node) {
    const { value } = node;
    node.kind = kindOf(node);
    if (node.kind === functions.CLOSURE) node.site = siteOf(value);
    if (node.site !== undefined && node.isTaskFunction) node.kind = functions.TASK_FUNCTION;
    node.owner = this.#ownerOf(node);
    const isCapturedCollection = COLLECTIONS.includes(node.kind) && !node.isHandedOver && !node.isPrototype;
    if (isCapturedCollection && isWorthATable(value)) {
      node.kind = TABLE;
      const roots = [value, ...node.joined];
      node.table = Table.of(roots, (object) => roots.includes(object) || !isSentByName(object));
      node.contents = node.table.encode();
      // The `EncodedTable` holds only primitives and never changes, so the structured clone takes it unread.
      const encoded = this.captured(node.contents[0]);
      encoded.kind = KINDS.cloned;
      encoded.changedAt = this.number;
    } else {
      node.snapshot = new Snapshot(value, node.kind);
      node.contents = node.snapshot.contents;
      if (node.kind === KINDS.Object) this.#checkSymbols(node);
    }
  }

  /** @type {(node: Outgoing) => import('internal/closures/node').Owner} Who owns the node's copy. */
  #ownerOf({ isHandedOver, export: found, site }) {
    if (isHandedOver) return 'task';
    if (found?.module.library.isPackage) return 'package';
    if (site === undefined) return 'caller';
    const library = libraryAt(filenameOf(site.script));
    // What a loaded package has made for the caller, such as a memoised function, has state that is the caller's.
    const isOfPackage = library.isPackage ? !this.planFor(library).isLoaded : isBundledPackage(site.script, site.line);
    return isOfPackage ? 'package' : 'caller';
  }

  /**
   * Finds a way to tell the receiver which value is meant without copying the value. Also sets `node.export`.
   * @type {(node: Outgoing) => { kind: Kind, contents: unknown[] } | undefined}
   */
  #findName(node) {
    const { value, container } = node;
    if (container !== undefined) {
      return { kind: TABLE_MEMBER, contents: [container.value, container.table?.indexes.get(value)] };
    }
    if (this.#homes?.has(value)) return { kind: HOME, contents: [this.#homes.get(value)] };

    const code = node.isPrototype ? Object.getOwnPropertyDescriptor(value, 'constructor')?.value : value;
    const script = typeof code === 'function' ? scriptOf(code) : undefined;
    if (script === undefined) {
      const path = findStandard(value) ?? findLazyGlobal(value, code);
      if (path !== undefined) return standardReference(path);
    } else if (!knownScripts.has(script)) {
      // Code that is met for the first time may belong to modules that have just been loaded.
      noteLoadedModules();
      knownScripts.add(script);
    }

    node.export = node.isHandedOver ? undefined : findExport(value);
    if (node.export !== undefined && this.#isLoadedByReceiver(node)) {
      return exportReference(node.export, node.isPrototype ? Reflect.ownKeys(value).length : 0);
    }

    if (typeof value !== 'function') return undefined;
    if (isProxy(value)) throw new CannotCopy('is a Proxy');
    if (functions.kindOfFunction(value) !== undefined) return undefined;
    // The function has no text to copy. It may be a builtin that was made after the index, or that a patch replaced.
    indexStandardObjects();
    const path = findStandard(value) ?? findReplaced(value);
    if (path === undefined) throw new CannotCopy('is a builtin or WebAssembly function that belongs to this isolate');
    return standardReference(path);
  }

  /**
   * Refuses an instance that has state under a symbol of a library that the receiver loads. The library would make a
   * new symbol there, and would not find the state.
   * @param {Outgoing} node
   */
  #checkSymbols({ snapshot }) {
    // A snapshot without `attributes` has no symbol keys.
    if (snapshot?.attributes === undefined || !snapshot.prototype) return;
    const library = findExport(snapshot.prototype)?.module.library;
    if (library === undefined) return;
    const isLoadedByReceiver = this.#taskSite === undefined || this.planFor(library).isLoaded;
    if (isLoadedByReceiver && snapshot.keys.some(isUnnamedSymbol)) {
      throw new CannotCopy(`keeps state under a symbol that only ${library.name} knows`);
    }
  }
}

/** @type {(key: PropertyKey) => boolean} Whether the key is a symbol that no other isolate can look up. */
function isUnnamedSymbol(key) {
  return typeof key === 'symbol' && Symbol.keyFor(key) === undefined && !findStandard(key) && !findExport(key);
}

/** @param {object} object */
function isSentByName(object) {
  return findStandard(object) !== undefined || findExport(object)?.module.library.isPackage === true;
}

/** @param {Outgoing} node */
function kindOf({ value, isPrototype, isHandedOver }) {
  if (typeof value === 'function') {
    return /** @type {Kind} */ (functions.kindOfFunction(value));
  }
  if (typeof value === 'object' && functions.classWithPrototype(value) !== undefined) return functions.CLASS_PROTOTYPE;
  return kindOfData(value, isPrototype, isHandedOver);
}

/** A newly loaded module may configure any library, so all plans are then made again. */
function noteLoadedModules() {
  if (updateLibraries()) plansByTask = new WeakMap();
}

module.exports = { Collector };
