// PerformanceObserver. As the standard says, it skips the entry types that the runtime never makes.

const { coded, invalidArgValue } = require('internal/errors/codes');
const { domException, illegalConstructor } = require('internal/webidl/interfaces');
const { FROM_INSIDE, select } = require('internal/performance/entry');
const { buffered, subscribers } = require('internal/performance/timeline');
const { setImmediate } = require('internal/timers/index');
const { validateArray, validateFunction, validateObject } = require('internal/errors/validators');
const { defineInterface, missingArguments } = require('internal/webidl/common');

/** @typedef {import('internal/performance/entry').Entry} Entry */

const SUPPORTED = Object.freeze(['function', 'mark', 'measure', 'resource']);

class PerformanceObserver {
  #callback;
  /** @type {Set<string>} */
  #types = new Set();
  /**
   * The option that `observe` was first called with. Later calls must use the same one.
   * @type {'type' | 'entryTypes' | undefined}
   */
  #style;
  /** @type {Entry[]} */
  #pending = [];

  /** @param {Function} callback */
  constructor(callback) {
    validateFunction(callback, 'callback');
    this.#callback = callback;
  }

  static get supportedEntryTypes() {
    return SUPPORTED;
  }

  /** @param {{ entryTypes?: string[], type?: string, buffered?: boolean }} [options] */
  observe(options = {}) {
    validateObject(options, 'options');
    const { entryTypes, type } = options;
    if (entryTypes === undefined && type === undefined) {
      throw coded(
        TypeError,
        'ERR_MISSING_ARGS',
        'The "options.entryTypes" or "options.type" argument must be specified',
      );
    }
    if (entryTypes !== undefined && type !== undefined) {
      throw invalidArgValue('options.entryTypes', entryTypes, 'can not be set with options.type together');
    }
    if (entryTypes !== undefined) validateArray(entryTypes, 'options.entryTypes');
    const style = entryTypes ? 'entryTypes' : 'type';
    this.#style ??= style;
    if (this.#style !== style) {
      throw domException(
        `This PerformanceObserver can only be given options.${this.#style}`,
        'InvalidModificationError',
      );
    }

    const wanted = (entryTypes ?? [type]).map(String).filter((one) => SUPPORTED.includes(one));
    if (wanted.length === 0) return;
    this.#types = new Set(entryTypes ? wanted : [...this.#types, ...wanted]);
    subscribers.add(this.#offer);
    if (!entryTypes && options.buffered) buffered(wanted[0]).forEach(this.#offer);
  }

  disconnect() {
    subscribers.delete(this.#offer);
    this.#types.clear();
    this.#pending = [];
    this.#style = undefined;
  }

  takeRecords() {
    return this.#pending.splice(0);
  }

  /** @param {Entry} entry */
  #offer = (entry) => {
    if (!this.#types.has(entry.entryType)) return;
    this.#pending.push(entry);
    if (this.#pending.length === 1) setImmediate(() => this.#deliver());
  };

  #deliver() {
    if (this.#pending.length > 0) {
      this.#callback(new PerformanceObserverEntryList(FROM_INSIDE, this.#pending.splice(0)), this);
    }
  }
}

class PerformanceObserverEntryList {
  #entries;

  /** @param {[key: symbol, entries: Entry[]]} args */
  constructor(...args) {
    if (args[0] !== FROM_INSIDE) throw illegalConstructor();
    this.#entries = args[1];
  }

  getEntries() {
    return select(this.#entries);
  }

  /** @param {string} type */
  getEntriesByType(type) {
    if (arguments.length === 0) throw missingArguments('type');
    return select(this.#entries, `${type}`);
  }

  /**
   * @param {string} name
   * @param {string} [type]
   */
  getEntriesByName(name, type = undefined) {
    if (arguments.length === 0) throw missingArguments('name');
    return select(this.#entries, type, `${name}`);
  }
}

for (const Class of [PerformanceObserver, PerformanceObserverEntryList]) defineInterface(Class);

module.exports = { PerformanceObserver, PerformanceObserverEntryList };
