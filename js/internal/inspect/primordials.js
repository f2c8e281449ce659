// The language's functions under the names that Node's code uses, such as `ArrayPrototypeMap`.
// Each function is looked up from its name when asked for, since `inspect` uses about 130 of more than 800.

const { apply, bind, call } = Function.prototype;

/**
 * Makes `this` the first argument.
 * @type {(method: Function) => Function}
 */
const uncurryThis = bind.bind(call);

/** @type {Record<string, any>} */
const classes = {
  AggregateError,
  Array,
  ArrayBuffer,
  Atomics,
  BigInt,
  BigInt64Array,
  BigUint64Array,
  Boolean,
  DataView,
  Date,
  Error,
  EvalError,
  FinalizationRegistry,
  Float32Array,
  Float64Array,
  Function,
  Int16Array,
  Int32Array,
  Int8Array,
  Iterator,
  JSON,
  Map,
  Math,
  Number,
  Object,
  Promise,
  Proxy,
  RangeError,
  ReferenceError,
  Reflect,
  RegExp,
  Set,
  SharedArrayBuffer,
  String,
  Symbol,
  SyntaxError,
  TypeError,
  URIError,
  Uint16Array,
  Uint32Array,
  Uint8Array,
  Uint8ClampedArray,
  WeakMap,
  WeakRef,
  WeakSet,
  Float16Array,
  TypedArray: Object.getPrototypeOf(Uint8Array),
};

/** @type {Record<string, unknown>} */
const irregular = {
  ...classes,
  ArrayPrototypePushApply: apply.bind(Array.prototype.push),
  SafeMap: Map,
  SafeSet: Set,
  SafeStringIterator: String,
  // `inspect` treats every class on this `globalThis` as part of the language, so URL and Buffer must not be on it.
  globalThis: classes,
  internalBinding: () => ({ hasIntl: false }),
  uncurryThis,
};

/** @param {string} name */
function resolve(name) {
  const split = name.indexOf('Prototype');
  const prototype = classes[name.slice(0, split)]?.prototype;
  if (split === -1 || prototype === undefined) {
    let end = 1;
    while (end < name.length && !(name.slice(0, end) in classes)) end++;
    return classes[name.slice(0, end)][keyOf(name.slice(end))];
  }
  const member = name.slice(split + 'Prototype'.length);
  if (member === '') return prototype;
  const getter = member.startsWith('Get') && Object.getOwnPropertyDescriptor(prototype, keyOf(member.slice(3)))?.get;
  return uncurryThis(getter || prototype[keyOf(member)]);
}

/** @type {(member: string) => PropertyKey} */
function keyOf(member) {
  if (member.startsWith('Symbol')) return classes.Symbol[keyOf(member.slice('Symbol'.length))];
  return member[0].toLowerCase() + member.slice(1);
}

const primordials = new Proxy(irregular, { get: (known, name) => known[String(name)] ?? resolve(String(name)) });

module.exports = { primordials };
