// Finds where the program may have configured a library, so that a freshly loaded one would behave otherwise.
//
// A library's state does not show this, since most keep caches and scratch values that change with use. This file looks
// in the program's own modules for statements that use an import only for their effect, such as `dayjs.locale('de')`.

const { PARSE_OPTIONS, writtenBy } = require('internal/closures/function_text');
const { findExport, libraryAt, ownModules } = require('internal/closures/libraries');
const { filenameOf, textOf } = require('internal/modules/records');
const { children, isFunction, namesIn } = require('internal/language/syntax');

const modules = internalBinding('modules');

/** @typedef {InstanceType<typeof import('internal/closures/libraries').Library>} Library */
/** @typedef {InstanceType<typeof import('internal/closures/libraries').LoadedModule>} LoadedModule */
/** @typedef {import('internal/closures/libraries').Import} Import */

/**
 * @typedef {object} Setup A statement that may configure a library.
 * @property {Library} library
 * @property {LoadedModule} module The module that has the statement.
 * @property {number} line
 * @property {string} text
 * @property {boolean} isTopLevel The statement runs whenever its module loads.
 */

/** The names of calls that are made for an effect outside their library, and that do not configure it. */
const OUTSIDE_EFFECT_NAMES =
  /^(?:for[A-Z]|each|times$|log$|info$|warn$|error$|debug$|trace$|fatal$|assert|expect)|Sync$/;
/** A call that is awaited, or is an arrow's body, is taken to configure only if it has one of these names. */
const SETUP_NAMES = /^(?:init|setup|config|set[A-Z]|change[A-Z]|use$|register)/;

