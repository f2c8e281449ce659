// What a task that came with a packet has around it while it runs: its captured values, and the patches that it needs.

const { invalidTask } = require('internal/closures/kinds');
const { applyPatch, isInPlace, releasePatch } = require('internal/closures/references');
const { Unpacker, findChange } = require('internal/closures/unpack');

/** @typedef {import('internal/closures/references').PatchRecord} PatchRecord */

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
    unpacker.finish(true);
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
    const changed =
      findChange(this.#roots, (root) => (root.value === this.args ? 'arguments' : root.value.name)) ??
      (replaced && `'${replaced.name}'`);
    this.#patches.forEach(releasePatch);
    if (changed === undefined) return undefined;
    return invalidTask(
      `The task changed ${changed.replace('.descriptor.value', '').replace(/,$/, '')}. That is only its copy, so the ` +
        'change would be lost. Return the new value, or pass the old one as an argument, which the task then owns. ' +
        'Create a value that has a cache inside the task, or keep it in a module of go.module.',
    );
  }
}

module.exports = { Environment };
