// The few intrinsics that the event loop needs, saved before a script can replace them. In the snapshot.

const { bind, call } = Function.prototype;

/** @type {(method: Function) => (self: any, ...args: any[]) => any} */
const uncurry = bind.bind(call);

/** A `Map` that does not depend on `Map.prototype`. */
const SafeMap = /** @type {MapConstructor} */ (class extends Map {});
for (const key of Reflect.ownKeys(Map.prototype)) {
  const descriptor = /** @type {PropertyDescriptor} */ (Reflect.getOwnPropertyDescriptor(Map.prototype, key));
  if (key !== 'constructor') Reflect.defineProperty(SafeMap.prototype, key, descriptor);
}

module.exports = {
  SafeMap,
  SavedPromise: Promise,
  apply: Reflect.apply,
  defineProperty: Object.defineProperty,
  promiseThen: uncurry(Promise.prototype.then),
  uncurry,
};
