// The modules that this isolate has loaded, grouped into libraries, and which of them exports a value.
//
// A library is a package, or one of the program's own modules. Another isolate can get what a library exports by
// loading the library, but then gets none of the changes that were made to it here.

const { Module } = require('internal/modules/cjs');
const { byId, filenameOf, pathOf, textOf } = require('internal/modules/records');

const closures = internalBinding('closures');
const modules = internalBinding('modules');

const PACKAGE_FOLDER = /^.*\/node_modules\/((?:@[^/]+\/)?[^/]+)/;

/** @typedef {[format: 'module' | 'commonjs', id: string]} Import How to load a module. The id is a URL or a path. */
/** @typedef {{ module: LoadedModule, path: string[] }} Export */

class Library {
  /** @type {LoadedModule[]} In the order of loading. */
  modules = [];
  /** A task has needed a part of it that cannot be copied. */
  resistsCopying = false;

  /** @param {string} name @param {boolean} isPackage */
  constructor(name, isPackage) {
    this.name = name;
    this.isPackage = isPackage;
  }
}

class LoadedModule {
  /** Its exports are in the index. */
  isIndexed = false;

  /** @param {Import} load @param {any} record A `ModuleRecord` or a `Module`. */
  constructor(load, record) {
    this.load = load;
    this.record = record;
    this.isCommonJS = load[0] === 'commonjs';
    this.filename = this.isCommonJS ? load[1] : pathOf(load[1]);
    this.library = libraryAt(this.filename);
    this.library.modules.push(this);
  }

  get isMain() {
    return this.isCommonJS ? this.record === process.mainModule : this.record.isMain;
  }

  /** `undefined` until it has run. */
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
/** @type {Map<object, LoadedModule>} */
const loaded = new Map();
/** @type {LoadedModule[]} Those outside node_modules. */
const ownModules = [];
/** @type {Map<unknown, Export>} */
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
    if (exports !== undefined) index(module, exports, []);
    module.isIndexed = exports !== undefined;
  } catch {
    // It has thrown, or waits at its top level with some exports still uninitialised.
  }
}

/** @type {(module: LoadedModule, value: any, path: string[]) => void} */
function index(module, value, path) {
  const isPart = path.length > 1 && path.at(-1) !== 'prototype';
  if (Object(value) !== value && typeof value !== 'symbol') return;
  if (isPart && typeof value === 'object' && path[0] !== 'default') return;
  const script = typeof value === 'function' ? closures.scriptName(value) : undefined;
  const definer = script ? libraryAt(filenameOf(script)) : undefined;
  // The user's own function, which was handed to a package.
  if (module.library.isPackage && script && definer?.isPackage === false) return;
  const rival = exported.get(value)?.module.library;
  const isBetter =
    module.library.isPackage && rival !== module.library && (!rival?.isPackage || definer === module.library);
  if (rival !== undefined && !isBetter) return;
  exported.set(value, { module, path });
  if (typeof value === 'symbol' || Array.isArray(value) || ArrayBuffer.isView(value) || path.at(-1) === 'prototype') {
    return;
  }
  const goesDeeper =
    path.length === 0 || (path.length < 3 && module.library.isPackage && !module.filename.endsWith('.json'));
  for (const key of goesDeeper ? Object.getOwnPropertyNames(value) : typeof value === 'function' ? ['prototype'] : []) {
    const descriptor = Object.getOwnPropertyDescriptor(value, key);
    index(module, descriptor?.value, [...path, key]);
  }
}

/** @type {(value: unknown) => Export | undefined} */
function findExport(value) {
  const found = exported.get(value);
  // An export may have been given another value since.
  const present = found?.path.reduce((holder, key) => holder?.[key], found.module.exports());
  return present === value ? found : undefined;
}

/** @type {(module: LoadedModule) => boolean} Whether loading it would run the program's main module again. */
function reachesMain(module) {
  const reached = new Set([module]);
  for (const next of reached) {
    if (next.isMain) return true;
    if (!next.library.isPackage) next.dependencies().forEach((dependency) => reached.add(dependency));
  }
  return false;
}

/** @type {(library: Library) => LoadedModule[]} Its modules that the program loaded, and not the package itself. */
function entriesOf(library) {
  const direct = new Set(ownModules.flatMap((module) => module.dependencies()));
  // What `createRequire` loads has a parent that is in no cache.
  const isDirect = (/** @type {LoadedModule} */ module) =>
    direct.has(module) || (module.record.parent?.filename && !PACKAGE_FOLDER.test(module.record.parent.filename));
  const entries = library.modules.filter(isDirect);
  return entries.length > 0 ? entries : library.modules.slice(0, 1);
}

/** The comment that esbuild and Rolldown put before each module of a bundle that is not minified. */
const BUNDLED_FILE = /^\s*\/\/(?:#region)? (\S+\.(?:[cm]?[jt]sx?|json))\s*$/;

/** @type {Map<string, [line: number, isPackage: boolean][]>} By script. */
const bundledFiles = new Map();

/** @type {(script: string, line: number) => boolean} Whether a bundler says that the line came from a package. */
function isBundledPackage(script, line) {
  if (!bundledFiles.has(script)) {
    const text = textOf(script) ?? '';
    const files = text.includes('node_modules/') ? text.split('\n').map((it) => BUNDLED_FILE.exec(it)?.[1]) : [];
    bundledFiles.set(
      script,
      files.flatMap((file, index) => (file ? [[index + 1, file.includes('node_modules/')]] : [])),
    );
  }
  return bundledFiles.get(script)?.findLast(([start]) => start <= line)?.[1] ?? false;
}

module.exports = {
  Library,
  LoadedModule,
  entriesOf,
  findExport,
  isBundledPackage,
  libraryAt,
  ownModules,
  reachesMain,
  updateLibraries,
};
