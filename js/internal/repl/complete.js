// Completes globals and properties when Tab is pressed.

const { run } = require('internal/repl/evaluate');

/**
 * Only a chain of plain names is evaluated, so nothing is called.
 * @param {string} line
 * @returns {[string[], string]} The completions, and the text that they replace.
 */
function complete(line) {
  const [typed = '', path = '', start = ''] = /(?<![\w$.)\]])((?:[A-Za-z_$][\w$]*\.)*)([\w$]*)$/.exec(line) ?? [];
  if (typed === '') return [[], typed];
  const names = new Set();
  try {
    let object = path ? Object(run(path.slice(0, -1))) : globalThis;
    for (; object !== null; object = Object.getPrototypeOf(object)) {
      for (const name of Object.getOwnPropertyNames(object)) names.add(name);
    }
  } catch {
    // The name does not exist, so there is nothing to offer.
  }
  const fitting = [...names].filter((name) => name.startsWith(start) && /^[A-Za-z_$][\w$]*$/.test(name));
  return [fitting.toSorted().map((name) => path + name), typed];
}

module.exports = { complete };
