// Loads graphs of ES modules. In the snapshot.
//
// A graph is loaded in waves: all the imports of one level go to the loader as one task. `loadGraph`
// holds no state but the records, so `import` and `require` can be at work on the same modules at once.

const { SavedPromise } = require('internal/language/intrinsics');
const { byId, pathOf, recordFor } = require('internal/modules/records');

const binding = internalBinding('modules');

/** @typedef {InstanceType<typeof import('internal/modules/records').ModuleRecord>} ModuleRecord */
/** @typedef {{ specifiers: string[], parents: string[] }} Wave */

/**
 * Yields each wave to be fetched, and leaves the graph instantiated.
 * @param {ModuleRecord} root
 * @returns {Generator<Wave, void, Fetched[]>}
 */
function* loadGraph(root) {
  const seen = new Set([root]);
  for (let level = [root]; level.length > 0;) {
    const unlinked = level.filter((record) => record.dependencies === undefined);
    /** @type {Wave} */
    const wave = { specifiers: [], parents: [] };
    for (const { url, requests } of unlinked) {
      for (const [specifier] of requests) {
        if (specifier.startsWith('node:')) continue;
        wave.specifiers.push(specifier);
        wave.parents.push(url);
      }
    }
    const fetched = wave.specifiers.length > 0 ? yield wave : [];
    let next = 0;
    for (const record of unlinked) {
      const { id, requests } = record;
      record.dependencies = requests.map(([specifier, attributes]) =>
        recordForFetched(specifier.startsWith('node:') ? [specifier, 'builtin'] : fetched[next++], attributes),
      );
      binding.link(
        id,
        requests.map((request) => request[0]),
        record.dependencies.map((dependency) => dependency.id),
      );
    }
    level = level
      .flatMap((record) => record.dependencies ?? [])
      .filter((record) => {
        if (seen.has(record)) return false;
        seen.add(record);
        return isNew(record);
      });
  }
  try {
    binding.instantiate(root.id);
  } catch (error) {
    throw require('internal/errors/report').locate(error);
  }
}

/** @param {ModuleRecord} record */
function isNew({ id, format }) {
  const status = binding.status(id);
  // For a CommonJS module that has failed, `namespace` throws its error again. V8 would let later importers run.
  if (format === 'commonjs' && status === 'evaluated') binding.namespace(id);
  return status === 'new';
}

/** @type {(fetched: Fetched, attributes: Attributes) => ModuleRecord} */
function recordForFetched([url, format], attributes) {
  if (format === 'json' || attributes.length > 0) {
    require('internal/modules/interop').checkAttributes(url, format, attributes);
  }
  return recordFor(url, url, format);
}

/** @type {(wave: Wave) => Promise<Fetched[]>} */
function fetch({ specifiers, parents }) {
  return new SavedPromise((resolve, reject) => {
    binding.fetch(specifiers, parents, (error, fetched) => (error ? reject(error) : resolve(fetched)));
  });
}

/**
 * Reads and compiles one module, and none of its imports.
 * @type {(url: string) => Promise<ModuleRecord>}
 */
async function loadRecord(url) {
  return recordForFetched((await fetch({ specifiers: [url], parents: [url] }))[0], []);
}

/**
 * Loads the rest of a module's graph and evaluates it.
 * @param {ModuleRecord} record
 * @param {() => void} [beforeRunning] Called when the whole graph has been read.
 */
async function importLoaded(record, beforeRunning) {
  const loading = loadGraph(record);
  for (let step = loading.next(); !step.done;) step = loading.next(await fetch(step.value));
  beforeRunning?.();
  // As in Node, a module always runs in a microtask, so the module's own microtasks come before its ticks.
  await undefined;
  await binding.evaluate(record.id);
}

/**
 * @param {string} specifier
 * @param {string} [referrer] The name of the script that calls `import()`: a URL, a path, or neither.
 * @param {Attributes} [attributes]
 */
async function importDynamically(specifier, referrer = '', attributes = []) {
  /** @type {Fetched[]} */
  const [fetched] = specifier.startsWith('node:')
    ? [[specifier, 'builtin']]
    : await fetch({ specifiers: [specifier], parents: [urlOfReferrer(referrer)] });
  await undefined;
  const record = recordForFetched(fetched, attributes);
  await importLoaded(record);
  return binding.namespace(record.id);
}

/** @param {string | null} [name] */
function urlOfReferrer(name) {
  if (name?.startsWith('file:') || name?.startsWith('data:')) return name;
  return binding.fileURL(name?.startsWith('/') ? name : `${internalBinding('process').cwd()}/[eval]`);
}

/** @type {(id: number, meta: Record<string, unknown>) => void} */
function initImportMeta(id, meta) {
  const { url, isMain, initMeta } = byId[id];
  if (initMeta !== undefined) return initMeta(meta);
  if (url.startsWith('file:')) {
    const filename = pathOf(url);
    meta.dirname = filename.slice(0, filename.lastIndexOf('/')) || '/';
    meta.filename = filename;
  }
  meta.main = isMain;
  meta.resolve = resolverFor(url);
  meta.url = url;
}

/**
 * Makes the `import.meta.resolve` of the module at `url`. `internal/closures/function_kinds` reads the result's
 * variable `url`, to make it again for a task.
 * @param {string} url
 */
function resolverFor(url) {
  return function resolve(/** @type {unknown} */ specifier) {
    try {
      return binding.resolveImport(`${specifier}`, url);
    } catch (error) {
      if (error.url === undefined) throw error;
      return error.url;
    }
  };
}

module.exports = { importDynamically, importLoaded, initImportMeta, loadGraph, loadRecord, resolverFor, urlOfReferrer };
