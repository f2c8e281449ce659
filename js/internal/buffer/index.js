// Puts the Buffer class together.

const { FastBuffer, pool } = require('internal/buffer/allocate');
const statics = require('internal/buffer/statics');
const { invalidArgType } = require('internal/errors/codes');

/**
 * The deprecated constructor, which works with or without `new`.
 * @type {(value: any, encodingOrOffset?: any, length?: number) => Uint8Array}
 */
function construct(value, encodingOrOffset, length) {
  if (typeof value !== 'number') return statics.from(value, encodingOrOffset, length);
  if (typeof encodingOrOffset === 'string') throw invalidArgType('string', 'of type string', value);
  return statics.alloc(value);
}

const Buffer = Object.assign(construct, statics, { prototype: FastBuffer.prototype });
Object.setPrototypeOf(Buffer, Uint8Array);
Object.defineProperties(Buffer, {
  name: { value: 'Buffer' },
  poolSize: {
    get: () => pool.size,
    set(size) {
      pool.size = size;
    },
    enumerable: true,
    configurable: true,
  },
  [Symbol.species]: { value: FastBuffer, configurable: true },
});

Object.assign(
  FastBuffer.prototype,
  { constructor: Buffer },
  require('internal/buffer/numbers'),
  require('internal/buffer/text'),
  require('internal/buffer/bytes').methods,
  require('internal/buffer/search'),
);
for (const [alias, name] of /** @type {const} */ ([
  ['parent', 'buffer'],
  ['offset', 'byteOffset'],
])) {
  Object.defineProperty(FastBuffer.prototype, alias, {
    enumerable: true,
    get() {
      return ArrayBuffer.isView(this) ? this[name] : undefined;
    },
  });
}

/** @type {(view: ArrayBufferView) => Uint8Array} A Buffer over the same memory, with no copy and no checks. */
function asBuffer(view) {
  return new FastBuffer(view.buffer, view.byteOffset, view.byteLength);
}

module.exports = { Buffer, asBuffer };
