// The numbers that Node's `advanced` serialization gives to views of bytes.

const { Buffer } = require('internal/buffer/index');

const NAMES = `Int8Array Uint8Array Uint8ClampedArray Int16Array Uint16Array Int32Array Uint32Array Float32Array
  Float64Array DataView Buffer BigInt64Array BigUint64Array Float16Array`.split(/\s+/);

/** @param {ArrayBufferView} view */
function viewType(view) {
  const name = view.constructor === Buffer ? 'Buffer' : Reflect.get(Int8Array.prototype, Symbol.toStringTag, view);
  return NAMES.indexOf(name ?? 'DataView');
}

/** @type {(type: number, bytes: Uint8Array) => ArrayBufferView | undefined} */
function reviveView(type, { buffer }) {
  const name = NAMES[type];
  return name === 'Buffer' ? Buffer.from(buffer) : name && new (Reflect.get(globalThis, name))(buffer);
}

module.exports = { reviveView, viewType };
