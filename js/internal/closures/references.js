// Values that are sent by name: how a name is written, and how the receiver loads its module and looks it up.

const { coded } = require('internal/errors/codes');
const { unpatched } = require('internal/closures/applied_patches');
const { defineKind } = require('internal/closures/kinds');
const { rootObject } = require('internal/closures/standard');
const { Module } = require('internal/modules/cjs');
const { importDynamically } = require('internal/modules/esm');
const { byURL, filenameOf } = require('internal/modules/records');

const modules = internalBinding('modules');

/** @typedef {import('internal/closures/libraries').Import} Import */
/** @typedef {import('internal/closures/kinds').Kind} Kind */
/** @typedef {{ kind: Kind, contents: unknown[] }} Reference */

/** @param {Import[]} imports */
async function loadAll(imports) {
  for (const [format, id] of imports) {
    if (format === 'commonjs') Module._load(id, null);
    else await importDynamically(id);
  }
}

/**
 * @param {Import[]} imports As with `require`, loading fails for a module that is new here and has top-level `await`.
 */
function loadAllNow(imports) {
  for (const [, id] of imports) {
    const record = byURL.get(id);
    if (record === undefined || modules.status(record.id) === 'new') Module._load(filenameOf(id), null);
  }
}

/**
 * A value that is found by following `path` from a module's exports, or from a root of the standard objects if
 * `format` is 'standard'. A value with fewer than `minKeyCount` own properties is refused.
 */
const REFERENCE = defineKind('reference', {
  create([minKeyCount, format, id, ...path], resolve) {
    let value;
    if (format === 'standard') value = rootObject(id);
    else if (format === 'commonjs') value = Module._load(id, null);
    else value = modules.namespace(/** @type {any} */ (byURL.get(id)).id);
    const keys = path.map(resolve);
    for (const key of keys) value = unpatched(value, key);
    // Some packages fill in a prototype when its first instance is made.
    const isComplete = value !== undefined && (minKeyCount === 0 || Reflect.ownKeys(value).length >= minKeyCount);
    if (isComplete) return value;
    const message =
      `The task uses ${keys.map(String).join('.')} of ${id}, which is missing or incomplete when that is ` +
      'loaded again. Create what the task needs inside it, or in a function that it calls.';
    throw coded(TypeError, 'ERR_INVALID_TASK', message);
  },
});

/** @type {(path: import('internal/closures/standard').StandardPath) => Reference} */
function standardReference(path) {
  return { kind: REFERENCE, contents: [0, 'standard', ...path] };
}

/** @type {(found: import('internal/closures/libraries').Export, minKeyCount: number) => Reference} */
function exportReference({ module, path }, minKeyCount) {
  return { kind: REFERENCE, contents: [minKeyCount, ...module.load, ...path] };
}

/** In a result: a function, prototype or symbol that came from the caller. Its contents are its index in `homes`. */
const HOME = /** @type {Kind} */ ({ name: 'home' });

module.exports = { HOME, REFERENCE, exportReference, loadAll, loadAllNow, standardReference };
