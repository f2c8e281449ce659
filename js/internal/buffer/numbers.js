// The methods of a Buffer that read and write numbers.
//
// The common widths are spelled out, so that V8 compiles each to a few instructions.

const { outOfBounds } = require('internal/buffer/checks');
const { invalidArgType, outOfRange } = require('internal/errors/codes');

const LITTLE = true;
const BIG = false;

/** Scratch space for converting floats and BigInts, since a DataView for each Buffer would cost more. */
const scratchBytes = new Uint8Array(8);
const scratch = new DataView(scratchBytes.buffer);

/** @type {Record<string, (this: Uint8Array, ...args: any[]) => unknown>} */
const methods = {
  readUInt8(offset = 0) {
    return read8(this, offset);
  },
  readUInt16LE(offset = 0) {
    return read16(this, offset, LITTLE);
  },
  readUInt16BE(offset = 0) {
    return read16(this, offset, BIG);
  },
  readUInt32LE(offset = 0) {
    return read32(this, offset, LITTLE) >>> 0;
  },
  readUInt32BE(offset = 0) {
    return read32(this, offset, BIG) >>> 0;
  },
  readUIntLE(offset, byteLength) {
    return readUnsigned(this, offset, byteLength, LITTLE);
  },
  readUIntBE(offset, byteLength) {
    return readUnsigned(this, offset, byteLength, BIG);
  },
  readInt8(offset = 0) {
    return (read8(this, offset) << 24) >> 24;
  },
  readInt16LE(offset = 0) {
    return (read16(this, offset, LITTLE) << 16) >> 16;
  },
  readInt16BE(offset = 0) {
    return (read16(this, offset, BIG) << 16) >> 16;
  },
  readInt32LE(offset = 0) {
    return read32(this, offset, LITTLE);
  },
  readInt32BE(offset = 0) {
    return read32(this, offset, BIG);
  },
  readIntLE(offset, byteLength) {
    return toSigned(readUnsigned(this, offset, byteLength, LITTLE), byteLength);
  },
  readIntBE(offset, byteLength) {
    return toSigned(readUnsigned(this, offset, byteLength, BIG), byteLength);
  },
  readFloatLE(offset = 0) {
    return load(this, offset, 4).getFloat32(0, LITTLE);
  },
  readFloatBE(offset = 0) {
    return load(this, offset, 4).getFloat32(0, BIG);
  },
  readDoubleLE(offset = 0) {
    return load(this, offset, 8).getFloat64(0, LITTLE);
  },
  readDoubleBE(offset = 0) {
    return load(this, offset, 8).getFloat64(0, BIG);
  },
  readBigUInt64LE(offset = 0) {
    return load(this, offset, 8).getBigUint64(0, LITTLE);
  },
  readBigUInt64BE(offset = 0) {
    return load(this, offset, 8).getBigUint64(0, BIG);
  },
  readBigInt64LE(offset = 0) {
    return load(this, offset, 8).getBigInt64(0, LITTLE);
  },
  readBigInt64BE(offset = 0) {
    return load(this, offset, 8).getBigInt64(0, BIG);
  },

  writeUInt8(value, offset = 0) {
    return write8(this, toNumberInRange(value, 0, 0xff), offset);
  },
  writeUInt16LE(value, offset = 0) {
    return write16(this, toNumberInRange(value, 0, 0xffff), offset, LITTLE);
  },
  writeUInt16BE(value, offset = 0) {
    return write16(this, toNumberInRange(value, 0, 0xffff), offset, BIG);
  },
  writeUInt32LE(value, offset = 0) {
    return write32(this, toNumberInRange(value, 0, 0xffffffff), offset, LITTLE);
  },
  writeUInt32BE(value, offset = 0) {
    return write32(this, toNumberInRange(value, 0, 0xffffffff), offset, BIG);
  },
  writeUIntLE(value, offset, byteLength) {
    return writeInteger(this, value, offset, byteLength, 'unsigned', LITTLE);
  },
  writeUIntBE(value, offset, byteLength) {
    return writeInteger(this, value, offset, byteLength, 'unsigned', BIG);
  },
  writeInt8(value, offset = 0) {
    return write8(this, toNumberInRange(value, -0x80, 0x7f), offset);
  },
  writeInt16LE(value, offset = 0) {
    return write16(this, toNumberInRange(value, -0x8000, 0x7fff), offset, LITTLE);
  },
  writeInt16BE(value, offset = 0) {
    return write16(this, toNumberInRange(value, -0x8000, 0x7fff), offset, BIG);
  },
  writeInt32LE(value, offset = 0) {
    return write32(this, toNumberInRange(value, -0x80000000, 0x7fffffff), offset, LITTLE);
  },
  writeInt32BE(value, offset = 0) {
    return write32(this, toNumberInRange(value, -0x80000000, 0x7fffffff), offset, BIG);
  },
  writeIntLE(value, offset, byteLength) {
    return writeInteger(this, value, offset, byteLength, 'signed', LITTLE);
  },
  writeIntBE(value, offset, byteLength) {
    return writeInteger(this, value, offset, byteLength, 'signed', BIG);
  },
  writeFloatLE(value, offset = 0) {
    return writeFloat(this, value, offset, LITTLE);
  },
  writeFloatBE(value, offset = 0) {
    return writeFloat(this, value, offset, BIG);
  },
  writeDoubleLE(value, offset = 0) {
    return writeDouble(this, value, offset, LITTLE);
  },
  writeDoubleBE(value, offset = 0) {
    return writeDouble(this, value, offset, BIG);
  },
  writeBigUInt64LE(value, offset = 0) {
    return writeBigInt(this, value, offset, 'unsigned', LITTLE);
  },
  writeBigUInt64BE(value, offset = 0) {
    return writeBigInt(this, value, offset, 'unsigned', BIG);
  },
  writeBigInt64LE(value, offset = 0) {
    return writeBigInt(this, value, offset, 'signed', LITTLE);
  },
  writeBigInt64BE(value, offset = 0) {
    return writeBigInt(this, value, offset, 'signed', BIG);
  },
};
for (const name of Object.keys(methods)) methods[name.replace('UInt', 'Uint')] = methods[name];

