// Writes values, with their classes and closures, as a packet that the structured clone can take to another isolate.
//
// How the files of this folder fit together:
//
// The caller. `internal/tasks/prepare` needs no packet for a function whose variables are primitives and whose
// arguments are `plain`. Otherwise it calls `pack`. `collect` makes a `node` (an `outgoing_node`) for each object,
// function and symbol that the task can reach, and each node is written as a `description`. What is new or has changed
// is described in the packet itself. What has been the same for two tasks goes into a `parcel`, which is serialised
// once, and which each isolate of the pool reads once: `parcel_assignment`. `refusal` words the error for a value that
// cannot be sent.
//
// The pool. `internal/tasks/environment` has `unpack` make the values again, and puts `applied_patches` in place. When
// the task ends, `changes` looks for a captured value that the task has changed. `internal/tasks/packed_result` sends
// a result back by the same steps. A *home* is a function, prototype or symbol that the caller sent. The result refers
// to a home by number, so that the caller gets its original back.
//
// Values that are copied. `kinds` says how each kind of object is read and made again, and a `snapshot` holds what was
// read. A large collection is a `table` instead (`table_kinds`). For a function, `function_kinds` sends the values of
// its variables (with `cells`, `long_strings` and `isolate_variables`), and the number of a template. A `site` writes
// the template from the `function_text`, and `templates` compiles it.
//
// Values that are sent by name, as `references`. `standard` names the globals and builtins, and `patches` finds the
// program's changes to those. `libraries` names the exports of modules, and a `library_plan` says whether the receiver
// may load a library, which depends on the `configuration` that the program has given it.

const { Collector } = require('internal/closures/collect');
const { CannotCopy } = require('internal/closures/kinds');
const { ancestorsOf } = require('internal/closures/node');
const { assignParcels, describeAll, linkTo } = require('internal/closures/parcel_assignment');
const { REFERENCE } = require('internal/closures/references');
const { refusal } = require('internal/closures/refusal');

/** @typedef {InstanceType<typeof import('internal/closures/outgoing_node').OutgoingNode>} OutgoingNode */
/** @typedef {InstanceType<typeof import('internal/closures/site').Site>} Site */
/** @typedef {InstanceType<typeof import('internal/closures/patches').Patch>} Patch */
/** @typedef {import('internal/closures/libraries').Import} Import */
/** @typedef {import('internal/closures/description').Link} Link */

/**
 * @typedef {object} Packet
 * @property {unknown[][]} nodes The encoded descriptions of the nodes that are in no parcel.
 * @property {InstanceType<typeof import('internal/closures/parcel').Parcel>[]} parcels
 * @property {Link} [values] An array of a task's arguments, or of its one result.
 * @property {Link} [fn] The task's function.
 * @property {Link[]} patches The `PatchRecord`s to apply while the task runs.
 * @property {Link[]} homes The values that stand for the caller's originals if they come back in the result.
 */

/**
 * @typedef {object} PackRequest
 * @property {unknown[]} values A task's arguments, or its one result.
 * @property {Function} [fn] The task's function.
 * @property {Site} [site] The site of `fn`, or of the function that `fn` is bound to.
 * @property {Patch[]} [patches] All of the program's patches. Only those that the task may use are sent.
 * @property {string} [target] For `go.module`: the module's URL.
 * @property {Map<unknown, number>} [homes] For a result: the task's copies of the homes, with their numbers.
 */

/**
 * @typedef {object} Packed
 * @property {Packet} packet
 * @property {Import[]} imports What the receiver must load before it unpacks the packet.
 * @property {unknown[]} homes The originals of `packet.homes`.
 */

/** @type {(request: PackRequest) => Packed} */
function pack(request) {
  for (;;) {
    const collector = new Collector(request);
    /** @type {Map<OutgoingNode, Patch>} The patches that are sent, by the nodes of their records. */
    const patches = new Map();
    try {
      return write(collector, request, patches);
    } catch (error) {
      if (!(error instanceof CannotCopy)) throw error;
      if (!avoidFailedNode(collector, patches)) throw refusal(error, collector, request, patches);
    }
  }
}

/** @typedef {InstanceType<typeof Collector>} PacketCollector */

/** @type {(collector: PacketCollector, request: PackRequest, patches: Map<OutgoingNode, Patch>) => Packed} */
function write(collector, request, patches) {
  const values = request.values.length > 0 ? collector.handedOver(request.values) : undefined;
  const fn = request.fn && collector.taskFunction(request.fn);
  const roots = [fn, values].filter((node) => node !== undefined);
  const imports = collectWithPatches(collector, roots, request.patches ?? [], patches);

  const { nodes } = collector;
  const parcels = assignParcels(nodes, collector.number);
  const isResult = request.homes !== undefined;
  const homes = isResult ? [] : nodes.filter((node) => node.isHome);
  const packet = {
    nodes: describeAll(nodes.filter((node) => node.parcel === undefined)),
    parcels,
    values: values && linkTo(values),
    fn: fn && linkTo(fn),
    patches: [...patches.keys()].map(linkTo),
    homes: homes.map(linkTo),
  };
  return { packet, imports, homes: homes.map((node) => node.value) };
}

/**
 * Has the collector find all that the roots lead to, and the patches that those values may use.
 * @param {PacketCollector} collector
 * @param {OutgoingNode[]} roots
 * @param {Patch[]} candidates
 * @param {Map<OutgoingNode, Patch>} patches Receives the candidates that have to be sent.
 * @returns {Import[]} What the receiver has to load.
 */
function collectWithPatches(collector, roots, candidates, patches) {
  /** @type {Import[]} */
  const imports = [];
  let patchCount;
  // The functions of a patch may use other patches, so the search repeats until it adds none.
  do {
    patchCount = patches.size;
    const closures = collector.search([...roots, ...patches.keys()]);
    let loadsLibraries = false;
    for (const node of collector.nodes) {
      if (node.kind !== REFERENCE || node.export === undefined) continue;
      const { module } = node.export;
      imports.push(...collector.planFor(module.library).imports, module.load);
      loadsLibraries = true;
    }
    for (const patch of candidates) {
      const isNamed = closures.some(([closure, site]) => patch.isUsedBy(site, closure));
      const isNeeded = isNamed || (loadsLibraries && patch.isSentForLibraries);
      if (!isNeeded) continue;
      const polyfills = patch.polyfills();
      if (polyfills.length > 0) {
        imports.push(...polyfills);
      } else {
        patch.isNamed = isNamed;
        patches.set(collector.captured(patch.record), patch);
      }
    }
  } while (patches.size !== patchCount);
  const uniqueImports = new Map(imports.map((load) => [load.join(), load]));
  return [...uniqueImports.values()];
}

/**
 * After a node could not be copied, arranges for the next attempt not to reach the node: a library that leads to it is
 * loaded instead of copied, or a patch that leads to it and that no copied function names is left out.
 * @type {(collector: PacketCollector, patches: Map<OutgoingNode, Patch>) => boolean} Returns whether to try again.
 */
function avoidFailedNode(collector, patches) {
  for (const node of ancestorsOf(collector.current)) {
    const library = node.export?.module.library;
    if (library !== undefined && !library.hasUncopyablePart && collector.planFor(library).mayBeLoaded) {
      library.hasUncopyablePart = true;
      return true;
    }
    const patch = patches.get(node);
    if (patch !== undefined && !patch.isNamed) {
      patch.isLeftOut = true;
      return true;
    }
  }
  return false;
}

module.exports = { pack };
