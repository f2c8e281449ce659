// A connection's limits, as an option and as `database.limits`.

const { coded } = require('internal/errors/codes');
const { argument } = require('internal/sqlite/checks');

const binding = internalBinding('sqlite');

/** In the order of SQLite's numbers for them. */
const NAMES = `length sqlLength column exprDepth compoundSelect vdbeOp functionArg attach likePatternLength
  variableNumber triggerDepth`.split(/\s+/);

/** SQLite lowers any higher value to the limit that it was built with. */
const HIGHEST = 2 ** 31 - 1;
const UNCHANGED = -1;

/** @type {(option: unknown) => number[]} The value to give `binding.limit` for each limit. */
function readLimits(option) {
  const limits = argument(option, 'options.limits', 'an object', {});
  return NAMES.map((name) => {
    const value = argument(limits[name], `options.limits.${name}`, 'an integer', null);
    if (value < 0) {
      throw coded(RangeError, 'ERR_OUT_OF_RANGE', `The "options.limits.${name}" argument must be non-negative.`);
    }
    return value ?? UNCHANGED;
  });
}

/** @param {() => object} connection Throws if the database is closed. */
function limitsOf(connection) {
  const limits = {};
  for (const [id, name] of NAMES.entries()) {
    Object.defineProperty(limits, name, {
      enumerable: true,
      get: () => binding.limit(connection(), id, UNCHANGED),
      set(value) {
        if (value !== Infinity && !Number.isInteger(value)) {
          throw coded(TypeError, 'ERR_INVALID_ARG_TYPE', 'Limit value must be a non-negative integer or Infinity.');
        }
        if (value < 0) throw coded(RangeError, 'ERR_OUT_OF_RANGE', 'Limit value must be non-negative.');
        binding.limit(connection(), id, Math.min(value, HIGHEST));
      },
    });
  }
  return limits;
}

module.exports = { limitsOf, readLimits };
