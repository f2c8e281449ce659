// The kinds of object that can be copied to another isolate: how each is read, and how it is made again.

const { coded } = require('internal/errors/codes');
const { isAnyArrayBuffer, isNativeError, isProxy, isSharedArrayBuffer } = require('internal/language/types');
const { IsolateVariable } = require('internal/closures/isolate_variables');
const { LongString } = require('internal/closures/long_strings');
const { isStandardView } = require('internal/closures/plain');
const { scriptOf } = require('internal/closures/site');

const { hostKey } = internalBinding('extras');
const inspect = internalBinding('inspect');

/**
 * @typedef {object} Kind
 * @property {string} name
 * @property {(object: any) => any[]} [contents] Reads what the object holds apart from its properties.
 * @property {(object: any, contents: any[], integrity: unknown) => boolean} [hasContents] Whether the object still
 *   has these contents. It is quicker than reading them again.
 * @property {(object: any) => Uint8Array} [bytes] Reads the object's binary data.
 * @property {(object: any, bytes: Uint8Array) => boolean} [hasBytes] Like `hasContents`, for `bytes`.
 * @property {(object: any) => PropertyKey[]} [keys] Lists the properties to copy. A kind without `keys` has neither
 *   its properties nor its prototype copied.
 * @property {object} [usualPrototype] The prototype that `create` gives the object.
 * @property {(contents: any[], resolve: (part: any) => any, bytes: Uint8Array) => any} create Makes the object, which
 *   may be empty. The contents are as they were sent, and `resolve` gives the value of a part, which may be empty too.
 * @property {(object: any, contents: any[]) => void} [fill] Completes the object, from contents that are resolved.
 * @property {boolean} [isCloned] The object itself is sent, by the structured clone.
 */

/** An error whose message says what a value is, and why it cannot be copied. */
class CannotCopy extends Error {}

/** A captured array of at least this many numbers is sent as bytes. */
const MIN_NUMBER_ARRAY_LENGTH = 1024;

const { ownKeys } = Reflect;
const { getOwnPropertyDescriptor, getPrototypeOf } = Object;
const TypedArrayPrototype = getPrototypeOf(Uint8Array.prototype);

/** @param {object} object */
const namedKeys = (object) => inspect.nonIndexKeys(object, false).filter((key) => key !== 'length');
/** @param {string} path Such as `Intl.Collator`. */
const globalAt = (path) => path.split('.').reduce((holder, key) => holder[key], /** @type {any} */ (globalThis));

/** @type {(array: unknown[], elements: unknown[]) => boolean} */
function hasElements(array, elements) {
  if (array.length !== elements.length) return false;
  // Unlike a loop with an index, this leaves the user's array in the representation that V8 chose for it.
  return Array.prototype.findIndex.call(array, (element, index) => !Object.is(element, elements[index])) === -1;
}

/** @type {(array: number[], bytes: Uint8Array) => boolean} Only arrays of numbers come here, so V8 boxes no element. */
function hasNumbers(array, bytes) {
  const numbers = new Float64Array(bytes.buffer);
  if (array.length !== numbers.length) return false;
  for (let index = 0; index < numbers.length; index++) {
    // `===` is quicker than `Object.is`, but cannot tell 0 from -0, and is false for NaN.
    const isSame = array[index] === numbers[index] && numbers[index] !== 0;
    if (!isSame && !Object.is(array[index], numbers[index])) return false;
  }
  return true;
}

/** @param {unknown[]} array */
function isLongListOfNumbers(array) {
  return (
    array.length >= MIN_NUMBER_ARRAY_LENGTH &&
    Array.prototype.findIndex.call(array, (element) => typeof element !== 'number') === -1
  );
}

/** @type {(map: any, contents: any[]) => void} */
function fillMap(map, contents) {
  for (let index = 0; index < contents.length; index += 2) map.set(contents[index], contents[index + 1]);
}

