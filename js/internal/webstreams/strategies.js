// ByteLengthQueuingStrategy and CountQueuingStrategy.

const { coded } = require('internal/errors/codes');
const { toDictionary } = require('internal/webidl/common');
const { defineStreamInterface } = require('internal/webstreams/idl');

/** The standard has each function named `size`, and shared by all strategies of its class. */
const BY_BYTES = { size: (/** @type {{ byteLength: number }} */ chunk) => chunk.byteLength };
const BY_COUNT = { size: () => 1 };

/** @param {unknown} init */
function toHighWaterMark(init) {
  const { highWaterMark } = toDictionary(init, 'init');
  if (highWaterMark === undefined) throw coded(TypeError, 'ERR_MISSING_OPTION', 'init.highWaterMark is required');
  return +highWaterMark;
}

class ByteLengthQueuingStrategy {
  #highWaterMark;
  #size = BY_BYTES.size;

  /** @param {unknown} init */
  constructor(init) {
    this.#highWaterMark = toHighWaterMark(init);
  }

  get highWaterMark() {
    return this.#highWaterMark;
  }
  get size() {
    return this.#size;
  }
}
defineStreamInterface(ByteLengthQueuingStrategy, ['highWaterMark']);

class CountQueuingStrategy {
  #highWaterMark;
  #size = BY_COUNT.size;

  /** @param {unknown} init */
  constructor(init) {
    this.#highWaterMark = toHighWaterMark(init);
  }

  get highWaterMark() {
    return this.#highWaterMark;
  }
  get size() {
    return this.#size;
  }
}
defineStreamInterface(CountQueuingStrategy, ['highWaterMark']);

module.exports = { ByteLengthQueuingStrategy, CountQueuingStrategy };
