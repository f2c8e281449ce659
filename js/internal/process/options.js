// Node's options that this program was started with, from the command line and the environment. `src/cli/node_flags.rs`
// lists and checks them.

/** A worker may have options of its own. */
const startup = { ...internalBinding('process').startup(), ...require('internal/worker/current').commandLine };

/** Options that would do harm in a child: the first two speak to this process's parent, and the last names a file. */
const NOT_PASSED_ON = ['--test-child', '--watch-report', '--trace'];

/** @type {Map<string, string[]>} Each option's values, in order. A switch has none. */
const values = new Map();

for (const flag of startup.flags) {
  const [name] = flag.split('=', 1);
  const list = values.getOrInsert(name, []);
  if (flag !== name) list.push(flag.slice(name.length + 1));
}

/** @param {string} name With its dashes, as in `--no-warnings`. */
function hasOption(name) {
  return values.has(name);
}

/** @type {(name: string, isOn: boolean) => void} For this isolate only. */
function setSwitch(name, isOn) {
  if (isOn) values.set(name, []);
  else values.delete(name);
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

/**
 * Removes some options, with their values, from this program's `flags` or `execArgv`.
 * @type {(words: string[], names: string[]) => string[]}
 */
function withoutOptions(words, names) {
  /** @param {string} word */
  const takesNext = (word) => names.includes(word) && (word === '--trace' || optionValues(word).length > 0);
  return words.filter((word, index) => !names.includes(word.split('=', 1)[0]) && !takesNext(words[index - 1]));
}

module.exports = {
  allowedNames: startup.allowedNames,
  execArgv: withoutOptions(startup.execArgv, NOT_PASSED_ON),
  flags: startup.flags,
  hasOption,
  isNested: startup.isNested,
  optionValue,
  optionValues,
  setSwitch,
  withoutOptions,
};