/** @typedef {'signed' | 'unsigned'} Sign */

/** @type {(bytes: Uint8Array, at: number) => number} */
function read8(bytes, at) {
  checkOffset(bytes, at, 1);
  return bytes[at];
}

/** @type {(bytes: Uint8Array, at: number, isLittle: boolean) => number} */
function read16(bytes, at, isLittle) {
  checkOffset(bytes, at, 2);
  return isLittle ? bytes[at] | (bytes[at + 1] << 8) : (bytes[at] << 8) | bytes[at + 1];
}

/** @type {(bytes: Uint8Array, at: number, isLittle: boolean) => number} */
function read32(bytes, at, isLittle) {
  checkOffset(bytes, at, 4);
  return isLittle
    ? bytes[at] | (bytes[at + 1] << 8) | (bytes[at + 2] << 16) | (bytes[at + 3] << 24)
    : (bytes[at] << 24) | (bytes[at + 1] << 16) | (bytes[at + 2] << 8) | bytes[at + 3];
}

/** @type {(bytes: Uint8Array, at: number, width: number, isLittle: boolean) => number} */
function readUnsigned(bytes, at, width, isLittle) {
  checkWidth(width);
  checkOffset(bytes, at, width);
  let value = 0;
  for (let index = 0; index < width; index++) value = value * 256 + bytes[at + (isLittle ? width - 1 - index : index)];
  return value;
}

/** @type {(value: number, width: number) => number} */
function toSigned(value, width) {
  return value < 256 ** width / 2 ? value : value - 256 ** width;
}

/**
 * Copies `width` bytes into the scratch space, and returns the view of that space.
 * @type {(bytes: Uint8Array, at: number, width: number) => DataView}
 */
function load(bytes, at, width) {
  checkOffset(bytes, at, width);
  for (let index = 0; index < width; index++) scratchBytes[index] = bytes[at + index];
  return scratch;
}

/** @type {(bytes: Uint8Array, value: number, at: number) => number} */
function write8(bytes, value, at) {
  checkOffset(bytes, at, 1);
  bytes[at] = value;
  return at + 1;
}

/** @type {(bytes: Uint8Array, value: number, at: number, isLittle: boolean) => number} */
function write16(bytes, value, at, isLittle) {
  checkOffset(bytes, at, 2);
  bytes[at] = isLittle ? value : value >> 8;
  bytes[at + 1] = isLittle ? value >> 8 : value;
  return at + 2;
}