/** @type {(set: any, contents: any[]) => void} */
function fillSet(set, contents) {
  for (const value of contents) set.add(value);
}

/** @param {ArrayBufferView} view */
function typeOfView(view) {
  return Reflect.get(TypedArrayPrototype, Symbol.toStringTag, view) ?? 'DataView';
}

/** @type {(type: string, buffer: ArrayBufferLike, offset: number, bytes: number) => ArrayBufferView} */
function createView(type, buffer, offset, bytes) {
  const View = globalAt(type);
  return new View(buffer, offset, bytes / (View.BYTES_PER_ELEMENT ?? 1));
}

/** @type {Record<string, Omit<Kind, 'name'>>} A builtin class's kind has that class's name. */
const DEFINITIONS = {
  Object: { keys: ownKeys, usualPrototype: Object.prototype, create: () => ({}) },
  Array: {
    // Unlike `slice`, this calls no constructor of a subclass.
    contents: (array) => /** @type {any[]} */ ([]).concat(array),
    hasContents: (array, contents, integrity) => integrity === 'freeze' || hasElements(array, contents),
    keys: namedKeys,
    usualPrototype: Array.prototype,
    // The unpacker resolves the contents in place, so that list can be the array itself.
    create: (contents) => contents,
  },
  'number array': {
    bytes: (array) => new Uint8Array(new Float64Array(array).buffer),
    hasBytes: hasNumbers,
    keys: namedKeys,
    create: (_, __, bytes) => Array.from(new Float64Array(bytes.buffer)),
  },
  Map: {
    contents(map) {
      /** @type {any[]} */
      const contents = [];
      Map.prototype.forEach.call(map, (value, key) => contents.push(key, value));
      return contents;
    },
    hasContents(map, contents) {
      let index = 0;
      let isSame = true;
      Map.prototype.forEach.call(map, (value, key) => {
        isSame &&= Object.is(key, contents[index]) && Object.is(value, contents[index + 1]);
        index += 2;
      });
      return isSame && index === contents.length;
    },
    keys: ownKeys,
    create: () => new Map(),
    fill: fillMap,
  },
  Set: {
    contents: (set) => [...Set.prototype.values.call(set)],
    keys: ownKeys,
    create: () => new Set(),
    fill: fillSet,
  },
  WeakMap: { contents: weakEntries, keys: ownKeys, create: () => new WeakMap(), fill: fillMap },
  WeakSet: { contents: weakEntries, keys: ownKeys, create: () => new WeakSet(), fill: fillSet },
  Date: { contents: (date) => [Date.prototype.getTime.call(date)], keys: ownKeys, create: ([time]) => new Date(time) },
  RegExp: {
    contents: ({ source, flags }) => [source, flags],
    keys: ownKeys,
    create: ([text, flags]) => RegExp(text, flags),
  },
  Error: { keys: ownKeys, create: () => new Error() },
  ArrayBuffer: {
    contents: (buffer) => (buffer.resizable ? [buffer.maxByteLength] : []),
    bytes: (buffer) => new Uint8Array(buffer),
    create([maxByteLength], _, bytes) {
      if (maxByteLength === undefined) return bytes.buffer;
      const buffer = new ArrayBuffer(bytes.length, { maxByteLength });
      new Uint8Array(buffer).set(bytes);
      return buffer;
    },
  },
  view: {
    contents: (view) => [typeOfView(view), view.buffer, view.byteOffset, view.byteLength],
    keys: namedKeys,
    create: ([type, buffer, offset, length], resolve) => createView(type, resolve(buffer), offset, length),
  },
  // A view of part of a buffer takes only its own bytes along: a small Buffer is part of a pool that keeps changing.
  'partial view': {
    contents: (view) => [typeOfView(view)],
    bytes: (view) => new Uint8Array(view.buffer, view.byteOffset, view.byteLength),
    keys: namedKeys,
    create: ([type], _, bytes) => createView(type, bytes.buffer, 0, bytes.length),
  },
  symbol: {
    contents: (symbol) => [symbol.description, Symbol.keyFor(symbol) !== undefined],
    create: ([description, isRegistered]) => (isRegistered ? Symbol.for(description) : Symbol(description)),
  },
  'long string': { contents: ({ text }) => [text], create: ([text]) => text },
  'isolate variable': {
    contents: ({ name }) => [name],
    create: ([name]) => Reflect.get(require('node/worker_threads'), name),
  },
  cloned: { isCloned: true, create: ([clone]) => clone },
  URL: madeFrom('URL', (url) => [url.href]),
  URLSearchParams: madeFrom('URLSearchParams', (parameters) => [`${parameters}`]),
  Headers: madeFrom('Headers', (headers) => [[...headers]]),
  TextEncoder: madeFrom('TextEncoder', () => []),
  TextDecoder: madeFrom('TextDecoder', ({ encoding, fatal, ignoreBOM }) => [encoding, { fatal, ignoreBOM }]),
  'Intl.Locale': madeFrom('Intl.Locale', (locale) => [`${locale}`]),
  'Intl.DateTimeFormat': madeFrom('Intl.DateTimeFormat', dateFormatArguments),
};
const INTL_CLASSES = 'Collator DisplayNames ListFormat NumberFormat PluralRules RelativeTimeFormat Segmenter';
for (const name of INTL_CLASSES.split(' ')) {
  DEFINITIONS[`Intl.${name}`] = madeFrom(`Intl.${name}`, intlArguments);
}
const TEMPORAL_CLASSES =
  'Duration Instant PlainDate PlainDateTime PlainMonthDay PlainTime PlainYearMonth ZonedDateTime';
