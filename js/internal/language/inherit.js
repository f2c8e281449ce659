// Inheritance for classes that are plain functions. Packages call such constructors without `new`, and on objects of
// their own.

/**
 * Makes `Child` extend `Parent`, and adds members. Methods are enumerable, since mixins copy them with `for...in`.
 * Accessors are not.
 * @param {Function} Child
 * @param {Function} Parent
 * @param {...object} memberSets
 */
function inherit(Child, Parent, ...memberSets) {
  Object.setPrototypeOf(Child, Parent);
  Object.setPrototypeOf(Child.prototype, Parent.prototype);
  for (const members of memberSets) {
    for (const key of Reflect.ownKeys(members)) {
      const descriptor = /** @type {PropertyDescriptor} */ (Object.getOwnPropertyDescriptor(members, key));
      Object.defineProperty(Child.prototype, key, { ...descriptor, enumerable: 'value' in descriptor });
    }
  }
}

/**
 * `instanceof`, for a constructor to check its `this`. False if the constructor was called as a factory.
 * @type {(value: unknown, Class: Function) => boolean}
 */
const isInstance = (value, Class) => value instanceof Class;

module.exports = { inherit, isInstance };