/** @type {(bytes: Uint8Array, value: number, at: number, isLittle: boolean) => number} */
function write32(bytes, value, at, isLittle) {
  checkOffset(bytes, at, 4);
  bytes[at] = isLittle ? value : value >> 24;
  bytes[at + 1] = value >> (isLittle ? 8 : 16);
  bytes[at + 2] = value >> (isLittle ? 16 : 8);
  bytes[at + 3] = isLittle ? value >> 24 : value;
  return at + 4;
}

/** @type {(bytes: Uint8Array, value: any, at: number, width: number, sign: Sign, isLittle: boolean) => number} */
function writeInteger(bytes, value, at, width, sign, isLittle) {
  checkWidth(width);
  const min = sign === 'signed' ? -(256 ** width / 2) : 0;
  let rest = Math.trunc(toNumberInRange(value, min, min + 256 ** width - 1));
  checkOffset(bytes, at, width);
  for (let index = 0; index < width; index++) {
    bytes[at + (isLittle ? index : width - 1 - index)] = rest;
    rest = Math.floor(rest / 256);
  }
  return at + width;
}

/** @type {(bytes: Uint8Array, value: number, at: number, isLittle: boolean) => number} */
function writeFloat(bytes, value, at, isLittle) {
  scratch.setFloat32(0, value, isLittle);
  return store(bytes, at, 4);
}

/** @type {(bytes: Uint8Array, value: number, at: number, isLittle: boolean) => number} */
function writeDouble(bytes, value, at, isLittle) {
  scratch.setFloat64(0, value, isLittle);
  return store(bytes, at, 8);
}

/** @type {(bytes: Uint8Array, value: bigint, at: number, sign: Sign, isLittle: boolean) => number} */
function writeBigInt(bytes, value, at, sign, isLittle) {
  if (typeof value !== 'bigint') throw invalidArgType('value', 'of type bigint', value);
  if (value !== (sign === 'signed' ? BigInt.asIntN(64, value) : BigInt.asUintN(64, value))) {
    throw outOfRange('value', sign === 'signed' ? '>= -(2n ** 63n) and < 2n ** 63n' : '>= 0n and < 2n ** 64n', value);
  }
  scratch.setBigUint64(0, value, isLittle);
  return store(bytes, at, 8);
}

/**
 * Copies `width` bytes out of the scratch space, and returns the offset after them.
 * @type {(bytes: Uint8Array, at: number, width: number) => number}
 */
function store(bytes, at, width) {
  checkOffset(bytes, at, width);
  for (let index = 0; index < width; index++) bytes[at + index] = scratchBytes[index];
  return at + width;
}

/** @type {(value: any, min: number, max: number) => number} */
function toNumberInRange(value, min, max) {
  const number = +value;
  if (number < min || number > max) throw valueError(number, min, max);
  return number;
}

/** @type {(value: number, min: number, max: number) => Error} */
function valueError(value, min, max) {
  if (max <= 0xffffffff) return outOfRange('value', `>= ${min} and <= ${max}`, value);
  const limit = `2 ** ${Math.log2(max + 1)}`;
  return outOfRange('value', `>= ${min === 0 ? 0 : `-(${limit})`} and < ${limit}`, value);
}

/** @type {(bytes: Uint8Array, offset: number, width: number) => void} */
function checkOffset(bytes, offset, width) {
  if (!Number.isInteger(offset) || offset < 0 || offset > bytes.length - width) {
    throw rangeError(offset, 'offset', 0, bytes.length - width);
  }
}

/** @param {number} width */
function checkWidth(width) {
  if (!Number.isInteger(width) || width < 1 || width > 6) throw rangeError(width, 'byteLength', 1, 6);
}

/** @type {(value: number, name: string, min: number, max: number) => Error} */
function rangeError(value, name, min, max) {
  if (typeof value !== 'number') return invalidArgType(name, 'of type number', value);
  if (Math.floor(value) !== value) return outOfRange(name, 'an integer', value);
  return max < min ? outOfBounds() : outOfRange(name, `>= ${min} and <= ${max}`, value);
}

module.exports = methods;
