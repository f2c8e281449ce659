// How `inspect` shows an object whose state is private and read through getters.

/**
 * @param {Function} Class
 * @param {string[]} names The getters to show.
 * @param {{ title?: string, describe?: (object: any) => object }} [extras] A title in place of the name of the object's
 *   class, and a function that gives state which no getter shows.
 */
function inspectMembers(Class, names, { title, describe } = {}) {
  /** @type {(this: any, depth: number | null, options: any, inspect: Function) => unknown} */
  function show(depth, options, inspect) {
    if (Object(this) !== this) throw require('internal/webidl/common').invalidThis(Class.name);
    if (depth !== null && depth < 0) return title === undefined ? this : `[${this.constructor.name}]`;
    const members = Object.fromEntries(names.map((member) => [member, this[member]]));
    return `${title ?? this.constructor.name} ${inspect({ ...members, ...describe?.(this) }, { ...options, depth })}`;
  }
  Object.defineProperty(Class.prototype, Symbol.for('nodejs.util.inspect.custom'), {
    value: show,
    writable: true,
    configurable: true,
  });
}

module.exports = { inspectMembers };
