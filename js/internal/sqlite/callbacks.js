// The functions, aggregates and authorizer of one connection. SQLite reaches them all through `callback`.

const { argument, mustBe, switches } = require('internal/sqlite/checks');

const binding = internalBinding('sqlite');

// `CallbackKind` in src/bindings/sqlite/functions.rs.
const AUTHORIZE = 0;
const SCALAR = 1;
const STEP = 2;
const INVERSE = 3;
const FINAL = 5;

const TAKES_BIGINTS = 1;
const DETERMINISTIC = 0x800;
const DIRECT_ONLY = 0x80000;
const SQLITE_IGNORE = 2;

const DEFAULTS = { useBigIntArguments: false, varargs: false, deterministic: false, directOnly: false };

class Callbacks {
  /** @type {any[]} Functions and aggregates, by their numbers. */
  #definitions = [];
  /** @type {Map<string, number>} The number of each name and arity, which a new definition takes over. */
  #numbers = new Map();
  /** @type {Map<number, unknown>} The value so far of each aggregation in progress. */
  #totals = new Map();
  /** @type {Set<number>} The aggregations that are windows. */
  #windows = new Set();
  /** @type {Function | null} */
  #authorizer = null;

  /** @param {object} connection */
  constructor(connection) {
    this.connection = connection;
  }

  /** @type {SqlCallback} */
  callback = (kind, ...details) => {
    if (kind === AUTHORIZE) return this.#authorize(details);
    const [number, aggregation, ...values] = details;
    const definition = this.#definitions[number];
    return kind === SCALAR ? definition(...values) : this.#aggregate(kind, definition, aggregation, values);
  };

  /** @type {(name: string, options: object, body: unknown) => void} */
  defineFunction(name, options, body) {
    const { length } = argument(body, 'function', 'a function');
    this.#define(name, 'scalar', length, switches(options, DEFAULTS), body);
  }

  /** @type {(name: string, options: any) => void} */
  defineAggregate(name, options) {
    const { start } = options;
    if (start === undefined) throw mustBe('options.start', 'a function or a primitive value');
    const step = argument(options.step, 'options.step', 'a function');
    const inverse = argument(options.inverse, 'options.inverse', 'a function', null);
    const result = argument(options.result, 'options.result', 'a function', null);
    const arity = Math.max(step.length - 1, (inverse?.length ?? 0) - 1, 0);
    const shape = inverse ? 'window' : 'aggregate';
    this.#define(name, shape, arity, switches(options, DEFAULTS), { start, step, inverse, result });
  }

  /** @param {any} authorizer */
  setAuthorizer(authorizer) {
    if (authorizer !== null && typeof authorizer !== 'function') throw mustBe('callback', 'a function or null');
    binding.setAuthorizer(this.connection, authorizer !== null);
    this.#authorizer = authorizer;
  }

  /** @type {(name: string, shape: string, length: number, options: typeof DEFAULTS, definition: unknown) => void} */
  #define(name, shape, length, options, definition) {
    const arity = options.varargs ? -1 : length;
    const flags =
      (options.useBigIntArguments ? TAKES_BIGINTS : 0) |
      (options.deterministic ? DETERMINISTIC : 0) |
      (options.directOnly ? DIRECT_ONLY : 0);
    const key = `${arity} ${name}`;
    const number = this.#numbers.get(key) ?? this.#definitions.length;
    binding.defineFunction(this.connection, name, number, shape, arity, flags);
    this.#numbers.set(key, number);
    this.#definitions[number] = definition;
  }

  /** @type {(kind: number, definition: any, aggregation: number, values: unknown[]) => unknown} */
  #aggregate(kind, { start, step, inverse, result }, aggregation, values) {
    const totals = this.#totals;
    if (!totals.has(aggregation)) totals.set(aggregation, typeof start === 'function' ? start() : start);
    const total = totals.get(aggregation);
    if (kind === STEP || kind === INVERSE) {
      return totals.set(aggregation, (kind === STEP ? step : inverse)(total, ...values));
    }
    if (kind === FINAL) totals.delete(aggregation);
    // A window's value has been asked for with each row, and SQLite discards its last.
    if (kind === FINAL && this.#windows.delete(aggregation)) return null;
    if (kind !== FINAL) this.#windows.add(aggregation);
    return result ? result(total) : total;
  }

  /** @param {unknown[]} details */
  #authorize(details) {
    const answer = Reflect.apply(
      /** @type {Function} */ (this.#authorizer),
      undefined,
      details.map((detail) => detail ?? null),
    );
    if (!Number.isInteger(answer)) throw new TypeError('Authorizer callback must return an integer authorization code');
    if (answer < 0 || answer > SQLITE_IGNORE) {
      throw new RangeError('Authorizer callback returned a invalid authorization code');
    }
    return answer;
  }
}

module.exports = { Callbacks };
