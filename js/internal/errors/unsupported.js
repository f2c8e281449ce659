// Stand-ins for what Node has and isoproc lacks. Packages import much that they never call.

const { unsupported } = require('internal/errors/codes');

/**
 * Defines functions on `target` that throw when they are called or constructed. A class can still extend one.
 * @template {object} T
 * @param {T} target
 * @param {string} owner The target's name in the error message.
 * @param {string[]} names
 */
function refuse(target, owner, names) {
  for (const name of names) {
    const value = Object.defineProperty(
      function () {
        throw unsupported(`${owner}.${name}`);
      },
      'name',
      { value: name },
    );
    Object.defineProperty(target, name, { value, writable: true, enumerable: true, configurable: true });
  }
  return target;
}

module.exports = { refuse };
