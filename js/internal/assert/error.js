// `assert.AssertionError`.

const { validateObject } = require('internal/errors/validators');

const CODE = 'ERR_ASSERTION';

class AssertionError extends Error {
  /**
   * @param {{ message?: unknown, actual?: unknown, expected?: unknown, operator?: string, diff?: string, stackStartFn?:
   *   Function }} options
   */
  constructor(options) {
    validateObject(options, 'options');
    const { message, actual, expected, operator, diff = 'simple', stackStartFn } = options;
    super(
      require('internal/assert/describe').describe(
        message == null ? undefined : String(message),
        actual,
        expected,
        operator,
        diff === 'full',
      ),
    );
    // The first line of the stack shows the code.
    const name = { __proto__: null, value: `AssertionError [${CODE}]`, writable: true, configurable: true };
    Object.defineProperty(this, 'name', name);
    Error.captureStackTrace(this, stackStartFn ?? new.target);
    void this.stack;
    Object.assign(this, {
      name: 'AssertionError',
      generatedMessage: !message,
      code: CODE,
      actual,
      expected,
      operator,
      diff,
    });
  }

  toString() {
    return `${this.name} [${CODE}]: ${this.message}`;
  }

  /**
   * Shows the properties briefly, because the message already shows the compared values in full.
   * @type {(depth: number, options: object, inspect: Function) => string}
   */
  [Symbol.for('nodejs.util.inspect.custom')](_depth, options, inspect) {
    return inspect(this, { ...options, customInspect: false, depth: 0, maxStringLength: 512 });
  }
}

module.exports = { AssertionError };
