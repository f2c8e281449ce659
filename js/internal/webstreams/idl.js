// Converts the arguments of the stream classes, words their errors, and gives the classes their shape.

const { coded, invalidArgType, invalidArgValue } = require('internal/errors/codes');
const { inspectMembers } = require('internal/inspect/members');
const { defineInterface, toDictionary } = require('internal/webidl/common');
const { isObject } = require('internal/webstreams/promises');

/** As a constructor's first argument, says that the second is the state which the new object stands for. */
const FROM_STATE = Symbol('FROM_STATE');

/** @typedef {{ highWaterMark: number | undefined, size: Function | undefined }} Strategy */

/** @type {(value: unknown, name: string) => Function | undefined} */
function toCallback(value, name) {
  if (value === undefined || typeof value === 'function') return value;
  throw invalidArgType(name, 'of type function', value);
}

/**
 * Converts an underlying source, an underlying sink or a transformer, none of which may be null.
 * @type {(value: unknown, name: string) => Record<string, any>}
 */
function toUnderlying(value, name) {
  if (value !== undefined && !isObject(value)) throw invalidArgType(name, 'of type object', value);
  return toDictionary(value, name);
}

/** @type {(value: unknown) => Strategy} */
function toStrategy(value) {
  const strategy = toDictionary(value, 'strategy');
  const mark = strategy.highWaterMark;
  return { highWaterMark: mark === undefined ? undefined : +mark, size: toCallback(strategy.size, 'strategy.size') };
}

/** @type {(strategy: Strategy, byDefault: number) => number} */
function highWaterMarkOf({ highWaterMark }, byDefault) {
  if (highWaterMark === undefined) return byDefault;
  if (highWaterMark >= 0) return highWaterMark;
  throw invalidArgValue('strategy.highWaterMark', highWaterMark, 'is invalid', RangeError);
}

/** @type {(value: any, name: string) => number} Web IDL's `[EnforceRange] unsigned long long`. */
function toByteCount(value, name) {
  const count = Math.trunc(value);
  if (count >= 0 && count <= Number.MAX_SAFE_INTEGER) return count;
  throw invalidArgValue(name, value, 'must be a number of bytes');
}

/** @param {string} problem */
function invalidState(problem) {
  return coded(TypeError, 'ERR_INVALID_STATE', `Invalid state: ${problem}`);
}

/** @param {unknown} key The first argument of a constructor that scripts may not call. */
function checkInternalCall(key) {
  if (key !== FROM_STATE) throw require('internal/webidl/interfaces').illegalConstructor();
}

/**
 * `shown` names the getters that `inspect` shows, and `describe` gives what else it shows.
 * @type {(Class: Function, shown?: string[], describe?: (stream: unknown) => object) => void}
 */
function defineStreamInterface(Class, shown = [], describe = undefined) {
  defineInterface(Class);
  inspectMembers(Class, shown, { describe });
}

module.exports = {
  FROM_STATE,
  checkInternalCall,
  defineStreamInterface,
  highWaterMarkOf,
  invalidState,
  toByteCount,
  toCallback,
  toStrategy,
  toUnderlying,
};
