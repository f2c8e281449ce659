// How functions, classes and their prototypes are read, and made again in another isolate.

const { cellOf, setCell } = require('internal/closures/cells');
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
 * Gives a closure's contents: the number of its template, its `this`, its cells, the values of its placeholders, and
 * the values of its other variables. `layoutOf` says where the last three start.
 * @type {(fn: any) => unknown[]}
 */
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
    if (assigned.has(name) && cellOf(fn, name) === undefined) setCell(fn, name, Object.create(null));
    const cell = cellOf(fn, name);
    if (cell === undefined) {
      values.push(value);
      return 'value';
    }
    cells.push(Object.assign(cell, { [name]: value }));
    return 'cell';
  });
  const evaluated = placeholders.map((placeholder) => {
    if ('parent' in placeholder) return parentOf(fn);
    return 'member' in placeholder ? findComputedKey(fn, placeholder.member) : readFieldKey(fn, placeholder.variable);
  });
  return [site.template(bindings), thisValue, ...cells, ...evaluated, ...values];
}

/** @param {{ cellCount: number, placeholderCount: number }} template Gives indexes into what `readClosure` returns. */
function layoutOf({ cellCount, placeholderCount }) {
  const firstCell = 2;
  const firstPlaceholder = firstCell + cellCount;
  return { firstCell, firstPlaceholder, firstValue: firstPlaceholder + placeholderCount };
}

/** @param {Function} derived */
function parentOf(derived) {
  const parent = Object.getPrototypeOf(derived);
  return parent === Function.prototype ? null : parent;
}

/** @type {(owner: any, member: Member) => PropertyKey} Finds a member's key in its class, by the member's text. */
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

/** @type {WeakMap<Function, (values: unknown[]) => void>} For a copy that is not yet filled: sets its variables. */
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
    const template = loadTemplate(contents[0]);
    const { firstCell, firstPlaceholder, firstValue } = layoutOf(template);
    const thisValue = resolve(contents[1]);
    const cells = contents.slice(firstCell, firstPlaceholder).map(resolve);
    const placeholders = contents.slice(firstPlaceholder, firstValue).map(resolve);
    const [bind, fn] = template.factory(...cells).apply(thisValue, placeholders);
    binders.set(fn, bind);
    return fn;
  },
  fill(fn, contents) {
    const { firstValue } = layoutOf(loadTemplate(contents[0]));
    binders.get(fn)?.(contents.slice(firstValue));
    binders.delete(fn);
  },
});

/** The function of a task. It is only called, so its properties need not go along. */
const TASK_FUNCTION = defineKind('task function', { ...CLOSURE, keys: undefined });

/**
 * @param {any[]} contents What `readClosure` gave.
 * @param {unknown} value
 * @returns {string | undefined} The variable that has the value. Empty for a cell, whose property has the name.
 */
function describeVariable(contents, value) {
  const template = JSON.parse(tasks.text(contents[0]));
  const { firstCell, firstPlaceholder, firstValue } = layoutOf(template);
  const index = contents.indexOf(value, 1);
  if (index === 1) return 'this';
  const isCell = index >= firstCell && index < firstPlaceholder;
  return isCell ? '' : template.names[index - firstValue];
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

/**
 * If a bound function's target is a method of a class of its `this`, says where that method is.
 * @type {(bound: Function) => [holder: object, key: PropertyKey] | undefined}
 */
function findMethod(bound) {
  const [target, thisValue] = /** @type {any[]} */ (binding.boundParts(bound));
  for (let holder = thisValue; Object(holder) === holder && !isProxy(holder); holder = Object.getPrototypeOf(holder)) {
    const kind = typeof holder === 'function' ? CLOSURE : classWithPrototype(holder) && CLASS_PROTOTYPE;
    if (kind === undefined) continue;
    const key = Reflect.ownKeys(holder).find((own) => Object.getOwnPropertyDescriptor(holder, own)?.value === target);
    if (key !== undefined && isOwnMember(holder, kind, key, target)) return [holder, key];
  }
  return undefined;
}

/** A class's prototype is made by evaluating the class, since the methods refer to that very object for `super`. */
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

/**
 * `undefined` for a function that cannot be copied, such as a builtin.
 * @type {(fn: Function) => import('internal/closures/kinds').Kind | undefined}
 */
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

/**
 * Whether evaluating the text of a class gives `object`, which is the class or its prototype, this value under this
 * key.
 * @type {(object: any, kind: object, key: PropertyKey, value: unknown) => boolean}
 */
function isOwnMember(object, kind, key, value) {
  if (typeof value !== 'function' || (kind !== CLOSURE && kind !== CLASS_PROTOTYPE)) return false;
  const isStatic = kind === CLOSURE;
  const owner = isStatic ? object : object.constructor;
  const members = classTextOf(owner)?.members ?? [];
  const candidates = members.filter((member) => member.isStatic === isStatic && (member.key ?? key) === key);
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
};
