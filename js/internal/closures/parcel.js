// A parcel is a part of a graph that is serialised once, and that many tasks refer to.

const { markCloneable } = require('internal/messaging/clone');

class Parcel {
  /**
   * @param {object} message
   * @param {string} name No other parcel has it.
   * @param {number} weight About how many values it holds.
   */
  constructor(message, name, weight) {
    this.message = message;
    this.name = name;
    this.weight = weight;
    markCloneable(this, 'internal/closures/parcel');
  }
}

module.exports = {
  Parcel,
  /** @param {Parcel} parcel */
  serialize: ({ name, weight }) => [name, weight],
  /** @param {Parcel} parcel */
  resourceOf: (parcel) => parcel.message,
  /** @type {(description: [string, number], ports: unknown, message: object) => Parcel} */
  deserialize: ([name, weight], _, message) => new Parcel(message, name, weight),
};
