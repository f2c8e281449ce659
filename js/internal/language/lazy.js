// Properties that load their module when first touched. In the snapshot.

const { defineProperty } = require('internal/language/intrinsics');

/**
 * @param {object} target
 * @param {Record<string, string[]>} exportsById Each name becomes a property, with that module's export as its value.
 * @param {boolean} [enumerable]
 */
function defineLazily(target, exportsById, enumerable = false) {
  for (const [id, names] of Object.entries(exportsById)) {
    for (const name of names) defineOne(target, id, name, enumerable);
  }
}

/**
 * @param {object} target
 * @param {string} id
 * @param {string} name
 * @param {boolean} enumerable
 */
function defineOne(target, id, name, enumerable) {
  /** @param {unknown} value */
  const set = (value) => {
    // On a frozen target this fails without throwing, and the getter stays in place.
    Reflect.defineProperty(target, name, { value, writable: true, enumerable, configurable: true });
    return value;
  };
  defineProperty(target, name, { get: () => set(require(id)[name]), set, enumerable, configurable: true });
}

module.exports = { defineLazily };
