// The unpacked packet of a running task: its function, its arguments, its captured values and the patches.

const { findChange } = require('internal/closures/changes');
const { invalidTask } = require('internal/closures/kinds');
const { applyPatch, isInPlace, releasePatch } = require('internal/closures/applied_patches');
const { Unpacker, forgetParcels } = require('internal/closures/unpack');

/** @typedef {import('internal/closures/applied_patches').PatchRecord} PatchRecord */

class Environment {
  #roots;
  #homes;
  /** @type {PatchRecord[]} */
  #patches = [];

  /** @param {import('internal/closures/pack').Packet} packet */
  constructor(packet) {
    const unpacker = new Unpacker(packet);
    const fn = packet.fn && unpacker.node(packet.fn);
    const values = packet.values && unpacker.node(packet.values);
    const patches = packet.patches.map((link) => unpacker.node(link));
    this.#homes = packet.homes.map((link) => unpacker.node(link));
    unpacker.finish({ watch: true });
    /** @type {Function | undefined} */
    this.fn = fn?.value;
    /** @type {unknown[]} */
    this.args = values?.value ?? [];
    this.#roots = [fn, values, ...patches].filter((node) => node !== undefined);
    for (const { value } of patches) {
      applyPatch(value);
      this.#patches.push(value);
    }
  }

  /** The values that stand for the caller's own in a result, with their numbers. */
  homes() {
    return new Map(this.#homes.map((node, number) => [node.value, number]));
  }

  /** Takes the patches away. Returns an error if the task has made a change that its caller would never see. */
  close() {
    const replaced = this.#patches.find((patch) => !isInPlace(patch));
    const changedValue = findChange(this.#roots, (root) => (root.value === this.args ? 'arguments' : root.value.name));
    // The changed copy may be in a parcel, and later tasks must get a fresh one.
    if (changedValue !== undefined) forgetParcels();
    this.#patches.forEach(releasePatch);
    const changed = changedValue ?? (replaced && `'${replaced.name}'`);
    if (changed === undefined) return undefined;
    // A patch's value is at `.descriptor.value` of its record, which the user never sees.
    const subject = changed.replace('.descriptor.value', '').replace(/,$/, '');
    return invalidTask(
      `The task changed ${subject}. That is only its copy, so the ` +
        'change would be lost. Return the new value, or pass the old one as an argument, which the task then owns. ' +
        'Create a value that has a cache inside the task, or keep it in a module of go.module.',
    );
  }
}

module.exports = { Environment };
