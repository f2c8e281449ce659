// A service binding in `env`. Its `fetch` sends a request, and any other member stands for a method or a getter of the
// callee.

const { unsupported } = require('internal/errors/codes');

/** Members that code reads to learn what kind of value it has. They are never the callee's. */
const ABSENT = ['then', 'toJSON'];

/**
 * @param {string} name The binding's name in `env`.
 * @param {number} index The binding's place in the app's list, by which the natives know it.
 */
function createBinding(name, index) {
  const own = {
    /** @type {(input: unknown, init?: unknown) => Promise<object>} */
    fetch: (input, init = undefined) => require('internal/services/fetch').fetchService(index, input, init),
    connect() {
      throw unsupported(`env.${name}.connect`);
    },
  };
  const members = new Map(Object.entries(own));
  return new Proxy(new Fetcher(), {
    get(target, key) {
      if (typeof key === 'symbol' || key in target || ABSENT.includes(key)) return Reflect.get(target, key);
      if (!members.has(key)) members.set(key, require('internal/services/methods').createMember(name, index, key));
      return members.get(key);
    },
  });
}

/** The class of a binding has the name that it has in Workers. */
class Fetcher {
  get [Symbol.toStringTag]() {
    return 'Fetcher';
  }
}

module.exports = { Fetcher, createBinding };