for (const name of TEMPORAL_CLASSES.split(' ')) {
  const create = (/** @type {string[]} */ [text]) => globalAt(`Temporal.${name}`).from(text);
  DEFINITIONS[`Temporal.${name}`] = { contents: (value) => [value.toString()], create };
}

/** @type {Record<string, Kind>} By name. `function_kinds`, `table_kinds` and `references` add their own. */
const KINDS = Object.create(null);

/** @type {(name: string, definition: Omit<Kind, 'name'>) => Kind} */
function defineKind(name, definition) {
  // Every kind has every field, so that the loops which read them stay fast.
  const { contents, hasContents, bytes, hasBytes, keys, usualPrototype, create, fill, isCloned } = definition;
  KINDS[name] = { name, contents, hasContents, bytes, hasBytes, keys, usualPrototype, create, fill, isCloned };
  return KINDS[name];
}
for (const [name, definition] of Object.entries(DEFINITIONS)) defineKind(name, definition);

/** @param {any} collection */
function weakEntries(collection) {
  const [entries] = inspect.previewEntries(collection);
  if (entries === undefined) throw new CannotCopy('only looks like a weak collection');
  return entries;
}

/**
 * The kind of a global class whose constructor can make an equal instance. `argumentsOf` must give JSON.
 * @type {(path: string, argumentsOf: (object: any) => unknown[]) => Omit<Kind, 'name'>}
 */
function madeFrom(path, argumentsOf) {
  return {
    contents: (object) => [JSON.stringify(argumentsOf(object))],
    // Symbol keys are left out, since a builtin class may keep its internal state under them.
    keys: (object) => Object.keys(object),
    create: ([json]) => Reflect.construct(globalAt(path), JSON.parse(json)),
  };
}

/** @param {any} formatter */
function intlArguments(formatter) {
  const options = formatter.resolvedOptions();
  return [options.locale, options];
}

/** @type {WeakSet<object>} */
const checkedDateFormats = new WeakSet();

