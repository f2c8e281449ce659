// Deep equality, for node:assert and `util.isDeepStrictEqual`.

const types = require('internal/language/types');

const binding = internalBinding('inspect');

/**
 * `loose` compares primitives with `==`, and ignores prototypes and symbols. `structural` is `strict` without
 * prototypes. `partial` is `structural`, and lets the actual value have more than is expected.
 * @typedef {'loose' | 'strict' | 'structural' | 'partial'} Mode
 */

const { propertyIsEnumerable, toString } = Object.prototype;

/** @type {[(value: unknown) => boolean, (comparison: Comparison, actual: any, expected: any) => boolean][]} */
const KINDS = [
  [Array.isArray, (comparison, actual, expected) => comparison.arrays(actual, expected)],
  [ArrayBuffer.isView, (comparison, actual, expected) => comparison.views(actual, expected)],
  [types.isDate, (_, actual, expected) => sameResult(Date.prototype.getTime, actual, expected)],
  [
    types.isRegExp,
    (_, actual, expected) => ['source', 'flags', 'lastIndex'].every((key) => actual[key] === expected[key]),
  ],
  [types.isSet, (comparison, actual, expected) => comparison.sets(actual, expected)],
  [types.isMap, (comparison, actual, expected) => comparison.maps(actual, expected)],
  [
    types.isAnyArrayBuffer,
    (comparison, actual, expected) => comparison.views(new Uint8Array(actual), new Uint8Array(expected)),
  ],
  [
    (value) => value instanceof Error || types.isNativeError(value),
    (comparison, actual, expected) => comparison.errors(actual, expected),
  ],
  [types.isNumberObject, (_, actual, expected) => sameResult(Number.prototype.valueOf, actual, expected)],
  [types.isStringObject, (_, actual, expected) => sameResult(String.prototype.valueOf, actual, expected)],
  [types.isBooleanObject, (_, actual, expected) => sameResult(Boolean.prototype.valueOf, actual, expected)],
  [types.isBigIntObject, (_, actual, expected) => sameResult(BigInt.prototype.valueOf, actual, expected)],
  [types.isSymbolObject, (_, actual, expected) => sameResult(Symbol.prototype.valueOf, actual, expected)],
  // The contents of these objects cannot be read, so two different ones are never equal.
  [(value) => types.isWeakMap(value) || types.isWeakSet(value) || types.isPromise(value), () => false],
];

/** @type {Record<string, (value: any) => unknown>} By string tag: the state of classes that keep it private. */
const PRIVATE_STATE = {
  __proto__: /** @type {any} */ (null),
  '[object URL]': (url) => url.href,
  '[object URLSearchParams]': (params) => `${params}`,
  '[object Headers]': (headers) => Symbol.iterator in headers && [...headers],
  '[object KeyObject]': (key) => key.export?.({ format: 'jwk' }),
  '[object AbortSignal]': (signal) => [signal.aborted, signal.reason],
  '[object Event]': (event) => event.type,
  '[object CustomEvent]': (event) => [event.type, event.detail],
  '[object MessageEvent]': (event) => [event.type, event.data],
  '[object TextDecoder]': (decoder) => [decoder.encoding, decoder.fatal, decoder.ignoreBOM],
  '[object Blob]': (blob) => [blob.size, blob.type],
  '[object File]': (file) => [file.size, file.type, file.name, file.lastModified],
  '[object CryptoKey]': (key) => [
    key.algorithm,
    key.extractable,
    key.usages,
    /** @type {any} */ (require('node/crypto')).KeyObject.from(key),
  ],
};

/** @type {(actual: unknown, expected: unknown, mode: Mode) => boolean} */
function isDeepEqual(actual, expected, mode) {
  return new Comparison(mode).equal(actual, expected);
}

/** @type {(actual: unknown, expected: unknown, skipPrototype?: boolean) => boolean} */
function isDeepStrictEqual(actual, expected, skipPrototype) {
  return isDeepEqual(actual, expected, skipPrototype ? 'structural' : 'strict');
}

class Comparison {
  /** The objects that enclose the values being compared, on each side. They reveal cycles. */
  #actuals = new Set();
  #expecteds = new Set();

