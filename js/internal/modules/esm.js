// Loads graphs of ES modules. In the snapshot.
//
// A graph is loaded in waves: all the imports of one level go to the loader as one task. `loadGraph`
// holds no state but the records, so `import` and `require` can be at work on the same modules at once.

const { SavedPromise } = require('internal/language/intrinsics');
const { byId, customization, pathOf, recordFor } = require('internal/modules/records');

const { isArray } = Array;
const binding = internalBinding('modules');

/** @typedef {InstanceType<typeof import('internal/modules/records').ModuleRecord>} ModuleRecord */
/** @typedef {{ specifiers: string[], parents: any[], attributes: Attributes[] }} Wave */
/** @typedef {Fetched[] | ModuleRecord[]} FetchedWave Hooks give whole records. */

/**
 * Yields each wave to be fetched, and leaves the graph instantiated.
 * @param {ModuleRecord} root
 * @returns {Generator<Wave, void, FetchedWave>}
 */
function* loadGraph(root) {
  const seen = new Set([root]);
  for (let level = [root]; level.length > 0;) {
    const unlinked = level.filter((record) => record.dependencies === undefined);
    /** @type {Wave} */
    const wave = { specifiers: [], parents: [], attributes: [] };
    const hasHooks = customization.imports !== undefined;
    for (const { url, requests } of unlinked) {
      for (const [specifier, attributes] of requests) {
        if (!hasHooks && specifier.startsWith('node:')) continue;
        wave.specifiers.push(specifier);
        wave.parents.push(url);
        wave.attributes.push(attributes);
      }
    }
    const fetched = wave.specifiers.length > 0 ? yield wave : [];
    let next = 0;
    for (const record of unlinked) {
      const { id, requests } = record;
      record.dependencies = requests.map(([specifier, attributes]) =>
        recordForFetched(
          !hasHooks && specifier.startsWith('node:') ? [specifier, 'builtin'] : fetched[next++],
          attributes,
        ),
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

/** @type {(fetched: Fetched | ModuleRecord, attributes: Attributes) => ModuleRecord} */
function recordForFetched(fetched, attributes) {
  if (!isArray(fetched)) return fetched;
  const [url, format] = fetched;
  if (format === 'json' || attributes.length > 0) {
    require('internal/modules/interop').checkAttributes(url, format, attributes);
  }
  return recordFor(url, url, format);
}

/** @type {(wave: Wave) => Promise<FetchedWave>} */
function fetch(wave) {
  if (customization.imports !== undefined) return customization.imports.fetch(wave);
  return new SavedPromise((resolve, reject) => {
    /** @type {(error: Error | null, fetched: Fetched[]) => void} */
    const done = (error, fetched) => (error ? reject(error) : resolve(fetched));
    binding.fetch(wave.specifiers, wave.parents, done, customization.conditions.import);
  });
}

/**
 * Reads and compiles an entry point, and none of its imports. Hooks know one by its having no parent.
 * @type {(url: string) => Promise<ModuleRecord>}
 */
async function loadRecord(url) {
  const parent = customization.imports === undefined ? url : undefined;
  return recordForFetched((await fetch({ specifiers: [url], parents: [parent], attributes: [[]] }))[0], []);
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
  /** @type {FetchedWave} */
  const [fetched] =
    customization.imports === undefined && specifier.startsWith('node:')
      ? [[specifier, 'builtin']]
      : await fetch({ specifiers: [specifier], parents: [urlOfReferrer(referrer)], attributes: [attributes] });
  await undefined;
  const record = recordForFetched(fetched, attributes);
  await importLoaded(record);
  return binding.namespace(record.id);
}

/** @param {string | null} [name] */
function urlOfReferrer(name) {
  if (name?.startsWith('file:') || name?.startsWith('data:')) return name;
  // A hook may have made a module with any URL.
  if (name && name[0] !== '/' && byId.some(({ url }) => url === name)) return name;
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
  return function resolve(/** @type {unknown} */ specifier, /** @type {unknown} */ parent = undefined) {
    const isFromParent =
      parent !== undefined && require('internal/process/options').hasOption('--experimental-import-meta-resolve');
    const from = isFromParent ? `${parent}` : url;
    try {
      if (customization.imports !== undefined) return customization.imports.resolveSync(`${specifier}`, from);
      return binding.resolveImport(`${specifier}`, from, customization.conditions.import);
    } catch (error) {
      if (error?.url === undefined) throw error;
      return error.url;
    }
  };
}

module.exports = { importDynamically, importLoaded, initImportMeta, loadGraph, loadRecord, resolverFor, urlOfReferrer };
