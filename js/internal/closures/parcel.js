// A parcel is a part of a graph that is serialised once, and that many tasks refer to.

const { markCloneable } = require('internal/messaging/clone');

class Parcel {
  /**
   * @param {object} message The serialised descriptions of the parcel's nodes.
   * @param {string} name Unique among all parcels.
   * @param {number} weight About how many values the parcel holds.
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