  /** @param {Mode} mode */
  constructor(mode) {
    this.mode = mode;
    this.loose = mode === 'loose';
    this.partial = mode === 'partial';
  }

  /** @type {(actual: any, expected: any) => boolean} */
  equal(actual, expected) {
    if (Object.is(actual, expected)) return true;
    if (!isObject(actual) || !isObject(expected)) {
      // oxlint-disable-next-line eqeqeq
      return this.loose && !isObject(actual) && !isObject(expected) && actual == expected;
    }
    if (this.mode === 'strict' && Object.getPrototypeOf(actual) !== Object.getPrototypeOf(expected)) return false;

    // Cycles are equal if both sides close theirs at the same step.
    const actualRecurs = this.#actuals.has(actual);
    const expectedRecurs = this.#expecteds.has(expected);
    if (actualRecurs || expectedRecurs) return actualRecurs && expectedRecurs;
    this.#actuals.add(actual);
    this.#expecteds.add(expected);
    const result = this.#contents(actual, expected) && this.#properties(actual, expected);
    this.#actuals.delete(actual);
    this.#expecteds.delete(expected);
    return result;
  }

  /** @type {(actual: any, expected: any) => boolean} */
  #contents(actual, expected) {
    const tag = toString.call(actual);
    if (tag !== toString.call(expected)) return false;
    if (tag in PRIVATE_STATE) return this.equal(PRIVATE_STATE[tag](actual), PRIVATE_STATE[tag](expected));
    const kind = kindOf(actual);
    return kind === kindOf(expected) && (kind === undefined || kind[1](this, actual, expected));
  }

  /** @type {(actual: any, expected: any) => boolean} */
  #properties(actual, expected) {
    const keys = this.#keysOf(expected);
    if (!this.partial && keys.length !== this.#keysOf(actual).length) return false;
    return keys.every((key) => propertyIsEnumerable.call(actual, key) && this.equal(actual[key], expected[key]));
  }

  /**
   * The enumerable own keys, without the indices of an array, which are compared as its contents.
   * @type {(object: object) => PropertyKey[]}
   */
  #keysOf(object) {
    const keys =
      (Array.isArray(object) && !types.isProxy(object)) || ArrayBuffer.isView(object)
        ? binding.nonIndexKeys(object, true)
        : Reflect.ownKeys(object).filter(
            (key) => propertyIsEnumerable.call(object, key) && !(Array.isArray(object) && isIndex(key)),
          );
    return this.loose ? keys.filter((key) => typeof key === 'string') : keys;
  }

  /** @type {(actual: number, expected: number) => boolean} */
  #sizesFit(actual, expected) {
    return this.partial ? actual >= expected : actual === expected;
  }

  /** @type {(actual: unknown[], expected: unknown[]) => boolean} */
  arrays(actual, expected) {
    if (!this.#sizesFit(actual.length, expected.length)) return false;
    if (this.partial) return this.#isSubsequence(elementsOf(actual), elementsOf(expected));
    for (let index = 0; index < expected.length; index++) {
      if (!Object.hasOwn(actual, index) || !Object.hasOwn(expected, index)) {
        return this.#sparseArrays(actual, expected, index);
      }
      if (!this.equal(actual[index], expected[index])) return false;
    }
    return true;
  }

  /**
   * Compares arrays with holes by their keys, since the length may be billions.
   * @type {(actual: any, expected: any, start: number) => boolean}
   */
  #sparseArrays(actual, expected, start) {
    const indicesOf = (/** @type {object} */ array) => Object.keys(array).filter(isIndex).slice(start);
    const actualKeys = indicesOf(actual);
    const keys = indicesOf(expected);
    return (
      actualKeys.length === keys.length &&
      keys.every((key, index) => key === actualKeys[index] && this.equal(actual[key], expected[key]))
    );
  }

  /** @type {(actual: ArrayLike<unknown>, expected: ArrayLike<unknown>) => boolean} */
  #isSubsequence(actual, expected) {
    let found = 0;
    for (let index = 0; index < actual.length && found < expected.length; index++) {
      if (this.equal(actual[index], expected[found])) found++;
    }
    return found === expected.length;
  }

  /** @type {(actual: any, expected: any) => boolean} */
  views(actual, expected) {
    const type = Reflect.get(Uint8Array.prototype, Symbol.toStringTag, actual);
    const expectedType = Reflect.get(Uint8Array.prototype, Symbol.toStringTag, expected);
    if (type !== expectedType || !this.#sizesFit(actual.byteLength, expected.byteLength)) return false;
    if (this.partial) {
      return type ? this.#isSubsequence(actual, expected) : this.#isSubsequence(bytesOf(actual), bytesOf(expected));
    }
    if (this.loose && type?.startsWith('Float')) {
      return Array.from(actual).every((number, index) => number === expected[index]);
    }
    return internalBinding('buffer').compare(actual, expected) === 0;
  }

  /** @type {(actual: any, expected: any) => boolean} */
  errors(actual, expected) {
    const fieldsMatch = ['name', 'message', 'cause', 'errors'].every((key) => {
      const isOmitted = this.partial && (expected[key] === undefined || (key === 'message' && expected[key] === ''));
      return isOmitted || this.equal(actual[key], expected[key]);
    });
    const actualHasCause = Object.hasOwn(actual, 'cause');
    const expectsCause = Object.hasOwn(expected, 'cause');
    return fieldsMatch && (actualHasCause === expectsCause || (this.partial && actualHasCause));
  }

  /** @type {(actual: Set<unknown>, expected: Set<unknown>) => boolean} */
  sets(actual, expected) {
    const onlyIn = (/** @type {Set<unknown>} */ one, /** @type {Set<unknown>} */ other) =>
      [...one].filter((value) => !other.has(value));
    return (
      this.#sizesFit(actual.size, expected.size) &&
      this.#pairUp(onlyIn(actual, expected), onlyIn(expected, actual), (one, other) => this.equal(one, other))
    );
  }

  /** @type {(actual: Map<unknown, unknown>, expected: Map<unknown, unknown>) => boolean} */
  maps(actual, expected) {
    if (!this.#sizesFit(actual.size, expected.size)) return false;
    const spare = new Map(actual);
    const wanted = [];
    for (const [key, value] of expected) {
      if (actual.has(key) && this.equal(actual.get(key), value)) spare.delete(key);
      else if (this.loose || isObject(key)) wanted.push([key, value]);
      else return false;
    }
    return this.#pairUp(
      [...spare],
      wanted,
      (one, other) => this.equal(one[0], other[0]) && this.equal(one[1], other[1]),
    );
  }

  /** @type {(spare: any[], wanted: any[], matches: (actual: any, expected: any) => boolean) => boolean} */
  #pairUp(spare, wanted, matches) {
    return wanted.every((expected) => {
      const index = spare.findIndex((actual) => matches(actual, expected));
      if (index === -1) return false;
      spare.splice(index, 1);
      return true;
    });
  }
}

/** @param {object} object */
function kindOf(object) {
  // Plain objects skip the search, since asking V8 about every kind would be most of the cost of comparing them.
  const isPlain = Object.getPrototypeOf(object) === Object.prototype && toString.call(object) === '[object Object]';
  return isPlain ? undefined : KINDS.find(([is]) => is(object));
}

/** @param {unknown} value */
function isObject(value) {
  return typeof value === 'object' && value !== null;
}

/** @param {PropertyKey} key */
function isIndex(key) {
  return typeof key === 'string' && `${Number(key) >>> 0}` === key;
}

/** @type {(array: any) => unknown[]} */
function elementsOf(array) {
  return Object.keys(array)
    .filter(isIndex)
    .map((key) => array[key]);
}

/** @param {ArrayBufferView} view */
function bytesOf(view) {
  return new Uint8Array(view.buffer, view.byteOffset, view.byteLength);
}

/** @type {(method: Function, actual: unknown, expected: unknown) => boolean} */
function sameResult(method, actual, expected) {
  return Object.is(method.call(actual), method.call(expected));
}

module.exports = { isDeepEqual, isDeepStrictEqual };
