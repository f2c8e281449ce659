// Runs the hooks of `module.registerHooks` for `require`. Hooks speak of URLs, and `require` of filenames.

const { isBuiltin } = require('internal/modules/builtins');
const { Module } = require('internal/modules/cjs');
const { badSource, chainOf } = require('internal/modules/hooks/chain');
const { conditionsToApply } = require('internal/modules/hooks/defaults');
const { registered } = require('internal/modules/hooks/registry');
const { conditionsFor } = require('internal/modules/lookup');
const { filenameOf } = require('internal/modules/records');
const { readText, textOfSource } = require('internal/modules/sources');

const binding = internalBinding('modules');

/** @typedef {{ text: string, format: string | undefined }} Loaded */

/**
 * By filename, what the hooks have said of a module that is about to load.
 * @type {Map<string, { url: string, format?: string, loaded?: Loaded }>}
 */
const resolved = new Map();
/** @type {Set<string>} The files that are being required for an `import`, for which the hooks have run already. */
const imported = new Set();

/** @type {(request: string, parent: any, isMain: boolean, options?: object) => string} */
function resolve(request, parent, isMain, options) {
  if (parent === null && imported.has(request)) return request;
  const parentURL = parent?.filename ? urlOf(parent.filename) : undefined;
  /** @type {import('internal/modules/hooks/chain').Hook} */
  const last = (specifier, context) => {
    const conditions = conditionsToApply('require', context.conditions);
    const isElsewhere = context.parentURL !== parentURL && context.parentURL?.startsWith('file:');
    const from = isElsewhere ? require('internal/modules/cjs').moduleAt(filenameOf(context.parentURL)) : parent;
    const name = specifier.startsWith('file:') ? require('internal/url/file').fileURLToPath(specifier) : specifier;
    return {
      url: urlOf(Module._resolveFilename(name, from, isMain, conditions ? { ...options, conditions } : options)),
    };
  };
  const context = { conditions: conditionsFor('require'), importAttributes: undefined, parentURL };
  const { url, format } = chainOf('resolve', registered.resolve, last, false)(request, context);
  if (url.startsWith('node:')) return url === `node:${request}` ? request : url;
  const filename = filenameOf(url);
  resolved.set(filename, { url, format });
  return filename;
}

/** @param {string} filename */
function urlOf(filename) {
  if (filename[0] === '/') return binding.fileURL(filename);
  return isBuiltin(filename) && !filename.includes(':') ? `node:${filename}` : filename;
}

/**
 * @param {string} filename
 * @param {string | undefined} ownFormat What the file's name and package say.
 * @returns {Loaded}
 */
function load(filename, ownFormat) {
  if (imported.delete(filename)) return { text: readText(filename), format: ownFormat };
  const { url = urlOf(filename), format: hint, loaded } = resolved.get(filename) ?? {};
  resolved.delete(filename);
  return loaded ?? toLoaded(callLoadHooks(url, hint ?? ownFormat));
}

/** @param {string} url A `load` hook may give a source in place of a builtin, which is then required like a file. */
function isReplaced(url) {
  if (registered.load.length === 0) return false;
  if (url in Module._cache) return true;
  const result = callLoadHooks(url, 'builtin');
  if ((result.format ?? 'builtin') !== 'builtin') resolved.set(url, { url, loaded: toLoaded(result) });
  return resolved.has(url);
}

/** @type {(url: string, format: string | undefined) => any} */
function callLoadHooks(url, format) {
  /** @type {import('internal/modules/hooks/chain').Hook} */
  const last = (next, context) => ({
    format: context.format,
    source: next.startsWith('node:') ? null : readText(filenameOf(next)),
  });
  const context = { conditions: conditionsFor('require'), format, importAttributes: {} };
  return chainOf('load', registered.load, last, false)(url, context);
}

/** @type {(result: any) => Loaded} */
function toLoaded({ source, format }) {
  if (source == null) throw badSource();
  return { text: textOfSource(source), format: format ?? undefined };
}

/** @type {(filename: string, isMain: boolean) => unknown} */
function loadWithoutHooks(filename, isMain) {
  imported.add(filename);
  try {
    return Module._load(filename, null, isMain);
  } finally {
    imported.delete(filename);
  }
}

module.exports = { isReplaced, load, loadWithoutHooks, resolve };
