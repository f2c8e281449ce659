// `StatementSync`.

const { coded } = require('internal/errors/codes');
const { argument } = require('internal/sqlite/checks');
const { Query } = require('internal/sqlite/query');

const binding = internalBinding('sqlite');

/** @type {Record<string, number | undefined>} SQLite's `SQLITE_STMTSTATUS_` numbers. */
const COUNTERS = Object.setPrototypeOf(
  { fullscanStep: 1, sort: 2, autoindex: 3, vmStep: 4, reprepare: 5, run: 6, filterMiss: 7, filterHit: 8, memused: 99 },
  null,
);

class StatementSync {
  #query;

  /** @param {InstanceType<typeof Query>} query */
  constructor(query) {
    if (!(query instanceof Query)) throw coded(Error, 'ERR_ILLEGAL_CONSTRUCTOR', 'Illegal constructor');
    this.#query = query;
  }

  get sourceSQL() {
    return this.#query.source;
  }

  get expandedSQL() {
    return binding.expandedSql(this.#query.handle);
  }

  /** @param {unknown[]} args */
  run(...args) {
    return this.#query.run(this.#query.toValues(args));
  }

  /** @param {unknown[]} args */
  get(...args) {
    return this.#query.get(this.#query.toValues(args));
  }

  /** @param {unknown[]} args */
  all(...args) {
    return this.#query.all(this.#query.toValues(args));
  }

  /** @param {unknown[]} args */
  iterate(...args) {
    return this.#query.iterate(this.#query.toValues(args));
  }

  columns() {
    return binding
      .columns(this.#query.handle)
      .map(([name, column = null, table = null, database = null, type = null]) => {
        return { __proto__: null, column, database, name, table, type };
      });
  }

  /** @param {string} counter */
  stat(counter) {
    const number = COUNTERS[argument(counter, 'counter', 'a string')];
    if (number === undefined) {
      throw coded(TypeError, 'ERR_INVALID_ARG_VALUE', 'The "counter" argument is not a valid statistic name.');
    }
    return binding.status(this.#query.handle, number, false);
  }

  resetStats() {
    for (const number of Object.values(COUNTERS)) binding.status(this.#query.handle, Number(number), true);
    this.#query.forgetColumns();
  }

  /** @param {boolean} enabled */
  setAllowBareNamedParameters(enabled) {
    this.#query.options.allowBareNamedParameters = argument(enabled, 'allowBareNamedParameters', 'a boolean');
  }

  /** @param {boolean} enabled */
  setAllowUnknownNamedParameters(enabled) {
    this.#query.options.allowUnknownNamedParameters = argument(enabled, 'enabled', 'a boolean');
  }

  /** @param {boolean} enabled */
  setReadBigInts(enabled) {
    this.#query.options.readBigInts = argument(enabled, 'readBigInts', 'a boolean');
  }

  /** @param {boolean} enabled */
  setReturnArrays(enabled) {
    this.#query.options.returnArrays = argument(enabled, 'returnArrays', 'a boolean');
  }

  close() {
    binding.finalize(this.#query.handle);
  }

  [Symbol.dispose]() {
    try {
      this.close();
    } catch {
      // The statement has been finalized already, or is running.
    }
  }
}

module.exports = { StatementSync };
