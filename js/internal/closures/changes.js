// Finds out whether a task has changed its copy of a captured value. The caller would never see such a change.

const { CLASS_PROTOTYPE, COPIED_FUNCTION } = require('internal/closures/function_kinds');
const { KINDS, builtinClassOf } = require('internal/closures/kinds');
const { walk } = require('internal/closures/node');
const { Snapshot } = require('internal/closures/snapshot');
const { TABLE, receivedTables } = require('internal/closures/table_kinds');
const { describePath, stepByKey } = require('internal/closures/value_paths');

/** @typedef {import('internal/closures/unpack').IncomingNode} IncomingNode */

/** @type {(node: IncomingNode) => void} Records what a newly unpacked value holds, for `findChange` to compare. */
function watchForChanges(node) {
  const { kind, value } = node;
  if (node.owner !== 'caller') return;
  if (kind === TABLE) node.table = receivedTables.get(value);
  const needsSnapshot = kind.keys !== undefined || kind.bytes !== undefined;
  if (!needsSnapshot) return;
  node.snapshot = new Snapshot(value, watchedKind(node));
  // An unpacked array is its own `contents`. An error message needs the elements as they came.
  if (kind === KINDS.Array) node.contents = node.snapshot.contents;
}

const STATS_DATES = ['atime', 'mtime', 'ctime', 'birthtime'];

/** A `Stats` makes each of its dates a property when the date is first read. That does not count as a change. */
const WATCHED_STATS = {
  ...KINDS.Object,
  // Reading a date through a derived object puts the new property on that object, and not on `stats`.
  contents: (/** @type {object} */ stats) => STATS_DATES.map((key) => Number(Object.create(stats)[key])),
  keys: (/** @type {object} */ stats) => Reflect.ownKeys(stats).filter((key) => !STATS_DATES.includes(key.toString())),
};

/** @param {IncomingNode} node Its value is compared as the kind that this returns. */
function watchedKind({ kind, value }) {
  if (typeof value === 'function') return COPIED_FUNCTION;
  if (kind === CLASS_PROTOTYPE) return KINDS.Object;
  const isStats = kind === KINDS.Object && builtinClassOf(Object.getPrototypeOf(value)).endsWith('Stats');
  return isStats ? WATCHED_STATS : kind;
}

/**
 * @param {IncomingNode[]} roots
 * @param {(root: any) => string} nameRoot
 * @returns {string | undefined} Names a captured value that is no longer as it came.
 */
function findChange(roots, nameRoot) {
  /** @type {IncomingNode | undefined} */
  let changed;
  walk(roots, (node) => {
    const { snapshot } = node;
    // Every search with a global or sticky RegExp moves its `lastIndex`, so that is reset and not reported.
    if (node.kind === KINDS.RegExp && snapshot !== undefined) Reflect.set(node.value, 'lastIndex', snapshot.values[0]);
    if ((node.table ?? snapshot)?.isCurrent() === false) changed ??= node;
    return node.owner !== 'package' && changed === undefined;
  });
  if (changed === undefined) return undefined;
  return describePath(changed, nameRoot, changedProperty(changed));
}

/** @type {(node: IncomingNode) => string} The step of a path to the property that has changed, or else ''. */
function changedProperty({ snapshot, value, kind }) {
  if (snapshot === undefined || kind.keys === undefined) return '';
  const changedKey = snapshot.keys.find((key, index) => {
    const descriptor = Object.getOwnPropertyDescriptor(value, key);
    return !Object.is(descriptor?.get ?? descriptor?.value, snapshot.values[index]);
  });
  const changedOrAdded = changedKey ?? kind.keys(value).find((key) => !snapshot.keys.includes(key));
  return changedOrAdded === undefined ? '' : stepByKey(changedOrAdded);
}

module.exports = { findChange, watchForChanges };
