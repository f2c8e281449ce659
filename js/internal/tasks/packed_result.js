// A task's result that holds instances, functions or symbols, which the structured clone alone would lose.

const { markCloneable } = require('internal/messaging/clone');

/** @typedef {import('internal/closures/libraries').Import} Import */

class PackedResult {
  /** @param {import('internal/closures/pack').Packet} packet @param {Import[]} imports */
  constructor(packet, imports) {
    this.packet = packet;
    this.imports = imports;
    markCloneable(this, 'internal/tasks/packed_result');
  }

  /** @type {(value: unknown, homes: Map<unknown, number>) => PackedResult} Packs a result, in the task's isolate. */
  static of(value, homes) {
    const { packet, imports } = require('internal/closures/pack').pack({ values: [value], homes });
    return new PackedResult(packet, imports);
  }

  /** @param {unknown[] | undefined} homes The `homes` that `pack` returned for the task. */
  unpack(homes) {
    require('internal/closures/references').loadAllNow(this.imports);
    const { Unpacker } = require('internal/closures/unpack');
    const unpacker = new Unpacker(this.packet, homes);
    const values = unpacker.node(/** @type {any} */ (this.packet.values));
    unpacker.finish({ watch: false });
    return values.value[0];
  }
}

module.exports = {
  PackedResult,
  /** @param {PackedResult} result */
  serialize: ({ packet, imports }) => [packet, imports],
  /** @param {ConstructorParameters<typeof PackedResult>} parts */
  deserialize: (parts) => new PackedResult(...parts),
};
