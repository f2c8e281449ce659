// What a statement does, behind `StatementSync` and tag stores: placing parameters, and making rows.

const { invalidState } = require('internal/sqlite/checks');
const { isAnyArrayBuffer } = require('internal/language/types');

const binding = internalBinding('sqlite');

/** Where the values start in what `binding.read` returns. */
const FIRST_VALUE = 2;
const ANY_NUMBER_OF_ROWS = 2 ** 32 - 1;

/**
 * @typedef {Record<'readBigInts' | 'returnArrays' | 'allowBareNamedParameters' | 'allowUnknownNamedParameters', boolean>}
 *   QueryOptions
 */

class Query {
  /** How often the statement has been started. An iterator is valid until this changes. */
  starts = 0;
  /** @type {Map<string, number>} The place of each named parameter. */
  #places = new Map();
  /** @type {Map<string, number> | undefined} The same, by names without their first character. */
  #barePlaces;
  /** @type {string[]} */
  #columns = [];
  /** SQLite compiles a statement again when the schema changes, and its columns may then differ. */
  #columnsVersion = -1;

  /**
   * @param {InstanceType<typeof import('internal/sqlite/callbacks').Callbacks>} callbacks
   * @param {string} sql
   * @param {QueryOptions} options
   */
  constructor({ connection, callback }, sql, options) {
    const [handle, source, parameters] = binding.prepare(connection, callback, sql);
    this.handle = handle;
    this.source = source;
    this.callback = callback;
    this.options = options;
    /** The name of each parameter, unless it is anonymous or numbered. */
    this.names = parameters.map((name) => (name?.startsWith('?') ? undefined : name));
    this.names.forEach((name, place) => name !== undefined && this.#places.set(name, place));
  }

  /** @type {(args: any[]) => unknown[]} Puts a call's arguments in the order of the parameters. */
  toValues(args) {
    const first = args[0];
    const hasNamed =
      typeof first === 'object' && first !== null && !ArrayBuffer.isView(first) && !isAnyArrayBuffer(first);
    if (!hasNamed && this.#places.size === 0) return args;

    /** @type {unknown[]} */
    const values = this.names.map(() => null);
    for (const key of hasNamed ? Object.keys(first) : []) {
      const place = this.#places.get(key) ?? this.#barePlaceOf(key);
      if (place !== undefined) values[place] = first[key];
      else if (!this.options.allowUnknownNamedParameters) throw invalidState(`Unknown named parameter '${key}'`);
    }
    let place = 0;
    for (let index = hasNamed ? 1 : 0; index < args.length; index++) {
      while (this.names[place] !== undefined) place++;
      values[place++] = args[index];
    }
    return values;
  }

  /** @param {unknown[]} values */
  run(values) {
    this.starts++;
    const [changes, lastInsertRowid] = binding.run(this.handle, this.callback, values, this.options.readBigInts);
    return { changes, lastInsertRowid };
  }

  /** @param {unknown[]} values */
  get(values) {
    this.starts++;
    return this.#readRow(values, true);
  }

  /** @param {unknown[]} values */
  all(values) {
    this.starts++;
    const rows = [];
    for (let toBind = /** @type {unknown[] | undefined} */ (values); ; toBind = undefined) {
      const read = binding.read(
        this.handle,
        this.callback,
        toBind,
        ANY_NUMBER_OF_ROWS,
        this.options.readBigInts,
        false,
      );
      const columns = this.#columnsOf(read);
      for (let at = FIRST_VALUE; at < read.length; at += columns.length) rows.push(this.#toRow(columns, read, at));
      if (read[0]) return rows;
    }
  }

  /** @param {unknown[]} values */
  iterate(values) {
    binding.read(this.handle, this.callback, values, 0, false, false);
    return new StatementSyncIterator(this, ++this.starts);
  }

  /** The next row of an iteration, or undefined. */
  next() {
    return this.#readRow(undefined, false);
  }

  /** @type {(values: unknown[] | undefined, resets: boolean) => unknown} */
  #readRow(values, resets) {
    const read = binding.read(this.handle, this.callback, values, 1, this.options.readBigInts, resets);
    return read.length > FIRST_VALUE ? this.#toRow(this.#columnsOf(read), read, FIRST_VALUE) : undefined;
  }

  /** @param {ReturnType<typeof binding.read>} read */
  #columnsOf(read) {
    if (read[1] !== this.#columnsVersion) {
      this.#columns = binding.columns(this.handle).map(([name]) => name ?? '');
      this.#columnsVersion = read[1];
    }
    return this.#columns;
  }

  /** Call this after SQLite's counters have been reset, since the columns' version is one of them. */
  forgetColumns() {
    this.#columnsVersion = -1;
  }

  /** @type {(columns: string[], read: unknown[], at: number) => unknown} */
  #toRow(columns, read, at) {
    if (this.options.returnArrays) return read.slice(at, at + columns.length);
    // V8 makes a hash table for `Object.create(null)`, which is slower and several times as large.
    const row = Object.setPrototypeOf({}, null);
    for (let index = 0; index < columns.length; index++) row[columns[index]] = read[at + index];
    return row;
  }

  /** @param {string} key */
  #barePlaceOf(key) {
    if (!this.options.allowBareNamedParameters) return undefined;
    if (!this.#barePlaces) {
      const places = new Map();
      for (const [name, place] of this.#places) {
        const bare = name.slice(1);
        if (places.has(bare)) {
          const both = `'${this.names[places.get(bare)]}' and '${name}'`;
          throw invalidState(`Cannot create bare named parameter '${bare}' because of conflicting names ${both}.`);
        }
        places.set(bare, place);
      }
      this.#barePlaces = places;
    }
    return this.#barePlaces.get(key);
  }
}

/** @type {(done: boolean, value: unknown) => any} */
const iteration = (done, value) => Object.setPrototypeOf({ done, value }, null);

class StatementSyncIterator extends /** @type {ObjectConstructor} */ (/** @type {unknown} */ (Iterator)) {
  #query;
  #start;
  #hasEnded = false;

  /**
   * @param {Query} query
   * @param {number} start
   */
  constructor(query, start) {
    super();
    this.#query = query;
    this.#start = start;
  }

  next() {
    if (this.#hasEnded) return iteration(true, null);
    if (this.#query.starts !== this.#start) throw invalidState('iterator was invalidated');
    // A statement that has failed is reset, and would start again.
    this.#hasEnded = true;
    const row = this.#query.next();
    this.#hasEnded = row === undefined;
    return iteration(this.#hasEnded, row ?? null);
  }

  return() {
    const { handle, callback, starts } = this.#query;
    const isCurrent = !this.#hasEnded && starts === this.#start;
    this.#hasEnded = true;
    if (isCurrent) binding.reset(handle, callback);
    return iteration(true, null);
  }
}

module.exports = { Query };
