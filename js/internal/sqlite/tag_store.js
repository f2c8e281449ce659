// `SQLTagStore`: template tags that bind their values, and keep the most recently used statements.

const { coded } = require('internal/errors/codes');

/** @typedef {InstanceType<typeof import('internal/sqlite/query').Query>} Query */

class SQLTagStore {
  #database;
  #capacity;
  #prepare;
  #currentEpoch;
  #epoch;
  /** @type {Map<string, Query>} From the least recently used to the most. */
  #queries = new Map();

  /**
   * @param {object} database
   * @param {number} capacity
   * @param {(sql: string) => Query} prepare
   * @param {() => number} currentEpoch Changes when the database finalizes its statements.
   */
  constructor(database, capacity, prepare, currentEpoch) {
    this.#database = database;
    this.#capacity = capacity;
    this.#prepare = prepare;
    this.#currentEpoch = currentEpoch;
    this.#epoch = currentEpoch();
  }

  get db() {
    return this.#database;
  }

  get capacity() {
    return this.#capacity;
  }

  get size() {
    return this.#queries.size;
  }

  /** @type {(strings: string[], ...values: unknown[]) => unknown} */
  run(strings, ...values) {
    return this.#queryFor(strings, values).run(values);
  }

  /** @type {(strings: string[], ...values: unknown[]) => unknown} */
  get(strings, ...values) {
    return this.#queryFor(strings, values).get(values);
  }

  /** @type {(strings: string[], ...values: unknown[]) => unknown} */
  all(strings, ...values) {
    return this.#queryFor(strings, values).all(values);
  }

  /** @type {(strings: string[], ...values: unknown[]) => unknown} */
  iterate(strings, ...values) {
    return this.#queryFor(strings, values).iterate(values);
  }

  clear() {
    this.#queries.clear();
  }

  /** @type {(strings: string[], values: unknown[]) => Query} */
  #queryFor(strings, values) {
    if (!Array.isArray(strings) || !strings.every((part) => typeof part === 'string')) {
      throw coded(TypeError, 'ERR_INVALID_ARG_TYPE', 'First argument must be an array of strings (template literal).');
    }
    const queries = this.#queries;
    if (this.#epoch !== this.#currentEpoch()) queries.clear();
    this.#epoch = this.#currentEpoch();

    const sql = strings.join('?');
    const query = queries.get(sql) ?? this.#prepare(sql);
    queries.delete(sql);
    queries.set(sql, query);
    if (queries.size > this.#capacity) queries.delete(/** @type {string} */ (queries.keys().next().value));
    if (query.names.length !== values.length) {
      const message = 'SQLite parameters must be bound using template literal placeholders.';
      throw coded(TypeError, 'ERR_INVALID_ARG_VALUE', message);
    }
    return query;
  }
}

module.exports = { SQLTagStore };
