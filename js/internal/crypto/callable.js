// Node's crypto classes are plain functions, which programs call without `new`.

/** @type {<T extends new (...args: any[]) => object>(Class: T) => T} The same class, with `new` optional. */
function callable(Class) {
  const { [Class.name]: Callable } = {
    [Class.name]: function (/** @type {unknown[]} */ ...args) {
      return Reflect.construct(Class, args, new.target ?? Class);
    },
  };
  Callable.prototype = Class.prototype;
  Class.prototype.constructor = Callable;
  return Object.setPrototypeOf(Callable, Class);
}

module.exports = { callable };
