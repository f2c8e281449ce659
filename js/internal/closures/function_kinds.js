// How functions, classes and their prototypes are read, and made again in another isolate.

const { CannotCopy, KINDS, defineKind } = require('internal/closures/kinds');
const { wrapIfLong } = require('internal/closures/long_strings');
const { UNINITIALISED, siteOf } = require('internal/closures/site');
const { classTextOf } = require('internal/closures/snapshot');
const { loadTemplate } = require('internal/closures/templates');
const { isProxy } = require('internal/language/types');

const binding = internalBinding('closures');
const tasks = internalBinding('tasks');

const { toString } = Function.prototype;

/** @typedef {InstanceType<typeof import('internal/closures/site').Site>} Site */
/** @typedef {import('internal/closures/function_text').Member} Member */

/**
 * A *cell* is an object whose one property stands for a variable that some copied function assigns to. All copied
 * functions that use the variable share the cell, so that each sees the assignment.
 * @type {WeakMap<Function, Map<string, object>>}
 */
const cellsByFunction = new WeakMap();

/** @type {(fn: Function, name: string, cell: object) => void} */
function setCell(fn, name, cell) {
  if (!cellsByFunction.has(fn)) cellsByFunction.set(fn, new Map());
  cellsByFunction.get(fn)?.set(name, cell);
}

/**
 * Gives one cell to all of these functions that use one assigned variable.
 * @param {[Function, Site][]} functions They have been read.
 * @returns {boolean} Whether any must be read again.
 */
function shareCells(functions) {
  /** @type {Map<string, [Function, object][]>} By name: a function that has the variable, and its cell. */
  const assigned = new Map();
  for (const [fn] of functions) {
    for (const [name, cell] of cellsByFunction.get(fn) ?? []) {
      if (!assigned.has(name)) assigned.set(name, []);
      if (!assigned.get(name)?.some((entry) => entry[1] === cell)) assigned.get(name)?.push([fn, cell]);
    }
  }
  let hasChanged = false;
  for (const [fn, site] of assigned.size > 0 ? functions : []) {
    for (const name of site.variables) {
      const own = cellsByFunction.get(fn)?.get(name);
      const shared = assigned
        .get(name)
        ?.find(([other, cell]) => cell === own || binding.isSameVariable(fn, other, name));
      if (shared === undefined || shared[1] === own) continue;
      setCell(fn, name, shared[1]);
      hasChanged = true;
    }
  }
  return hasChanged;
}

/** @type {(fn: any) => unknown[]} Its template, its `this`, its cells, its placeholders, and its other variables. */
function readClosure(fn) {
  const site = /** @type {Site} */ (siteOf(fn));
  const { problem, assigned, placeholders } = site.source;
  if (problem !== undefined) throw new CannotCopy(problem);
  const thisValue = site.usesThis ? site.readThis(fn) : undefined;
  if (thisValue === UNINITIALISED) throw new CannotCopy('uses this before super() has been called');
  /** @type {object[]} */
  const cells = [];
  /** @type {unknown[]} */
  const values = [];
  const bindings = site.variables.map((name) => {
    const value = wrapIfLong(site.read(fn, name));
    if (value === UNINITIALISED) return 'uninitialised';
    if (assigned.has(name) && !cellsByFunction.get(fn)?.has(name)) setCell(fn, name, Object.create(null));
    const cell = cellsByFunction.get(fn)?.get(name);
    if (cell === undefined) values.push(value);
    else cells.push(Object.assign(cell, { [name]: value }));
    return cell === undefined ? 'value' : 'cell';
  });
  const evaluated = placeholders.map((placeholder) => {
    if ('parent' in placeholder) return parentOf(fn);
    return 'member' in placeholder ? findComputedKey(fn, placeholder.member) : readFieldKey(fn, placeholder.variable);
  });
  return [site.template(bindings), thisValue, ...cells, ...evaluated, ...values];
}

/** @param {Function} derived */
function parentOf(derived) {
  const parent = Object.getPrototypeOf(derived);
  return parent === Function.prototype ? null : parent;
}

