// `DatabaseSync`.

const { coded, unsupported } = require('internal/errors/codes');
const { Callbacks } = require('internal/sqlite/callbacks');
const { argument, invalidState, mustBe, switches, toDatabasePath } = require('internal/sqlite/checks');
const { limitsOf, readLimits } = require('internal/sqlite/limits');
const { Query } = require('internal/sqlite/query');
const { StatementSync } = require('internal/sqlite/statement');
const { isUint8Array } = require('internal/language/types');

const binding = internalBinding('sqlite');

const CONNECTION_DEFAULTS = {
  open: true,
  readOnly: false,
  enableForeignKeyConstraints: true,
  enableDoubleQuotedStringLiterals: false,
  allowExtension: false,
  defensive: true,
};
const QUERY_DEFAULTS = {
  readBigInts: false,
  returnArrays: false,
  allowBareNamedParameters: true,
  allowUnknownNamedParameters: false,
};

/** @type {(database: unknown) => object} The native connection of an open database. */
let connectionOf;

class DatabaseSync {
  #path;
  #options;
  #queryOptions;
  #timeout;
  #initialLimits;
  /** @type {object | undefined} */
  #limits;
  /** @type {InstanceType<typeof Callbacks> | undefined} Set while the database is open. */
  #callbacks;
  /** How often all statements have been finalized. */
  #epoch = 0;

  static {
    connectionOf = (database) => {
      if (typeof database !== 'object' || database === null) throw mustBe('sourceDb', 'an object');
      if (!(#path in database)) throw mustBe('sourceDb', 'an instance of DatabaseSync');
      return database.#open.connection;
    };
  }

  /**
   * @param {unknown} path
   * @param {any} [options]
   */
  constructor(path, options) {
    this.#path = toDatabasePath(path);
    options = argument(options, 'options', 'an object', {});
    this.#options = switches(options, CONNECTION_DEFAULTS);
    this.#queryOptions = switches(options, QUERY_DEFAULTS);
    this.#timeout = argument(options.timeout, 'options.timeout', 'an integer', 0);
    this.#initialLimits = readLimits(options.limits);
    if (this.#options.allowExtension) throw unsupported('Loading a SQLite extension');
    if (this.#options.open) this.#connect();
  }

  get #open() {
    if (!this.#callbacks) throw invalidState('database is not open');
    return this.#callbacks;
  }

  #connect() {
    const options = this.#options;
    const connection = binding.open(this.#path, options.readOnly, this.#timeout);
    binding.configure(connection, 'foreignKeys', options.enableForeignKeyConstraints);
    binding.configure(connection, 'doubleQuotedStrings', options.enableDoubleQuotedStringLiterals);
    binding.configure(connection, 'defensive', options.defensive);
    this.#initialLimits.forEach((value, id) => value >= 0 && binding.limit(connection, id, value));
    this.#callbacks = new Callbacks(connection);
  }

  get [Symbol.for('sqlite-type')]() {
    return 'node:sqlite';
  }

  get isOpen() {
    return this.#callbacks !== undefined;
  }

  get isTransaction() {
    return binding.isInTransaction(this.#open.connection);
  }

  get limits() {
    return (this.#limits ??= limitsOf(() => this.#open.connection));
  }

  open() {
    if (this.#callbacks) throw invalidState('database is already open');
    this.#connect();
  }

  close() {
    binding.close(this.#open.connection);
    this.#callbacks = undefined;
    this.#epoch++;
  }

  [Symbol.dispose]() {
    if (this.#callbacks) this.close();
  }

  /** @param {string} sql */
  exec(sql) {
    const { connection, callback } = this.#open;
    binding.exec(connection, callback, argument(sql, 'sql', 'a string'));
  }

  /** @type {(sql: string, options?: object) => object} */
  prepare(sql, options) {
    const callbacks = this.#open;
    argument(sql, 'sql', 'a string');
    const chosen = switches(argument(options, 'options', 'an object', {}), this.#queryOptions);
    return new StatementSync(new Query(callbacks, sql, chosen));
  }

  createTagStore(maxSize = 1000) {
    void this.#open;
    if (!Number.isInteger(maxSize)) throw mustBe('maxSize', 'a positive integer');
    if (maxSize < 1) throw coded(RangeError, 'ERR_OUT_OF_RANGE', 'The "maxSize" argument must be a positive integer.');
    const { SQLTagStore } = require('internal/sqlite/tag_store');
    const prepare = (/** @type {string} */ sql) => new Query(this.#open, sql, this.#queryOptions);
    return new SQLTagStore(this, maxSize, prepare, () => this.#epoch);
  }

  /** @type {(name: string, ...rest: unknown[]) => void} The options are optional, and come before the function. */
  function(name, ...rest) {
    const callbacks = this.#open;
    const [options, body] = rest.length < 2 ? [{}, rest[0]] : rest;
    callbacks.defineFunction(argument(name, 'name', 'a string'), argument(options, 'options', 'an object', {}), body);
  }

  /** @type {(name: string, options: object) => void} */
  aggregate(name, options) {
    this.#open.defineAggregate(argument(name, 'name', 'a string'), argument(options, 'options', 'an object'));
  }

  /** @param {Function | null} callback */
  setAuthorizer(callback) {
    this.#open.setAuthorizer(callback);
  }

  /** @param {string} [dbName] */
  location(dbName) {
    return binding.location(this.#open.connection, argument(dbName, 'dbName', 'a string', 'main')) || null;
  }

  /** @param {boolean} active */
  enableDefensive(active) {
    binding.configure(this.#open.connection, 'defensive', argument(active, 'active', 'a boolean'));
  }

  /** @param {string} [dbName] */
  serialize(dbName) {
    const { connection, callback } = this.#open;
    return binding.serialize(connection, callback, argument(dbName, 'dbName', 'a string', 'main'));
  }

  /** @type {(buffer: Uint8Array, options?: object) => void} */
  deserialize(buffer, options) {
    const { connection, callback } = this.#open;
    if (!isUint8Array(buffer)) throw mustBe('buffer', 'a Uint8Array');
    if (buffer.length === 0) {
      throw coded(TypeError, 'ERR_INVALID_ARG_VALUE', 'The "buffer" argument must not be empty.');
    }
    const { dbName } = argument(options, 'options', 'an object', {});
    const schema = argument(dbName, 'options.dbName', 'a string', 'main');
    this.#epoch++;
    binding.deserialize(connection, callback, schema, buffer);
  }

  /** @param {boolean} allow */
  enableLoadExtension(allow) {
    if (argument(allow, 'allow', 'a boolean')) throw unsupported('Loading a SQLite extension');
  }

  loadExtension() {
    throw unsupported('Loading a SQLite extension');
  }

  createSession() {
    throw unsupported('A SQLite session');
  }

  applyChangeset() {
    throw unsupported('A SQLite changeset');
  }
}

// A class that is called without `new` throws an error that has no code.
const Constructor = new Proxy(DatabaseSync, {
  apply() {
    throw coded(TypeError, 'ERR_CONSTRUCT_CALL_REQUIRED', 'Cannot call constructor without `new`');
  },
});
DatabaseSync.prototype.constructor = Constructor;

module.exports = { DatabaseSync: Constructor, connectionOf };
