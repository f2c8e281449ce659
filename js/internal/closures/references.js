// Values that are sent by name, and the patches that a task's isolate has in place while the task runs.

const { coded } = require('internal/errors/codes');
const { defineKind } = require('internal/closures/kinds');
const { rootObject } = require('internal/closures/standard');
const { Module } = require('internal/modules/cjs');
const { importDynamically } = require('internal/modules/esm');
const { byURL, filenameOf } = require('internal/modules/records');

const modules = internalBinding('modules');

/** @typedef {import('internal/closures/libraries').Import} Import */
/** @typedef {{ name: string, holder: object, key: PropertyKey, descriptor: PropertyDescriptor }} PatchRecord */

/** @param {Import[]} imports */
async function loadAll(imports) {
  for (const [format, id] of imports) {
    if (format === 'commonjs') Module._load(id, null);
    else await importDynamically(id);
  }
}

/** @param {Import[]} imports Like `require`, it fails for a module that is new here and has top-level `await`. */
function loadAllNow(imports) {
  for (const [, id] of imports) {
    const record = byURL.get(id);
    if (record === undefined || modules.status(record.id) === 'new') Module._load(filenameOf(id), null);
  }
}

/** Its contents are how many properties it must have, a format, which may also be `standard`, an id, and keys. */
const REFERENCE = defineKind('reference', {
  create([keyCount, format, id, ...path], resolve) {
    let value;
    if (format === 'standard') value = rootObject(id);
    else if (format === 'commonjs') value = Module._load(id, null);
    else value = modules.namespace(/** @type {any} */ (byURL.get(id)).id);
    const keys = path.map(resolve);
    for (const key of keys) value = unpatched(value, key);
    // Some packages fill in a prototype when its first instance is made.
    if (value !== undefined && (keyCount === 0 || Reflect.ownKeys(value).length >= keyCount)) return value;
    const message =
      `The task uses ${keys.map(String).join('.')} of ${id}, which is missing or incomplete when that is loaded again. ` +
      'Create what the task needs inside it, or in a function that it calls.';
    throw coded(TypeError, 'ERR_INVALID_TASK', message);
  },
});

/** @type {{ holder: any, key: PropertyKey, original?: PropertyDescriptor, record: PatchRecord, tasks: number }[]} */
let applied = [];

/** @type {(holder: any, key: PropertyKey) => (typeof applied)[number] | undefined} */
function findApplied(holder, key) {
  return applied.find((patch) => patch.holder === holder && patch.key === key);
}

/** @type {(holder: any, key: PropertyKey) => unknown} */
function unpatched(holder, key) {
  const patch = findApplied(holder, key);
  return patch === undefined ? holder?.[key] : patch.original?.value;
}

/** @param {PatchRecord} record */
function applyPatch(record) {
  const { holder, key, descriptor } = record;
  let patch = findApplied(holder, key);
  if (patch === undefined) {
    // This turns a global that is loaded on first use into an ordinary one.
    if (holder === globalThis) Reflect.get(holder, key);
    patch = { holder, key, original: Object.getOwnPropertyDescriptor(holder, key), record, tasks: 0 };
    applied.push(patch);
  }
  patch.record = record;
  patch.tasks++;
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
  if (patch === undefined || --patch.tasks > 0) return;
  applied = applied.filter((other) => other !== patch);
  if (patch.original === undefined) Reflect.deleteProperty(holder, key);
  else Object.defineProperty(holder, key, patch.original);
}

module.exports = { REFERENCE, applyPatch, isInPlace, loadAll, loadAllNow, releasePatch };
