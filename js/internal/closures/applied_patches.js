// The caller's patches to globals and builtins that an isolate of the pool has in place while its tasks need them.

/** @typedef {{ name: string, holder: object, key: PropertyKey, descriptor: PropertyDescriptor }} PatchRecord */

/**
 * @typedef {object} AppliedPatch
 * @property {any} holder
 * @property {PropertyKey} key
 * @property {PropertyDescriptor} [original] The property as it was before the patch, if there was one.
 * @property {PatchRecord} record From the last task to start.
 * @property {number} taskCount How many unfinished tasks need the patch.
 */

/** @type {AppliedPatch[]} */
let applied = [];

/** @type {(holder: any, key: PropertyKey) => AppliedPatch | undefined} */
function findApplied(holder, key) {
  return applied.find((patch) => patch.holder === holder && patch.key === key);
}

/** @type {(holder: any, key: PropertyKey) => unknown} The value that the property has without any patch. */
function unpatched(holder, key) {
  const patch = findApplied(holder, key);
  return patch === undefined ? holder?.[key] : patch.original?.value;
}

/** @param {PatchRecord} record */
function applyPatch(record) {
  const { holder, key, descriptor } = record;
  let patch = findApplied(holder, key);
  if (patch === undefined) {
    // Reading a global that is loaded on first use turns it into an ordinary property.
    if (holder === globalThis) Reflect.get(holder, key);
    patch = { holder, key, original: Object.getOwnPropertyDescriptor(holder, key), record, taskCount: 0 };
    applied.push(patch);
  }
  patch.record = record;
  patch.taskCount++;
  Object.defineProperty(holder, key, { ...descriptor, configurable: patch.original?.configurable ?? true });
}

/** @type {(record: PatchRecord) => boolean} Whether the property is still what the last task to start made it. */
function isInPlace({ holder, key }) {
  const expected = findApplied(holder, key)?.record.descriptor.value;
  return Object.is(Object.getOwnPropertyDescriptor(holder, key)?.value, expected);
}

/** @param {PatchRecord} record The last task to need a patch takes it away. */
function releasePatch({ holder, key }) {
  const patch = findApplied(holder, key);
  if (patch === undefined) return;
  patch.taskCount--;
  if (patch.taskCount > 0) return;
  applied = applied.filter((other) => other !== patch);
  if (patch.original === undefined) Reflect.deleteProperty(holder, key);
  else Object.defineProperty(holder, key, patch.original);
}

module.exports = { applyPatch, isInPlace, releasePatch, unpatched };
