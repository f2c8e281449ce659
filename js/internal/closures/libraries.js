// The modules that this isolate has loaded, grouped into libraries, and which of them exports a value.
//
// A library is a package, or one of the program's own modules. Another isolate can get what a library exports by
// loading the library, but then gets none of the changes that were made to it here.

const { Module } = require('internal/modules/cjs');
const { byId, filenameOf, pathOf } = require('internal/modules/records');

const closures = internalBinding('closures');
const modules = internalBinding('modules');

const PACKAGE_FOLDER = /^.*\/node_modules\/((?:@[^/]+\/)?[^/]+)/;

/** @typedef {[format: 'module' | 'commonjs', id: string]} Import How to load a module. The id is a URL or a path. */
/** @typedef {{ module: LoadedModule, path: string[] }} Export */

class Library {
  /** @type {LoadedModule[]} In the order of loading. */
  modules = [];
  /** A task has needed a part of the library that cannot be copied. */
  hasUncopyablePart = false;

  /** @param {string} name @param {boolean} isPackage */
  constructor(name, isPackage) {
    this.name = name;
    this.isPackage = isPackage;
  }
}

class LoadedModule {
  /** The module's exports have been added to `exported`. */
  isIndexed = false;

  /** @param {Import} load @param {any} record A `ModuleRecord` or a `Module`. */
  constructor(load, record) {
    const [format, id] = load;
    this.load = load;
    this.format = format;
    this.id = id;
    this.record = record;
    this.isCommonJS = format === 'commonjs';
    this.filename = this.isCommonJS ? id : pathOf(id);
    this.library = libraryAt(this.filename);
    this.library.modules.push(this);
  }

  get isMain() {
    return this.isCommonJS ? this.record === process.mainModule : this.record.isMain;
  }

  /** Gives `undefined` until the module has run. */
  exports() {
    if (this.isCommonJS) return this.record.loaded ? this.record.exports : undefined;
    return modules.status(this.record.id) === 'evaluated' ? modules.namespace(this.record.id) : undefined;
  }

  /** @returns {LoadedModule[]} */
  dependencies() {
    const records = (this.isCommonJS ? this.record.children : this.record.dependencies) ?? [];
    return records.flatMap((/** @type {object} */ record) => loaded.get(record) ?? []);
  }
}

/** @type {Map<string, Library>} By a package's folder, or an own module's file. */
const libraries = new Map();
/** @type {Map<object, LoadedModule>} By record. */
const loaded = new Map();
/** @type {LoadedModule[]} The modules outside node_modules. */
const ownModules = [];
/** @type {Map<unknown, Export>} By the exported value. */
const exported = new Map();

/** @param {string} filename */
function libraryAt(filename) {
  const [key, name = filename] = PACKAGE_FOLDER.exec(filename) ?? [filename];
  if (!libraries.has(key)) libraries.set(key, new Library(name, key !== filename));
  return /** @type {Library} */ (libraries.get(key));
}

/** Takes note of the modules that have been loaded since the last call, and returns whether there are any. */
function updateLibraries() {
  const known = loaded.size;
  for (const record of byId) {
    const isCode = record?.format === 'module' || record?.format === 'commonjs';
    if (isCode && record.url.startsWith('file:')) add(['module', record.url], record);
  }
  for (const [filename, record] of Object.entries(Module._cache)) add(['commonjs', filename], record);
  return loaded.size > known;
}

/** @type {(load: Import, record: object) => void} */
function add(load, record) {
  let module = loaded.get(record);
  if (module === undefined) {
    module = new LoadedModule(load, record);
    loaded.set(record, module);
    if (!module.library.isPackage) ownModules.push(module);
  }
  if (module.isIndexed) return;
  try {
    const exports = module.exports();
    if (exports !== undefined) indexExport(module, exports, []);
    module.isIndexed = exports !== undefined;
  } catch {
    // The module has thrown, or waits at its top level with some exports still uninitialised.
  }
}

/**
 * Records that the module exports the value, and does the same for the parts of the value that a task may refer to.
 * @type {(module: LoadedModule, value: any, path: string[]) => void}
 */
function indexExport(module, value, path) {
  const { library } = module;
  const isPrimitive = Object(value) !== value && typeof value !== 'symbol';
  const isPrototype = path.at(-1) === 'prototype';
  const isDataInNamedExport = typeof value === 'object' && path.length > 1 && !isPrototype && path[0] !== 'default';
  if (isPrimitive || isDataInNamedExport) return;

  const script = typeof value === 'function' ? closures.scriptName(value) : undefined;
  const definer = script ? libraryAt(filenameOf(script)) : undefined;
  const isUserFunctionInPackage = library.isPackage && definer?.isPackage === false;
  if (isUserFunctionInPackage) return;
  const earlier = exported.get(value)?.module.library;
  if (earlier !== undefined && !isBetterExporter(library, earlier, definer)) return;
  exported.set(value, { module, path });

  if (isPrototype) return;
  for (const key of keysToIndex(module, value, path.length)) {
    indexExport(module, Object.getOwnPropertyDescriptor(value, key)?.value, [...path, key]);
  }
}

/**
 * Of two libraries that export one value, a package wins over one of the program's modules, and the package that
 * defines a function wins over another package. Otherwise the earlier library wins.
 * @type {(library: Library, earlier: Library, definer: Library | undefined) => boolean}
 */
function isBetterExporter(library, earlier, definer) {
  if (!library.isPackage || library === earlier) return false;
  return !earlier.isPackage || library === definer;
}

/** How many properties deep the exports of a package are indexed. */
const PACKAGE_DEPTH = 3;

/** @type {(module: LoadedModule, value: any, depth: number) => string[]} */
function keysToIndex(module, value, depth) {
  if (typeof value === 'symbol' || Array.isArray(value) || ArrayBuffer.isView(value)) return [];
  const isPackageCode = module.library.isPackage && !module.filename.endsWith('.json');
  const maxDepth = isPackageCode ? PACKAGE_DEPTH : 1;
  if (depth < maxDepth) return Object.getOwnPropertyNames(value);
  return typeof value === 'function' ? ['prototype'] : [];
}

/** @type {(value: unknown) => Export | undefined} */
function findExport(value) {
  const found = exported.get(value);
  // An export may have been given another value since.
  const present = found?.path.reduce((holder, key) => holder?.[key], found.module.exports());
  return present === value ? found : undefined;
}

/** @type {(module: LoadedModule) => boolean} Whether loading the module would run the main module again. */
function reachesMain(module) {
  const reached = new Set([module]);
  for (const next of reached) {
    if (next.isMain) return true;
    if (!next.library.isPackage) next.dependencies().forEach((dependency) => reached.add(dependency));
  }
  return false;
}

/**
 * The modules of a package that the program itself imports, or else the first to have been loaded.
 * @type {(library: Library) => LoadedModule[]}
 */
function entriesOf(library) {
  const direct = new Set(ownModules.flatMap((module) => module.dependencies()));
  // What `createRequire` loads has a parent that is in no cache.
  const isDirect = (/** @type {LoadedModule} */ module) =>
    direct.has(module) || (module.record.parent?.filename && !PACKAGE_FOLDER.test(module.record.parent.filename));
  const entries = library.modules.filter(isDirect);
  return entries.length > 0 ? entries : library.modules.slice(0, 1);
}

module.exports = {
  Library,
  LoadedModule,
  entriesOf,
  findExport,
  libraryAt,
  ownModules,
  reachesMain,
  updateLibraries,
};
