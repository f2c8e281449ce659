// `process.env`: an object whose properties are this isolate's environment variables.

const { coded } = require('internal/errors/codes');

const binding = internalBinding('env');

/** @param {string | symbol} name */
const lookUp = (name) => (typeof name === 'string' ? binding.get(name) : undefined);

/**
 * @param {any} name
 * @param {unknown} value
 */
function assign(name, value) {
  if (`${name}` !== '') binding.set(name, `${value}`);
  return true;
}

// `inspect` looks at a proxy's target, and without this method would show `process.env` as empty.
const target = Object.create({ [Symbol.for('nodejs.util.inspect.custom')]: () => ({ ...env }) });

/** @type {Record<string, string | undefined>} */
const env = new Proxy(target, {
  get: (_, name) => lookUp(name) ?? target[name],
  has: (_, name) => lookUp(name) !== undefined || name in target,
  // An object that inherits from `process.env`, to be a child's environment, keeps its own changes.
  set: (_, name, value, receiver) => (receiver === env ? assign(name, value) : Reflect.set({}, name, value, receiver)),
  ownKeys: () => binding.names(),
  getPrototypeOf: () => Object.prototype,
  preventExtensions: () => false,
  deleteProperty(_, name) {
    if (typeof name === 'string') binding.set(name, undefined);
    return true;
  },
  getOwnPropertyDescriptor(_, name) {
    const value = lookUp(name);
    return value === undefined ? undefined : { value, writable: true, enumerable: true, configurable: true };
  },
  defineProperty(_, name, { value, get, set, writable, enumerable, configurable }) {
    if (writable && enumerable && configurable) return assign(name, value);
    const rule =
      get || set
        ? 'does not accept an accessor(getter/setter)'
        : 'only accepts a configurable, writable, and enumerable data';
    throw coded(TypeError, 'ERR_INVALID_OBJECT_DEFINE_PROPERTY', `'process.env' ${rule} descriptor`);
  },
});

module.exports = { env };