const BARE_IMPORT = /^\s*(?:import\s*|require\()["']([^./"'][^"']*)["']\)?;?\s*(?:\/\/.*)?$/gm;

/** @type {WeakMap<LoadedModule, Setup[]>} */
const setupsByModule = new WeakMap();

/** @type {(library: Library) => Setup[]} */
function setupsOf(library) {
  // A module that neither names the library nor imports a module that re-exports it is not worth parsing.
  const importers = new Set(ownModules.filter((module) => mayImport(module, library)));
  for (const module of ownModules) {
    if (module.dependencies().some((dependency) => importers.has(dependency) && reexports(dependency))) {
      importers.add(module);
    }
  }
  return [...importers].flatMap(findSetups).filter((setup) => setup.library === library);
}

/** @type {(module: LoadedModule, library: Library) => boolean} */
function mayImport(module, library) {
  if (module.library === library) return false;
  if (module.dependencies().some((dependency) => dependency.library === library)) return true;
  return library.isPackage && (textOf(module.id) ?? '').includes(library.name);
}

/** @param {LoadedModule} module */
function reexports(module) {
  return /\bexport\s*(?:[{*]|default\b)/.test(textOf(module.id) ?? '');
}

/** @type {(module: LoadedModule) => Setup[]} */
function findSetups(module) {
  let setups = setupsByModule.get(module);
  if (setups === undefined) {
    const text = textOf(module.id);
    const isScript = text !== undefined && module.record.format !== 'commonjs' && !module.filename.endsWith('.json');
    setups = isScript ? new ModuleScan(module, text).setups : [];
    setupsByModule.set(module, setups);
  }
  return setups;
}

/** Parses one of the program's modules, and lists its setups. */
class ModuleScan {
  /** @type {Setup[]} */
  setups = [];
  /** @type {Map<string, Library>} The names that stand for a library or a part of one. Scopes are ignored. */
  #bindings = new Map();
  #module;
  #text;

  /** @param {LoadedModule} module @param {string} text */
  constructor(module, text) {
    this.#module = module;
    this.#text = text;
    const options = { ...PARSE_OPTIONS, sourceType: module.isCommonJS ? 'commonjs' : 'module', locations: true };
    const program = require('vendor/acorn/dist/acorn').parse(text, options);
    this.#findBindings(program);
    this.#findEffects(program, true);
  }

  /** @param {any} node */
  #findBindings(node) {
    if (node.type === 'ImportDeclaration') {
      for (const { local, imported, type } of node.specifiers) {
        const name = type === 'ImportDefaultSpecifier' ? 'default' : (imported?.name ?? imported?.value);
        this.#bind([local.name], this.#exporterOf(node.source.value, name));
      }
    } else if (node.type === 'VariableDeclarator' && node.init !== null) {
      this.#bind(namesIn(node.id), this.#libraryOf(node.init, false));
    }
    for (const child of children(node)) this.#findBindings(child);
  }

  /** @type {(names: string[], library: Library | undefined) => void} */
  #bind(names, library) {
    if (library !== undefined) for (const name of names) this.#bindings.set(name, library);
  }

  /**
   * The library that an import comes from, also through a re-export.
   * @type {(specifier: string, name: string | undefined) => Library | undefined}
   */
  #exporterOf(specifier, name) {
    const library = resolveLibrary(specifier, this.#module);
    if (library === undefined || library.isPackage || name === undefined) return library;
    const namespace = library.modules.find((module) => !module.isCommonJS)?.exports();
    if (namespace === undefined || !(name in namespace)) return library;
    return findExport(namespace[name])?.module.library ?? library;
  }

  /** @type {(node: any, throughCalls: boolean) => Library | undefined} The library at the root of `a.b.c`. */
  #libraryOf(node, throughCalls) {
    if (node.type === 'Identifier') return this.#bindings.get(node.name);
    if (node.type === 'ImportExpression') return resolveLibrary(node.source.value, this.#module);
    if (node.type === 'CallExpression' && /require/i.test(node.callee.name) && node.arguments.length === 1) {
      return resolveLibrary(node.arguments[0].value, this.#module);
    }
    const inner = node.type === 'AwaitExpression' ? node.argument : (node.object ?? node.expression);
    const root = inner ?? (throughCalls ? node.callee : undefined);
    return typeof root?.type === 'string' ? this.#libraryOf(root, throughCalls) : undefined;
  }

  /** @type {(node: any, isTopLevel: boolean) => void} */
  #findEffects(node, isTopLevel) {
    const changed = writtenBy(node).filter((target) => target.type !== 'Identifier');
    // The value of an arrow's body is often unused too, as in `plugins.forEach((plugin) => marked.use(plugin))`.
    if (node.type === 'ExpressionStatement') changed.push(...effectsOf(node.expression, false));
    else if (node.expression === true) changed.push(...effectsOf(node.body, true));
    for (const target of changed) {
      const library = this.#libraryOf(target, true);
      if (library === undefined) continue;
      const text = this.#text.slice(node.start, node.end).replace(/;$/, '');
      this.setups.push({ library, module: this.#module, line: node.loc.start.line, text, isTopLevel });
    }
    for (const child of children(node)) this.#findEffects(child, isTopLevel && !isFunction(child));
  }
}

/**
 * @param {any} node An expression whose value may be unused.
 * @param {boolean} needsName Count a call only if its name is among `SETUP_NAMES`.
 * @returns {any[]} The callees and objects that the expression may configure.
 */
function effectsOf(node, needsName) {
  switch (node.type) {
    case 'SequenceExpression':
      return node.expressions.flatMap((/** @type {any} */ part) => effectsOf(part, needsName));
    case 'LogicalExpression':
      return effectsOf(node.right, needsName);
    case 'ConditionalExpression':
      return [...effectsOf(node.consequent, needsName), ...effectsOf(node.alternate, needsName)];
    case 'ChainExpression':
      return effectsOf(node.expression, needsName);
    case 'UnaryExpression':
    case 'AwaitExpression':
      return effectsOf(node.argument, needsName || node.type === 'AwaitExpression');
    case 'CallExpression': {
      const name = node.callee.name ?? node.callee.property?.name ?? '';
      // A call such as `Object.assign(library.defaults, options)` changes its first argument.
      if (/^(?:Object|Reflect)$/.test(node.callee.object?.name)) return node.arguments.slice(0, 1);
      const mayConfigure = needsName ? SETUP_NAMES.test(name) : !OUTSIDE_EFFECT_NAMES.test(name);
      return mayConfigure ? [node.callee] : [];
    }
    default:
      return [];
  }
}

/** @type {(specifier: unknown, from: LoadedModule) => string | undefined} */
function resolve(specifier, from) {
  if (typeof specifier !== 'string') return undefined;
  try {
    const { isCommonJS, filename, id } = from;
    const resolved = isCommonJS ? modules.resolveRequire(specifier, filename) : modules.resolveImport(specifier, id);
    return resolved.startsWith('/') || resolved.startsWith('file:') ? resolved : undefined;
  } catch {
    // An import that cannot be resolved is in a statement that has not run.
    return undefined;
  }
}

/** @type {(specifier: unknown, from: LoadedModule) => Library | undefined} */
function resolveLibrary(specifier, from) {
  const resolved = resolve(specifier, from);
  return resolved === undefined ? undefined : libraryAt(filenameOf(resolved));
}

/** @type {WeakMap<LoadedModule, Import[]>} */
const bareImportsByModule = new WeakMap();

/** @returns {Import[]} The packages that the program imports only for their effect: polyfills, plugins and locales. */
function bareImports() {
  return ownModules.flatMap((module) => {
    if (!bareImportsByModule.has(module)) {
      const specifiers = [...(textOf(module.id) ?? '').matchAll(BARE_IMPORT)].map((match) => match[1]);
      const ids = specifiers.flatMap((specifier) => resolve(specifier, module) ?? []);
      const ofPackages = ids.filter((id) => libraryAt(filenameOf(id)).isPackage);
      bareImportsByModule.set(
        module,
        ofPackages.map((id) => [module.format, id]),
      );
    }
    return /** @type {Import[]} */ (bareImportsByModule.get(module));
  });
}

module.exports = { bareImports, setupsOf };
