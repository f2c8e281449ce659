// How `inspect` shows an object whose state is private and read through getters.

/**
 * @param {Function} Class
 * @param {string[]} names The getters to show.
 */
function inspectMembers(Class, names) {
  /** @type {(this: any, depth: number | null, options: any, inspect: Function) => unknown} */
  function show(depth, options, inspect) {
    if (depth !== null && depth < 0) return this;
    const members = Object.fromEntries(names.map((member) => [member, this[member]]));
    return `${this.constructor.name} ${inspect(members, { ...options, depth })}`;
  }
  Object.defineProperty(Class.prototype, Symbol.for('nodejs.util.inspect.custom'), {
    value: show,
    writable: true,
    configurable: true,
  });
}

module.exports = { inspectMembers };