/** @type {(owner: any, member: Member) => PropertyKey} */
function findComputedKey(owner, member) {
  const holder = member.isStatic ? owner : owner.prototype;
  const key = Reflect.ownKeys(holder).find((candidate) => {
    const { value, get, set } = /** @type {PropertyDescriptor} */ (Object.getOwnPropertyDescriptor(holder, candidate));
    return [value, get, set].some((part) => typeof part === 'function' && toString.call(part) === member.text);
  });
  // The member has been replaced, so its copy may have any key, and will be deleted.
  return key ?? '[replaced]';
}

/** @type {(owner: Function, name: string) => unknown} */
function readFieldKey(owner, name) {
  const key = binding.variable(owner, name);
  if (key === undefined) throw new CannotCopy('has a field whose name is computed');
  return key;
}

/** @type {WeakMap<Function, (values: unknown[]) => void>} From a copy's creation until its variables are set. */
const binders = new WeakMap();

/** @param {Function} fn Some sloppy functions have two properties that tell of their calls in progress. */
function functionKeys(fn) {
  return Reflect.ownKeys(fn).filter((key) => key !== 'arguments' && key !== 'caller');
}

const CLOSURE = defineKind('closure', {
  contents: readClosure,
  keys: functionKeys,
  usualPrototype: Function.prototype,
  create(contents, resolve) {
    const { factory, cellCount, placeholderCount } = loadTemplate(contents[0]);
    const [thisValue, ...rest] = contents.slice(1, 2 + cellCount + placeholderCount).map(resolve);
    const [bind, fn] = factory(...rest.slice(0, cellCount)).apply(thisValue, rest.slice(cellCount));
    binders.set(fn, bind);
    return fn;
  },
  fill(fn, contents) {
    const { cellCount, placeholderCount } = loadTemplate(contents[0]);
    binders.get(fn)?.(contents.slice(2 + cellCount + placeholderCount));
    binders.delete(fn);
  },
});

/** The function of a task. It is only called, so its properties need not go along. */
const TASK_FUNCTION = defineKind('task function', { ...CLOSURE, keys: undefined });

/**
 * @param {any[]} contents A closure's.
 * @param {unknown} value
 * @returns {string | undefined} The variable that has the value. Empty for a cell, whose property has the name.
 */
function describeVariable(contents, value) {
  const { names, cellCount, placeholderCount } = JSON.parse(tasks.text(contents[0]));
  const index = contents.indexOf(value, 1) - 2;
  if (index === -1) return 'this';
  return index >= 0 && index < cellCount ? '' : names[index - cellCount - placeholderCount];
}

const BOUND = defineKind('bound function', {
  contents: (fn) => /** @type {unknown[]} */ (binding.boundParts(fn)),
  keys: functionKeys,
  create: ([target, ...bound], resolve) => Reflect.apply(Function.prototype.bind, resolve(target), bound.map(resolve)),
});

/** A class's method that is bound to an instance. It comes with its class, so it may use `super` and `#names`. */
const BOUND_METHOD = defineKind('bound method', {
  contents: (fn) => [...(findMethod(fn) ?? []), .../** @type {unknown[]} */ (binding.boundParts(fn)).slice(1)],
  keys: functionKeys,
  create([holder, key, ...bound], resolve) {
    return Reflect.apply(Function.prototype.bind, resolve(holder)[resolve(key)], bound.map(resolve));
  },
});

/** @type {(bound: Function) => [holder: object, key: PropertyKey] | undefined} Where a class of its `this` has its target. */
function findMethod(bound) {
  const [target, thisValue] = /** @type {any[]} */ (binding.boundParts(bound));
  for (let holder = thisValue; Object(holder) === holder && !isProxy(holder); holder = Object.getPrototypeOf(holder)) {
    const kind = typeof holder === 'function' ? CLOSURE : classWithPrototype(holder) && CLASS_PROTOTYPE;
    if (kind === undefined) continue;
    const key = Reflect.ownKeys(holder).find((it) => Object.getOwnPropertyDescriptor(holder, it)?.value === target);
    if (key !== undefined && isOwnMember(holder, kind, key, target)) return [holder, key];
  }
  return undefined;
}

