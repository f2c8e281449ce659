// Node's options that this program was started with, from the command line and the environment.

/** @type {Map<string, string[]>} Each option's values, in order. A switch has one, which is empty. */
const values = new Map();

for (const flag of internalBinding('process').startup().flags ?? []) {
  const [name] = flag.split('=', 1);
  values.getOrInsert(name, []).push(flag.slice(name.length + 1));
}

/** @param {string} name With its dashes, as in `--no-warnings`. */
function hasOption(name) {
  return values.has(name);
}

/**
 * The last value given.
 * @param {string} name
 */
function optionValue(name) {
  return values.get(name)?.at(-1);
}

/** @param {string} name */
function optionValues(name) {
  return values.get(name) ?? [];
}

module.exports = { hasOption, optionValue, optionValues };
