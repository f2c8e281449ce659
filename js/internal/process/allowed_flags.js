// `process.allowedNodeEnvironmentFlags`: the options that `NODE_OPTIONS` may hold, as a set that cannot be changed.

const { allowedNames } = require('internal/process/options');

const FLAGS = allowedNames === '' ? [] : [...allowedNames.split(' ').map((name) => `--${name}`), '-r', '-C'];

/** @extends {Set<string>} */
class NodeEnvironmentFlagsSet extends Set {
  constructor() {
    super();
    for (const flag of FLAGS) super.add(flag);
  }

  add() {
    return this;
  }

  delete() {
    return false;
  }

  clear() {}

  /**
   * Takes a flag with or without its leading dashes, with underscores for its other dashes, and with a value.
   * @param {unknown} flag
   */
  has(flag) {
    if (typeof flag !== 'string') return false;
    const name = flag.replaceAll('_', '-');
    if (name.startsWith('-')) return FLAGS.includes(name.split('=', 1)[0]);
    return FLAGS.includes(`--${name}`) || FLAGS.includes(`-${name}`);
  }
}

module.exports = { allowedNodeEnvironmentFlags: Object.freeze(new NodeEnvironmentFlagsSet()) };