/** Only the evaluation of its class can make it, since its methods refer to it for `super`. */
const CLASS_PROTOTYPE = defineKind('class prototype', {
  contents: (prototype) => [prototype.constructor],
  keys: Reflect.ownKeys,
  create: ([owner], resolve) => resolve(owner).prototype,
});

/**
 * A kind of function that a builtin makes for a script. `make` makes one again from what `read` finds in its variables.
 * @type {(name: string, read: (fn: Function) => unknown[], make: (...parts: any[]) => Function, sample: unknown[]) => {
 *   kind: import('internal/closures/kinds').Kind, matches: (fn: Function) => boolean }}
 */
function madeByBuiltin(name, read, make, sample) {
  /** @type {string | undefined} All functions of the kind have the text of one that is made from `sample`. */
  let text;
  return {
    kind: defineKind(name, { contents: read, create: (parts, resolve) => make(...parts.map(resolve)) }),
    matches(fn) {
      text ??= toString.call(make(...sample));
      return toString.call(fn) === text;
    },
  };
}

const MADE_BY_BUILTINS = [
  madeByBuiltin(
    'promisified',
    (fn) => [binding.variable(fn, 'original')],
    (original) => require('node/util').promisify(original),
    [() => {}],
  ),
  madeByBuiltin(
    'require',
    (fn) => [binding.variable(fn, 'module').filename],
    (filename) => require('node/module').createRequire(filename),
    ['/sample.js'],
  ),
  madeByBuiltin(
    'import.meta.resolve',
    (fn) => [binding.variable(fn, 'url')],
    (url) => require('internal/modules/esm').resolverFor(url),
    ['file:///sample.js'],
  ),
  madeByBuiltin(
    'unsupported',
    (fn) => [binding.variable(fn, 'owner'), binding.variable(fn, 'name')],
    (owner, name) => Reflect.get(require('internal/errors/unsupported').refuse({}, owner, [name]), name),
    ['sample', 'sample'],
  ),
];

/** @type {(fn: Function) => import('internal/closures/kinds').Kind | undefined} `undefined` for a builtin's own. */
function kindOfFunction(fn) {
  if (siteOf(fn) !== undefined) return CLOSURE;
  if (binding.boundParts(fn) !== undefined) return findMethod(fn) === undefined ? BOUND : BOUND_METHOD;
  return MADE_BY_BUILTINS.find(({ matches }) => matches(fn))?.kind;
}

/** @type {(object: any) => Function | undefined} The class whose prototype the object is. */
function classWithPrototype(object) {
  const owner = Object.getOwnPropertyDescriptor(object, 'constructor')?.value;
  return classTextOf(owner)?.isClass && owner.prototype === object ? owner : undefined;
}

/** @type {(object: any, kind: object, key: PropertyKey, value: unknown) => boolean} Whether evaluating a class puts it there. */
function isOwnMember(object, kind, key, value) {
  if (typeof value !== 'function' || (kind !== CLOSURE && kind !== CLASS_PROTOTYPE)) return false;
  const owner = kind === CLOSURE ? object : object.constructor;
  const members = classTextOf(owner)?.members ?? [];
  const candidates = members.filter((member) => member.isStatic === (kind === CLOSURE) && (member.key ?? key) === key);
  if (!candidates.some((member) => member.text === toString.call(value))) return false;
  // Evaluating the class again would not give a method the properties that were added to it.
  return Object.keys(value).length === 0 && binding.isSameScope(owner, value);
}

/** In the isolate that runs a copy, only its properties can change: its variables are constant or in cells. */
const COPIED_FUNCTION = { ...KINDS.Object, keys: functionKeys };

module.exports = {
  CLASS_PROTOTYPE,
  CLOSURE,
  COPIED_FUNCTION,
  TASK_FUNCTION,
  classWithPrototype,
  describeVariable,
  isOwnMember,
  kindOfFunction,
  shareCells,
};
