// A base class that is a Transform stream, but only loads node:stream when it is used as one.
//
// Most hashes are never used as streams, and neither is the zlib object behind `gzipSync`. Until the first such use, a
// proxy takes the place of `Transform.prototype`. The first lookup that reaches the proxy puts the real prototype in.

const kOptions = Symbol('streamOptions');

/**
 * A plain function, so that constructors that predate classes can call it.
 * @type {any}
 * @this {any}
 * @param {object} [options]
 */
const LazyTransform = function (options) {
  this[kOptions] = options;
};

function realPrototype() {
  const { prototype } = require('node/stream').Transform;
  Object.setPrototypeOf(LazyTransform.prototype, prototype);
  return prototype;
}

Object.setPrototypeOf(
  LazyTransform.prototype,
  new Proxy(
    {},
    {
      get: (_, key, receiver) => Reflect.get(realPrototype(), key, receiver),
      has: (_, key) => key in realPrototype(),
      getPrototypeOf: realPrototype,
    },
  ),
);

// Every use of a stream first reads one of these two properties, so their getters run Transform's constructor.
for (const name of ['_readableState', '_writableState']) {
  /** @type {(stream: object, name: string, value: unknown) => void} */
  const define = (stream, name, value) =>
    Object.defineProperty(stream, name, { value, writable: true, enumerable: true, configurable: true });
  Object.defineProperty(LazyTransform.prototype, name, {
    get() {
      if (!Object.hasOwn(this, kOptions)) return undefined;
      define(this, '_readableState', undefined);
      define(this, '_writableState', undefined);
      realPrototype().constructor.call(this, this[kOptions]);
      return this[name];
    },
    set(value) {
      define(this, name, value);
    },
    configurable: true,
  });
}
// With `kOptions` on the prototype, the constructor's assignment stops there and does not reach the slow proxy.
Object.defineProperty(LazyTransform.prototype, kOptions, { writable: true });

module.exports = { LazyTransform };