/** @param {Intl.DateTimeFormat} format In some locales, a format's resolved options give another pattern. */
function dateFormatArguments(format) {
  const [locale, options] = intlArguments(format);
  if (!checkedDateFormats.has(format)) {
    const sample = Date.UTC(2001, 1, 3, 4, 5, 6);
    const copy = new Intl.DateTimeFormat(locale, options);
    if (copy.format(sample) !== format.format(sample)) {
      throw new CannotCopy('is an Intl.DateTimeFormat that its resolved options do not describe');
    }
    checkedDateFormats.add(format);
  }
  return [locale, options];
}

const CLONED_CLASSES = new Set(
  'SharedArrayBuffer WebAssembly.Module WebAssembly.Memory Boolean Number String BigInt'.split(' '),
);

/** Builtin classes whose instances keep all their state in ordinary properties. */
const RECORD_CLASSES = /^(?:Object|Function|Stats|BigIntStats|StatFs|Dirent)$/;

/** @type {WeakMap<object, string>} */
const builtinClassNames = new WeakMap();

/** @type {(prototype: any) => string} The name of the nearest builtin class that an instance inherits from. */
function builtinClassOf(prototype) {
  if (prototype === null || prototype === Object.prototype) return 'Object';
  let name = builtinClassNames.get(prototype);
  if (name === undefined) {
    const constructor = getOwnPropertyDescriptor(prototype, 'constructor')?.value;
    const isBuiltin = typeof constructor === 'function' && scriptOf(constructor) === undefined;
    const tag = getOwnPropertyDescriptor(prototype, Symbol.toStringTag)?.value;
    // Iterators and generators have a tag and no constructor.
    if (isBuiltin || /(?:Iterator|Generator)(?: Helper)?$/.test(tag)) name = tag ?? constructor.name;
    else name = builtinClassOf(getPrototypeOf(prototype));
    builtinClassNames.set(prototype, /** @type {string} */ (name));
  }
  return /** @type {string} */ (name);
}

/**
 * @param {any} value An object that is no function, or a symbol.
 * @param {boolean} isPrototype The value is a prototype, which may inherit from a builtin class but is no instance.
 * @param {boolean} isHandedOver The value is in an argument or a result, so its buffers may be transferred.
 * @returns {Kind}
 */
function kindOfData(value, isPrototype, isHandedOver) {
  if (typeof value === 'symbol') return KINDS.symbol;
  if (isProxy(value)) throw new CannotCopy('is a Proxy');
  const prototype = getPrototypeOf(value);
  // `hostKey` is set on a builtin object that the structured clone can send, and is '' on one that it must refuse.
  if (value[hostKey]) return KINDS.cloned;
  if (Array.isArray(value)) return !isHandedOver && isLongListOfNumbers(value) ? KINDS['number array'] : KINDS.Array;
  if (prototype === LongString.prototype) return KINDS['long string'];
  if (prototype === IsolateVariable.prototype) return KINDS['isolate variable'];
  const name = builtinClassOf(prototype);
  if (name === 'Object' && value[hostKey] === '') throw new CannotCopy('is marked as uncloneable');
  const onlyInheritsFromError = value instanceof Error && !isNativeError(value);
  if (RECORD_CLASSES.test(name) || isPrototype || onlyInheritsFromError) return KINDS.Object;
  if (isNativeError(value)) return KINDS.Error;
  if (CLONED_CLASSES.has(name)) return KINDS.cloned;
  if (isHandedOver && (isStandardView(value) || isAnyArrayBuffer(value))) return KINDS.cloned;
  if (ArrayBuffer.isView(value)) {
    const isWhole = value.byteLength === value.buffer.byteLength || isSharedArrayBuffer(value.buffer);
    return isWhole ? KINDS.view : KINDS['partial view'];
  }
  if (name in KINDS) return KINDS[name];
  throw new CannotCopy(`is ${/^[AEIO]/.test(name) ? 'an' : 'a'} ${name}, which cannot leave its isolate`);
}

/** @param {string} message */
function invalidTask(message) {
  return coded(TypeError, 'ERR_INVALID_TASK', message);
}

module.exports = { CannotCopy, KINDS, builtinClassOf, defineKind, invalidTask, kindOfData };
