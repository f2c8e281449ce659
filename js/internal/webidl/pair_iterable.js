// Web IDL's `iterable<name, value>`. Its iterators see the changes that are made while they run.

const { validateFunction } = require('internal/errors/validators');
const { defineInterface, invalidThis } = require('internal/webidl/common');

/** @typedef {readonly [name: string, value: unknown]} Pair */

/**
 * Adds `entries`, `keys`, `values`, `forEach` and the default iterator.
 * @param {Function} Class
 * @param {(self: any) => readonly Pair[]} pairsOf Throws for an object of another class.
 */
function definePairIterable(Class, pairsOf) {
  class PairIterator {
    #owner;
    #select;
    #index = 0;

    /** @param {object} owner @param {(pair: Pair) => unknown} select */
    constructor(owner, select) {
      pairsOf(owner);
      this.#owner = owner;
      this.#select = select;
    }

    /** @returns {IteratorResult<unknown, undefined>} */
    next() {
      if (typeof this !== 'object' || this === null || !(#owner in this)) throw invalidThis(`${Class.name}Iterator`);
      const pair = pairsOf(this.#owner)[this.#index];
      if (pair === undefined) return { value: undefined, done: true };
      this.#index++;
      return { value: this.#select(pair), done: false };
    }

    /** @type {(depth: number | null, options: any, inspect: Function) => string} */
    [Symbol.for('nodejs.util.inspect.custom')](depth, options, inspect) {
      if (depth !== null && depth < 0) return options.stylize('[Object]', 'special');
      const rest = pairsOf(this.#owner).slice(this.#index);
      const items = rest.map((pair) => inspect(this.#select(pair), options));
      const line = items.join(', ');
      const body = line.length > options.breakLength ? `\n  ${items.join(',\n  ')}` : ` ${line}`;
      return `${PairIterator.name} {${body} }`;
    }
  }
  defineInterface(Object.defineProperty(PairIterator, 'name', { value: `${Class.name} Iterator` }));
  Object.setPrototypeOf(PairIterator.prototype, Iterator.prototype);
  Reflect.deleteProperty(PairIterator.prototype, 'constructor');

  Object.assign(Class.prototype, {
    entries() {
      return new PairIterator(this, (pair) => [pair[0], pair[1]]);
    },
    keys() {
      return new PairIterator(this, (pair) => pair[0]);
    },
    values() {
      return new PairIterator(this, (pair) => pair[1]);
    },

    /** @type {(callback: Function, thisArg?: unknown) => void} */
    forEach(callback, thisArg = undefined) {
      pairsOf(this);
      validateFunction(callback, 'callback');
      for (let index = 0; ; index++) {
        const pair = pairsOf(this)[index];
        if (pair === undefined) break;
        callback.call(thisArg, pair[1], pair[0], this);
      }
    },
  });
  Object.defineProperty(Class.prototype, Symbol.iterator, {
    value: Class.prototype.entries,
    writable: true,
    configurable: true,
  });
}

module.exports = { definePairIterable };
